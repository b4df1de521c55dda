"""Output that never makes its writer wait."""

import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

MOST_WAITING_LINES = 1000


class Outlet:
    """Writes to a file descriptor from its own thread. While the reader stalls, lines are lost."""

    def __init__(self, descriptor: int, on_reader_gone: Callable[[], None] = lambda: None) -> None:
        self._on_reader_gone = on_reader_gone
        self._descriptor = descriptor
        self._waiting: queue.Queue[str | threading.Event] = queue.Queue(MOST_WAITING_LINES)
        threading.Thread(target=self._write_all, name="outlet", daemon=True).start()

    def write(self, text: str) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(text)

    def drain(self, seconds: float = 0.5) -> None:
        """Before exiting, give the reader this long to take what is waiting."""
        reached = threading.Event()
        try:
            self._waiting.put(reached, timeout=seconds)
        except queue.Full:
            return
        reached.wait(seconds)

    def _write_all(self) -> None:
        while True:
            item = self._waiting.get()
            if isinstance(item, threading.Event):
                item.set()
                continue
            # Not through sys.stdout, whose lock a stalled write would still hold at exit.
            data = item.encode(errors="replace")
            try:
                while data:
                    data = data[os.write(self._descriptor, data) :]
            except BrokenPipeError:
                self._on_reader_gone()
            except OSError:
                continue  # A full disk, say: later lines may fit.
