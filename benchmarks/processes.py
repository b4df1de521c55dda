"""What a running process uses, as Linux counts it."""

import ctypes
import time
from pathlib import Path
from typing import Literal


def with_children(pid: int) -> list[int]:
    stats = Path("/proc").glob("[0-9]*/stat")
    children = (s for s in stats if s.read_text().rpartition(")")[2].split()[1] == str(pid))
    return [pid, *(int(stat.parent.name) for stat in children)]


def cpu_seconds(pid: int) -> float:
    """Finer than /proc's clock ticks, and it counts the threads that have ended."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def megabytes(pid: int, when: Literal["now", "at most"] = "now") -> float:
    field = "VmRSS:" if when == "now" else "VmHWM:"
    return int(Path(f"/proc/{pid}/status").read_text().partition(field)[2].split()[0]) / 1024
