"""The private WAV files that carry a request to its command."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pwwd.pipeline.raw_audio import as_wav
from pwwd.platform import paths

_PREFIX = "request-"


@contextmanager
def request_file(audio: bytearray) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(".wav", _PREFIX, paths.runtime_folder())
    try:
        with os.fdopen(descriptor, "wb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)  # Tells another listener that it is no leftover.
            file.write(as_wav(audio))
            file.flush()
            yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def delete_leftovers() -> None:
    """Those of a listener that crashed."""
    for path in paths.runtime_folder().glob(f"{_PREFIX}*.wav"):
        with suppress(OSError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink()
