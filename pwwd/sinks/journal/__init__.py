"""What was heard live, for how long it was listened for, and which detections were wrong."""

from pwwd.errors import JournalError
from pwwd.sinks.journal.sink import Journal, Stream
from pwwd.sinks.journal.store import Clips

__all__ = ["Clips", "Journal", "JournalError", "Stream"]
