"""Moved: `phone_distance` is in `pww.phones`, and `soundalikes` in `pww.text.rivals`."""

from pww.phones import phone_distance
from pww.text.rivals import soundalikes

__all__ = ["phone_distance", "soundalikes"]
