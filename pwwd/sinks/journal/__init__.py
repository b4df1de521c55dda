"""What was heard live, for how long it was listened for, and which detections were wrong."""

from pwwd.sinks.journal.recorder import Recorder, Stream
from pwwd.sinks.journal.records import JournalError, Limits

__all__ = ["JournalError", "Limits", "Recorder", "Stream"]
