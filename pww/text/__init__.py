"""From typed text to phones."""
