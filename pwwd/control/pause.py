"""The pause, kept in a file so that a restart does not open the microphone again."""

import json
import math
import time
from contextlib import suppress
from pathlib import Path

from pwwd.platform import clock, paths

VERSION = 1


def begin(seconds: float | None) -> None:
    pause: dict[str, object] = {"version": VERSION}
    if seconds is not None:
        pause |= {
            "boot": clock.boot_id(),
            "uptime": clock.now() + seconds,
            "date": time.time() + seconds,
        }
    data = json.dumps(pause).encode()
    in_memory, on_disk = _files()
    paths.write_atomically(in_memory, data)
    with suppress(OSError):  # On a full disk the first copy serves, though not past a reboot.
        paths.write_atomically(on_disk, data)


def end() -> None:
    for path in _files():
        path.unlink(missing_ok=True)


class Pause:
    """The pause as it was when this was made. One with a duration runs out by itself."""

    def __init__(self) -> None:
        self._until = _deadline()

    @property
    def active(self) -> bool:
        return self._until > 0 and self._until > clock.now()

    def __str__(self) -> str:
        if self._until == math.inf:
            return "paused until `pwwd resume`"
        ends = time.localtime(time.time() + self._until - clock.now())
        return time.strftime("paused until %Y-%m-%d %H:%M:%S, or `pwwd resume`", ends)


def _deadline() -> float:
    """By `clock.now()`. Only after a reboot is there nothing better than the date to go by."""
    for path in _files():
        try:
            pause = json.loads(path.read_bytes())
            if "date" not in pause:
                return math.inf
            if pause["boot"] == clock.boot_id():
                return float(pause["uptime"])
            return clock.now() + float(pause["date"]) - time.time()
        except OSError:
            continue
        except ValueError, KeyError, TypeError:  # Damaged, so its end cannot be trusted.
            return math.inf
    return 0


def _files() -> list[Path]:
    return [folder / "pause.json" for folder in (paths.runtime_folder(), paths.state_folder())]
