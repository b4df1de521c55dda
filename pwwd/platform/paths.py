"""Where pwwd keeps its files, by the XDG rules, and how it writes them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from pwwd.errors import ControlError


def config_file() -> Path:
    return platformdirs.user_config_path("pwwd") / "config.yaml"


def xdg_homes() -> dict[str, Path]:
    """The variables with which another process would find the same config and state."""
    return {
        "XDG_CONFIG_HOME": platformdirs.user_config_path().absolute(),
        "XDG_STATE_HOME": platformdirs.user_state_path().absolute(),
    }


def state_folder() -> Path:
    """What outlasts a reboot: the journal, saved clips, a pause."""
    path = platformdirs.user_state_path("pwwd")
    with suppress(OSError):  # A full disk fails whatever is written there, but not the listening.
        private_folder(path)
    return path


def kept_requests() -> Path:
    """Recorded requests whose commands failed. It exists only once there has been one."""
    return platformdirs.user_state_path("pwwd") / "requests"


def runtime_folder() -> Path:
    """What lasts as long as a process: sockets, locks, recorded requests."""
    # cron and `su` leave the variable unset, yet must find the service that the login started.
    base = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
    path = base / "pwwd" if os.access(base, os.W_OK) else state_folder() / "run"
    try:
        return private_folder(path)
    except OSError as error:
        raise ControlError(
            f"cannot make {path} ({error.strerror}): set XDG_RUNTIME_DIR to a folder of yours"
        ) from None


def private_folder(path: Path) -> Path:
    """Make `path` if need be, open to this user alone."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if path.stat().st_mode & 0o077:
        path.chmod(0o700)
    return path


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
    """A crash or a full disk leaves the old file or the new, never a part.

    A file that exists keeps its permissions and any link to it; a new one is private.
    """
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


@contextmanager
def short_address(path: Path) -> Iterator[str]:
    """A name for `path` that fits the 108 bytes of a socket's address, however deep it lies."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
