"""Talking to a running pwwd: JSON lines over a socket that only this user can open.

Each running process has a socket of its own in the runtime folder. A client sends one request,
`{"version": 1, "request": NAME}`, and gets one answer, `{"ok": ...}` or `{"error": "..."}`.
The connection then stays open for the lines of a feed, or for as long as commands are held off.
"""

import os
from pathlib import Path

from pwwd.platform import paths

VERSION = 1


def own_socket() -> Path:
    return paths.runtime_folder() / f"{os.getpid()}.sock"


def all_sockets() -> list[Path]:
    return sorted(paths.runtime_folder().glob("*.sock"))
