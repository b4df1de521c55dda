"""The loop that joins audio, detector and actions: `live` on a microphone, `replay` on a file."""

from pwwd.daemon.start import Purpose, listen

__all__ = ["Purpose", "listen"]
