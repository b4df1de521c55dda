"""The log, on stderr. Writing to it never blocks, whatever its reader does."""

import atexit
import functools
import os
from typing import TYPE_CHECKING

from loguru import logger

from pwwd.platform.outlet import Outlet

if TYPE_CHECKING:
    from loguru import Message

STDERR = 2
_SYSLOG_PRIORITY = {"DEBUG": 7, "WARNING": 4, "ERROR": 3, "CRITICAL": 2}


@functools.cache
def set_up_logging() -> None:
    """After this, use `loguru.logger`, with users' text as arguments and never as the format."""
    outlet = Outlet(STDERR)
    atexit.register(outlet.drain)
    stderr = os.fstat(STDERR)
    to_journald = os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"

    def write(message: Message) -> None:
        level = message.record["level"].name
        if to_journald:  # It makes an entry of each line, so each needs the priority.
            priority = _SYSLOG_PRIORITY.get(level, 6)
            outlet.write("".join(f"<{priority}>{line}\n" for line in message.splitlines()))
        else:
            label = "" if level == "INFO" else f"{level.lower()}: "
            outlet.write(f"{message.record['time']:%H:%M:%S} {label}{message}")

    logger.remove()
    # `diagnose` would print variables, and some hold audio.
    logger.add(write, level="INFO", format="{message}", diagnose=False)
