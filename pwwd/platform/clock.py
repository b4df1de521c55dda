"""The one clock for judging how old something is."""

import time


def now() -> float:
    """Seconds since boot. Unlike the date it never jumps, and it runs on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)
