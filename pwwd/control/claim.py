"""Keeping a job to one process of this user."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from pwwd.errors import ControlError
from pwwd.platform import paths


@contextmanager
def claim(name: str, refusal: str) -> Iterator[Callable[[], None]]:
    """The kernel frees the claim however this process ends.

    It gives a function that claims again, for when the runtime folder has been deleted.
    """
    with ExitStack() as held:

        def take() -> None:
            held.close()
            lock = held.enter_context((paths.runtime_folder() / f"{name}.lock").open("w"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ControlError(refusal) from None

        take()
        yield take
