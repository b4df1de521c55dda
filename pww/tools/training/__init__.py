"""From recordings to the shipped models. The only part of the project that imports torch."""
