"""Measures misses, false accepts, delay and CPU time, beside other engines."""
