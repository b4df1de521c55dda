from pwwd.sinks.journal.store import Clips

__all__ = ["Clips"]
