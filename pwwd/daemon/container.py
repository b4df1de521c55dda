"""The container's entry point: it gives up root and becomes `pwwd serve`, with any arguments.

In a Home Assistant add-on, the options page takes the place of the config file.
"""

import json
import os
import pwd
import sys
from pathlib import Path
from typing import Any

from pwwd.platform import paths

USER = "pwwd"
OPTIONS = Path("/data/options.json")
# Every address of the container, which reaches the network only if the port is published.
URI = "tcp://0.0.0.0:10400"


def config_of(options: dict[str, Any]) -> dict[str, Any]:
    """The settings that the add-on's options stand for."""
    shared = {key: options[key] for key in ("sensitivity", "language") if key in options}
    own = ({k: v for k, v in phrase.items() if v != ""} for phrase in options["phrases"])
    return {"phrases": [shared | phrase for phrase in own]}


def main() -> None:
    options = json.loads(OPTIONS.read_bytes()) if OPTIONS.exists() else None
    if os.getuid() == 0:
        homes = paths.xdg_homes()
        _become_user([*homes.values()] if options else [homes["XDG_STATE_HOME"]])
    command = [sys.executable, "-m", "pwwd", "serve", "--uri", URI, *sys.argv[1:]]
    if options:
        config = json.dumps(config_of(options), indent=2, ensure_ascii=False)  # JSON is YAML.
        paths.write_atomically(paths.config_file(), config.encode())
    if "SUPERVISOR_TOKEN" in os.environ:
        command.append("--supervisor")
    os.execv(sys.executable, command)


def _become_user(folders: list[Path]) -> None:
    """A new volume, or one restored from a backup, belongs to root."""
    user = pwd.getpwnam(USER)
    for folder in folders:
        folder.mkdir(mode=0o700, exist_ok=True)
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, user.pw_uid, user.pw_gid)
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)
    os.environ["HOME"] = user.pw_dir


if __name__ == "__main__":
    main()
