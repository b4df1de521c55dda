"""The one clock for judging how old something is."""

import time
from pathlib import Path

_continued = 0


def now() -> float:
    """Seconds since boot. Unlike the date it never jumps, and it runs on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def boot_id() -> str:
    """Times from `now` can be compared only while this stays the same."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def note_continued(*_: object) -> None:
    """The handler of SIGCONT."""
    global _continued
    _continued += 1


def absences() -> float:
    """Grows by the seconds of each suspend, and by 1 each time that this process is stopped."""
    return _continued + now() - time.clock_gettime(time.CLOCK_MONOTONIC)
