"""Where the control sockets are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pwwd.platform import paths

VERSION = 1


def own_socket() -> Path:
    return paths.runtime_folder() / f"{os.getpid()}.sock"


def all_sockets() -> list[Path]:
    return sorted(paths.runtime_folder().glob("*.sock"))


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """A name for `path` that fits the 108 bytes of a socket's address, however deep it lies."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
