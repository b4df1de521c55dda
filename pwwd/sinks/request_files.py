"""The private WAV files that carry a request to its command, and outlast a command that fails."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loguru import logger

from pww.errors import PwwError
from pwwd.pipeline.raw_audio import as_wav
from pwwd.platform import paths

KEPT_DAYS = 7
KEPT_BYTES = 100_000_000
_PATTERN = "request-*.wav"


@contextmanager
def request_file(pcm: bytes) -> Iterator[Path]:
    """A file in the runtime folder. If it is still there after the block, it is kept."""
    prefix = time.strftime(".request-%Y%m%d-%H%M%S-")
    descriptor, name = tempfile.mkstemp(".wav", prefix, paths.runtime_folder())
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)  # Before it has a name that `tidy` looks for.
            path = draft.rename(draft.with_name(draft.name.removeprefix(".")))
            file.write(as_wav(pcm))
            file.flush()
            yield path
    finally:
        tidy()


def tidy() -> None:
    """Keep the requests that no command has dealt with, and delete those past the limits."""
    with suppress(PwwError):
        for path in paths.runtime_folder().glob(_PATTERN):
            try:
                _keep(path)
            except BlockingIOError, FileNotFoundError:
                continue  # Its command is running, or has just succeeded.
            except OSError as error:
                logger.warning("the request stays in {} until you log out: {}", path, error)
    with suppress(OSError):
        kept = [(path.stat(), path) for path in paths.kept_requests().glob(_PATTERN)]
        total = 0
        for stat, path in sorted(kept, key=lambda item: -item[0].st_mtime):
            total += stat.st_size
            if total > KEPT_BYTES or time.time() - stat.st_mtime > KEPT_DAYS * 86_400:
                path.unlink()


def _keep(path: Path) -> None:
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        kept = shutil.move(path, paths.private_folder(paths.kept_requests()) / path.name)
    logger.warning("the request is kept for {} days: {}", KEPT_DAYS, kept)
