"""Stopping and reloading on a signal."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pwwd.platform import clock


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ctrl-C or SIGTERM ends the block quietly, wherever it is waiting."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


class Signals:
    """Signals as flags, for a loop that must finish its turn."""

    def __init__(self) -> None:
        self.stopping = False
        self.reload_wanted = False

    def stop(self, *_: object) -> None:
        self.stopping = True

    def __enter__(self) -> Signals:
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        self._tied_to_terminal = _has_terminal() and not under_nohup
        handlers = {
            signal.SIGINT: self.stop,
            signal.SIGTERM: self.stop,
            signal.SIGHUP: self._hang_up,
            signal.SIGCONT: clock.note_continued,
        }
        self._before = {number: signal.signal(number, new) for number, new in handlers.items()}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _hang_up(self, *_: object) -> None:
        # A closed terminal sends it too, and must not leave a forgotten process on the microphone.
        if self._tied_to_terminal and not _has_terminal():
            self.stopping = True
        else:
            self.reload_wanted = True


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True
