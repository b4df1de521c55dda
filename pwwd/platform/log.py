"""The log, on stderr. Writing to it never blocks, whatever its reader does."""

import atexit
import functools
import os

from loguru import logger

from pwwd.platform.outlet import Outlet

STDERR = 2
_SYSLOG_PRIORITY = {"DEBUG": 7, "WARNING": 4, "ERROR": 3, "CRITICAL": 2}


@functools.cache
def set_up_logging() -> None:
    """After this, use `loguru.logger`, with users' text as arguments and never as the format."""
    outlet = Outlet(STDERR)
    atexit.register(outlet.drain)
    stderr = os.fstat(STDERR)
    to_journald = os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"

    def layout(level: str) -> str:
        if to_journald:
            # Escaped, or loguru would read the priority as a colour tag.
            return rf"\<{_SYSLOG_PRIORITY.get(level, 6)}>"
        return "{time:HH:mm:ss} " + ("" if level == "INFO" else f"{level.lower()}: ")

    logger.remove()
    logger.add(
        lambda line: outlet.write(line),
        level="INFO",
        format=lambda record: layout(record["level"].name) + "{message}\n{exception}",
        diagnose=False,  # It would print variables, and some hold audio.
    )
