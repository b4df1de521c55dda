"""Starting a user's command under a keeper: directly, or outside the service and its sandbox."""

import json
import marshal
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from loguru import logger

from pwwd.errors import ServiceError
from pwwd.platform import systemd

STDERR = 2
DISPLAY_VARIABLES = (
    "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_CURRENT_DESKTOP", "XDG_SESSION_TYPE",
)  # fmt: skip
# The last three would be stale ones, in a pwwd that another's command started.
_NOT_INHERITED = (*systemd.SERVICE_VARIABLES, "PWWD_RECORDING", "PWWD_SENTENCE", "PWWD_SLOT_")
KEEPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
# A unit of its own has the user manager's variables as they are now, and outlives this one.
# With --quiet, systemd-run would not say what killed the keeper.
_OWN_UNIT = [
    "systemd-run", "--user", "--collect", "--pipe", "--wait",
    "--description=A command of pwwd", "--property=KillMode=process", "--",
]  # fmt: skip


class NotStarted(Exception):
    """Why a command never ran."""


class KeeperDied(Exception):
    """Why nothing is known of how a command ended."""


def run_command(
    command: str | Sequence[str],
    variables: Mapping[str, str],
    *,
    recording: Path | None,
    deadline: float,
    on_start: Callable[[], None],
    on_end: Callable[[int, str], None],
) -> None:
    """Run shell text or a list of words, and return when all that it started has ended.

    It starts by `deadline`, in seconds of `clock.now`, or never. `recording` is deleted if it
    succeeds. `on_end` is given its exit status (minus the signal that killed it) and, if it failed,
    the end of its stderr. Where our stderr is a terminal, all its output goes there instead.
    Raises NotStarted or KeeperDied.
    """
    ours = {name: text for name, text in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    job: dict[str, object] = {
        "argv": ["/bin/sh", "-c", command] if isinstance(command, str) else list(command),
        "defaults": {name: text for name, text in ours.items() if name not in DISPLAY_VARIABLES},
        "variables": dict(variables),
        "recording": str(recording or ""),
        "deadline": deadline,
        "path_suffix": "",
    }
    if systemd.is_service():
        # The manager's PATH may lack ~/.local/bin, and with it `pwwd pause`.
        if script := systemd.own_script():
            job["path_suffix"] = f":{script.parent}"
        own_unit = [*_OWN_UNIT, *(word.replace("$", "$$") for word in KEEPER)]
        if not (failure := _run_keeper(own_unit, ours, job, None, on_start, on_end)):
            return
        logger.warning(
            "systemd-run failed ({}), so this command shares the service's sandbox and has no "
            "network: is dbus-user-session installed?",
            failure,
        )
        ours |= _display_variables()
    with ExitStack() as resources:
        terminal = os.dup(STDERR) if os.isatty(STDERR) else None
        if terminal:
            resources.callback(os.close, terminal)
        if failure := _run_keeper(KEEPER, ours, job, terminal, on_start, on_end):
            raise NotStarted(f"its keeper process failed ({failure})")


def describe_status(status: int) -> str:
    """How a process ended, from `subprocess`'s return code."""
    if status >= 0:
        return f"exit status {status}"
    return f"killed by signal {-status} ({signal.strsignal(-status)})"


def one_line(output: str) -> str:
    """A program's output without control characters, which could forge a line of the log."""
    text = " | ".join(line.strip() for line in output.splitlines() if line.strip())
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _run_keeper(
    keeper: list[str],
    environment: dict[str, str],
    job: dict[str, object],
    terminal: int | None,
    on_start: Callable[[], None],
    on_end: Callable[[int, str], None],
) -> str | None:
    """Returns the reason if the keeper failed before it could run anything."""
    try:
        process = subprocess.Popen(
            keeper,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[terminal] if terminal else [],
            start_new_session=True,
        )
    except OSError as error:
        return str(error)

    def last_words() -> str:
        assert process.stderr
        said = one_line(process.stderr.read().decode(errors="replace"))
        return describe_status(process.wait()) + (f": {said}" if said else "")

    with process:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(marshal.dumps(job | {"terminal": terminal}))
        if process.stdout.readline() != b"\n":
            return last_words()
        on_start()
        if not (answer := process.stdout.readline()):
            raise KeeperDied(f"its keeper process died ({last_words()})")
        status, text = json.loads(answer)
        if status is None:
            raise NotStarted(text)
        on_end(status, one_line(text))
        if (words := last_words()) and process.returncode:
            logger.warning("a command's keeper process died ({})", words)
    return None


def _display_variables() -> dict[str, str]:
    try:
        listing = systemd.systemctl("show-environment", seconds=10)
    except ServiceError as error:
        logger.warning("{}, so it may not find the display", error)
        return {}
    pairs = (line.partition("=") for line in listing.splitlines())
    return {name: value for name, _, value in pairs if name in DISPLAY_VARIABLES}
