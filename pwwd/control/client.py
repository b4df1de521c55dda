"""The other end of the control socket: finding running daemons and asking things of them."""

import functools
import json
import select
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from pwwd.control import VERSION, all_sockets, own_socket
from pwwd.errors import ControlError
from pwwd.platform.paths import short_address

ANSWER_SECONDS = 20


@dataclass(frozen=True)
class Daemon:
    """A running `pwwd` (kind "listen") or `pwwd serve` (kind "serve")."""

    socket: Path
    kind: str
    pid: int
    config: str

    def ask(self, request: str) -> dict[str, Any]:
        with _request(self.socket, request) as (_, answer):
            return answer


def running(config: Path | None = None, kind: str | None = None) -> list[Daemon]:
    """This user's other pwwd processes: all, or those with this config file or of this kind."""
    found = []
    for path in all_sockets():
        if path != own_socket():
            try:
                with suppress(_Gone), _request(path, "identify", seconds=3) as (_, identity):
                    found.append(Daemon(path, **identity))
            except ControlError as error:  # One stopped by Ctrl-Z must not hide the others.
                _warn_once(str(error))
    return [
        daemon
        for daemon in found
        if kind in (None, daemon.kind) and (not config or daemon.config == str(config.resolve()))
    ]


def require_running(config: Path | None = None, kind: str | None = None) -> list[Daemon]:
    if daemons := running(config, kind):
        return daemons
    which = f" with {config}" if config else ""
    raise ControlError(f"pwwd is not running{which}: start `pwwd`, or run `pwwd install-service`")


def follow(daemons: Sequence[Daemon], feed: str = "events") -> Iterator[dict[str, Any]]:
    """Messages as they come, and ControlError when the last of the daemons has gone."""
    with ExitStack() as stack:
        unfinished = {
            stack.enter_context(_request(daemon.socket, feed))[0]: b"" for daemon in daemons
        }
        while unfinished:
            for connection in select.select(list(unfinished), [], [])[0]:
                data = connection.recv(65536)
                *lines, rest = (unfinished.pop(connection) + data).split(b"\n")
                if data:
                    unfinished[connection] = rest
                yield from map(json.loads, lines)
    raise ControlError("pwwd has stopped, or dropped this reader as too slow: see `pwwd status`")


@contextmanager
def commands_held() -> Iterator[None]:
    """No other pwwd of this user runs a command until this ends, or this process does."""
    held: set[Daemon] = set()
    done = threading.Event()

    def hold_newcomers() -> None:
        for daemon in set(running()) - held:
            with suppress(_Gone):
                connections.enter_context(_request(daemon.socket, "hold"))
                held.add(daemon)

    def keep_holding() -> None:
        while not done.wait(0.5):  # A service may restart meanwhile.
            with suppress(ControlError):
                hold_newcomers()

    with ExitStack() as connections:
        hold_newcomers()
        thread = threading.Thread(target=keep_holding, daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


@functools.cache
def _warn_once(problem: str) -> None:
    click.echo(f"warning: {problem}", err=True)


class _Gone(ControlError):
    pass


@contextmanager
def _request(
    path: Path, name: str, seconds: float = ANSWER_SECONDS
) -> Iterator[tuple[socket.socket, dict[str, Any]]]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(seconds)
        try:
            with short_address(path) as address:
                connection.connect(address)
            connection.sendall(json.dumps({"version": VERSION, "request": name}).encode() + b"\n")
            with connection.makefile("rb", buffering=0) as lines:  # A feed's lines stay unread.
                answer = json.loads(lines.readline())
        except TimeoutError, BlockingIOError:
            raise ControlError(f"pwwd (pid {path.stem}) does not answer: restart it") from None
        except (OSError, ValueError) as error:
            if isinstance(error, ConnectionRefusedError):  # Left by a process that was killed.
                path.unlink(missing_ok=True)
            raise _Gone(f"pwwd (pid {path.stem}) has stopped: start it again") from None
        if "error" in answer:
            raise ControlError(answer["error"])
        yield connection, answer["ok"]
