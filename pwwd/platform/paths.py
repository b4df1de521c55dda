"""Where pwwd keeps its files, by the XDG rules."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs

from pwwd.errors import ControlError


def config_file() -> Path:
    return platformdirs.user_config_path("pwwd") / "config.yaml"


def user_units() -> Path:
    return platformdirs.user_config_path("systemd") / "user"


def state_folder() -> Path:
    """What outlasts a reboot: the journal, saved clips, a pause."""
    path = platformdirs.user_state_path("pwwd")
    with suppress(OSError):  # A full disk fails whatever is written there, but not the listening.
        private_folder(path)
    return path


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
