"""Output that never makes its writer wait."""

import os
import queue
import threading
from collections.abc import Callable

MOST_WAITING_LINES = 1000


class Outlet:
    """Writes to a file descriptor from its own thread.

    While the reader stalls or writing fails, lines are `lost`. `on_loss` is told why, once for
    each run of them.
    """

    def __init__(
        self,
        descriptor: int,
        on_reader_gone: Callable[[], None] = lambda: None,
        on_loss: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.lost = 0
        self._on_reader_gone, self._on_loss = on_reader_gone, on_loss
        self._losing = False
        self._descriptor = descriptor
        self._waiting: queue.Queue[str | threading.Event] = queue.Queue(MOST_WAITING_LINES)
        threading.Thread(target=self._write_all, name="outlet", daemon=True).start()

    def write(self, text: str) -> None:
        try:
            self._waiting.put_nowait(text)
        except queue.Full:
            self._lose("nothing is reading it")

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
                self._losing = False
            except BrokenPipeError:
                self._on_reader_gone()
            except OSError as error:  # A full disk, say: later lines may fit.
                self._lose(str(error.strerror))

    def _lose(self, reason: str) -> None:
        self.lost += 1
        if not self._losing:
            self._losing = True
            self._on_loss(reason)
