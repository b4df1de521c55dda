"""Measures a model on held-out speech, and fits its scoring and thresholds."""
