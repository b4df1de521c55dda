"""systemd: notifications from a service, its user units, and logind's view of the screen."""

import os
import re
import shlex
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pww.resources import bundled
from pwwd.errors import ServiceError
from pwwd.platform import paths

# Meant for this process alone, so never passed on to a command.
SERVICE_VARIABLES = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "JOURNAL_STREAM")
LOGIND_SECONDS = 20
_LOGIND = "org.freedesktop.login1"


def is_service() -> bool:
    return bool(os.environ.get("NOTIFY_SOCKET"))


class Notifier:
    """Messages of sd_notify(3). It never blocks, and does nothing outside a service."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval = min(int(os.environ.get("WATCHDOG_USEC") or 20_000_000) / 4e6, 5)
        self._next_sign_of_life = 0.0

    def ready(self) -> None:
        self._send("READY=1")

    def status(self, text: str) -> None:
        self._send("STATUS=" + " ".join(text.split()))

    def alive(self) -> None:
        """Call this at least once a second from the loop that does the work."""
        if self._address and (now := time.monotonic()) >= self._next_sign_of_life:
            self._next_sign_of_life = now + self._interval
            self._send("WATCHDOG=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)


@dataclass(frozen=True)
class Unit:
    name: str
    subcommand: tuple[str, ...] = ()

    @property
    def path(self) -> Path:
        return _unit_folder() / self.name

    def install(self, config: Path) -> Path:
        """Write it, and enable it as `systemctl enable` would, but with no manager needed."""
        path = self.path
        paths.write_atomically(path, os.fsencode(self._text(config)))
        link = _link_to(path)
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(path)
        return path

    def remove(self) -> None:
        path = self.path
        _link_to(path).unlink(missing_ok=True)
        path.unlink(missing_ok=True)

    def _text(self, config: Path) -> str:
        # The manager has not read the shell's profile, but must use the same files.
        settings = [f"Environment={_quoted(f'{k}={v}')}" for k, v in paths.xdg_homes().items()]
        if script := own_script():
            program = [str(script)]
        else:
            program = [sys.executable, "-m", "pwwd"]
            settings.append(f"WorkingDirectory={str(Path(__file__).parents[2]).replace('%', '%%')}")

        def line(key: str, *subcommand: str) -> str:
            words = [*program, *subcommand, "--config", str(config).replace("$", "$$")]
            return f"{key}={' '.join(map(_quoted, words))}"

        lines = [line("ExecStart", *self.subcommand), line("ExecReload", "reload"), *settings]
        template = (bundled("systemd") / self.name).read_text()
        return re.sub(r"ExecStart=.*\nExecReload=.*", lambda _: "\n".join(lines), template)


LISTENER = Unit("pwwd.service")
SERVER = Unit("pwwd-serve.service", ("serve",))


def own_script() -> Path | None:
    """The `pwwd` that started this process, or None under `python -m pwwd`."""
    script = Path(sys.argv[0]).absolute()
    return script if script.name == "pwwd" else None


def _unit_folder() -> Path:
    """Where the manager looks, which follows its own XDG_CONFIG_HOME and not the shell's."""
    with suppress(ServiceError):
        for folder in map(Path, shlex.split(systemctl("show", "--property=UnitPath", "--value"))):
            if folder.name == "user.control":  # The first is the one under the config home.
                return folder.with_name("user")
    return Path.home() / ".config" / "systemd" / "user"


def _link_to(unit: Path) -> Path:
    return unit.parent / "default.target.wants" / unit.name


def _quoted(word: str) -> str:
    """By the rules of systemd.syntax(7)."""
    word = word.replace("%", "%%")
    if re.fullmatch(r"[\w/.=%+@-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def enable_linger() -> None:
    """Have this user's manager start at boot."""
    # Given no user, loginctl means the calling session's: after `su` another, and in cron none.
    _run_tool("loginctl", "enable-linger", str(os.getuid()))


def systemctl(*arguments: str, seconds: float = 100) -> str:
    """Its output, for the user's manager. Raises ServiceError with what it said if it fails."""
    return _run_tool("systemctl", "--user", *arguments, seconds=seconds)


def _run_tool(*command: str, seconds: float = 100) -> str:
    try:
        result = subprocess.run(command, capture_output=True, timeout=seconds, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ServiceError(f"`{' '.join(command)}` failed ({error})") from None
    if result.returncode:
        said = os.fsdecode(result.stderr or result.stdout).strip().partition("\n")[0]
        raise ServiceError(
            f"`{' '.join(command)}` failed ({said or f'status {result.returncode}'})"
        )
    return os.fsdecode(result.stdout).strip()


def why_locked() -> str | None:
    """Why whoever is speaking may not be this user, or None: also where there is no logind.

    Raises TimeoutError if logind does not answer.
    """
    if (sessions := _sessions()) is None:
        return None
    own: list[dict[str, Any]] = []
    others: list[dict[str, Any]] = []
    for user, session in sessions:
        # Lingering, cron and the login screen have sessions too, of other classes.
        mine = user == os.getuid() and session.get("Class", "user").startswith("user")
        if session.get("State") != "closing":
            (own if mine else others).append(session)
    if not own:
        return "you are not logged in"
    if any(session.get("LockedHint") for session in own):
        return "the screen is locked"
    if any(map(_on_screen, others)) and not any(map(_on_screen, own)):
        return "the screen shows the login prompt or another user"
    return None


def _on_screen(session: dict[str, Any]) -> bool:
    return bool(session.get("Active") and session["Seat"][0])


def _sessions() -> list[tuple[int, dict[str, Any]]] | None:
    """Each session's user id and properties. A service belongs to none, so all of them count."""
    from jeepney import DBusAddress, DBusErrorResponse, Properties, new_method_call
    from jeepney.io.blocking import open_dbus_connection
    from jeepney.wrappers import unwrap_msg

    def ask(message: Any) -> Any:
        try:
            return unwrap_msg(bus.send_and_get_reply(message, timeout=LOGIND_SECONDS))[0]
        except DBusErrorResponse as error:
            if error.name.endswith((".NoReply", ".TimedOut", ".Timeout")):
                raise TimeoutError from None
            raise

    manager = DBusAddress("/org/freedesktop/login1", _LOGIND, f"{_LOGIND}.Manager")
    sessions = []
    try:
        with open_dbus_connection("SYSTEM", auth_timeout=LOGIND_SECONDS) as bus:
            for _, user, _, _, path in ask(new_method_call(manager, "ListSessions")):
                with suppress(DBusErrorResponse):  # It has ended since it was listed.
                    values = ask(
                        Properties(DBusAddress(path, _LOGIND, f"{_LOGIND}.Session")).get_all()
                    )
                    sessions.append((user, {name: value for name, (_, value) in values.items()}))
    except TimeoutError:
        raise
    except OSError, DBusErrorResponse:
        return None
    return sessions
