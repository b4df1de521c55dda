"""How easily everyday speech could pass for a phrase, from which its thresholds are predicted."""
