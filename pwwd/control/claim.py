"""Keeping a job to one process of this user."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from pwwd.errors import ControlError
from pwwd.platform import paths


@contextmanager
def claim(name: str, refusal: str) -> Iterator[None]:
    """The kernel frees the claim however this process ends."""
    with (paths.runtime_folder() / f"{name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ControlError(refusal) from None
        yield
