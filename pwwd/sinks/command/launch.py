"""Starting a command under a keeper: directly, or outside the service and its sandbox."""

import json
import marshal
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from loguru import logger

from pwwd.config.settings import Command
from pwwd.platform.notify import SERVICE_VARIABLES, is_service

# Given the exit status and the last output, or None and why the command never started.
Ended = Callable[[int | None, str], None]

DISPLAY_VARIABLES = (
    "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE",
)  # fmt: skip
_KEEPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
# A unit of its own has the user manager's variables as they are now, and outlives this one.
_OWN_UNIT = [
    "systemd-run", "--user", "--quiet", "--collect", "--pipe", "--wait",
    "--description=A command of pwwd", "--property=KillMode=process", "--",
    *(word.replace("$", "$$") for word in _KEEPER),
]  # fmt: skip


def run_command(
    command: Command,
    variables: Mapping[str, str],
    recording: Path | None,
    deadline: float,
    ended: Ended,
) -> None:
    """Start it by `deadline` or never, and return when all that it started has ended."""
    argv = ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)
    ours = {name: value for name, value in os.environ.items() if name not in SERVICE_VARIABLES}
    ours.pop("PWWD_RECORDING", None)
    defaults = {name: value for name, value in ours.items() if name not in DISPLAY_VARIABLES}
    job = marshal.dumps((argv, defaults, dict(variables), str(recording or ""), deadline))
    if is_service():
        with suppress(FileNotFoundError):
            if _keep(_OWN_UNIT, ours, job, ended):
                return
        logger.warning(
            "systemd-run failed, so this command shares the service's sandbox and has no network: "
            "install dbus-user-session"
        )
        ours |= _desktop_variables()
    if not _keep(_KEEPER, ours, job, ended):
        ended(None, "its keeper process could not be started")


def _keep(keeper: list[str], environment: dict[str, str], job: bytes, ended: Ended) -> bool:
    """False if the keeper never started, so that nothing has run."""
    with subprocess.Popen(
        keeper,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(job)
        if process.stdout.readline() != b"\n":
            return False
        ended(*json.loads(process.stdout.readline() or '[-9, "its keeper was killed"]'))
    return True


def _desktop_variables() -> dict[str, str]:
    try:
        listing = subprocess.run(
            ["systemctl", "--user", "show-environment"], capture_output=True, timeout=1, check=False
        ).stdout
    except OSError, subprocess.TimeoutExpired:
        return {}
    pairs = (line.partition("=") for line in os.fsdecode(listing).splitlines())
    return {name: value for name, _, value in pairs if name in DISPLAY_VARIABLES}
