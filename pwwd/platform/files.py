"""Writing a file so that a crash or a full disk leaves the old one or the new, never a part."""

import os
import tempfile
from pathlib import Path


def write_new(path: Path, data: bytes) -> bool:
    """False, with nothing changed, if the file exists: even if it was made a moment ago."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        path.touch(0o600, exist_ok=False)
    except FileExistsError:
        return False
    try:
        write_atomically(path, data)
    except OSError:
        path.unlink()
        raise
    return True


def write_atomically(path: Path, data: bytes) -> None:
    """A file that exists keeps its permissions and any link to it; a new one is private."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            draft.chmod(path.stat().st_mode & 0o777)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
