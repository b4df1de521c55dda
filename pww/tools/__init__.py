"""Training and benchmarks: the only code that imports torch."""
