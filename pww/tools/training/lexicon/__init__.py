"""Builds the dictionary and the spelling model."""
