"""The daemon's end of the control socket."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pww.errors import PwwError
from pwwd.control import VERSION, own_socket
from pwwd.platform.paths import short_address

MOST_CLIENTS = 64
LONGEST_REQUEST = 4096
FEEDS = ("events", "monitor")
HOLD = "hold"
# How soon a deleted socket is made again.
CHECK_SECONDS = 1
RETRY_SECONDS = 0.1

Handler = Callable[[], Mapping[str, Any] | None]


class ControlServer:
    """A context manager. Each client has a thread, on which its handler is called.

    `kind` is "listen" or "serve". `handlers` maps requests such as "status" and "reload" to
    functions, which may raise PwwError. The feeds and "hold" need no handler. If the socket is
    deleted, as with its folder, it is made again and then `on_restored` is called.
    """

    def __init__(
        self,
        kind: str,
        config: Path,
        handlers: Mapping[str, Handler],
        on_restored: Callable[[], None] | None = None,
    ) -> None:
        identity = {"kind": kind, "pid": os.getpid(), "config": str(config.resolve())}
        self._handlers: dict[str, Handler] = {"identify": lambda: identity, **handlers}
        self._on_restored = on_restored
        self._usual_path = self._path = own_socket()
        self._closed = False
        self._places = threading.Semaphore(MOST_CLIENTS)
        self._lock = threading.Lock()
        self._staying: dict[str, list[socket.socket]] = {name: [] for name in (*FEEDS, HOLD)}

    def __enter__(self) -> ControlServer:
        self._socket = _listening_at(self._path)
        threading.Thread(target=self._accept, name="control", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
            self._path.unlink(missing_ok=True)
            self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()

    @property
    def held(self) -> bool:
        """Whether a client is holding commands off."""
        return bool(self._staying[HOLD])

    def followed(self, feed: str) -> bool:
        return bool(self._staying[feed])

    def publish(self, message: Mapping[str, Any], feed: str = "events") -> None:
        """Never blocks: a client that has let its socket fill up is dropped."""
        if not self._staying[feed]:
            return
        line = _line(message)
        with self._lock:
            for client in self._staying[feed]:
                with suppress(OSError):
                    try:
                        whole = client.send(line, socket.MSG_DONTWAIT) == len(line)
                    except BlockingIOError:
                        whole = False
                    if not whole:
                        client.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._closed:
            try:
                self._admit(self._socket.accept()[0])
            except TimeoutError:
                with suppress(OSError, PwwError):
                    self._restore()
            except OSError:  # Out of descriptors, say. The client waits in the queue.
                time.sleep(RETRY_SECONDS)

    def _admit(self, client: socket.socket) -> None:
        if self._places.acquire(blocking=False):
            with suppress(RuntimeError):  # Out of threads.
                threading.Thread(target=self._serve, args=[client], daemon=True).start()
                return
            self._places.release()
        client.close()

    def _restore(self) -> None:
        """Also moves back from the folder that stood in while the usual one was gone."""
        if os.access(self._path, os.F_OK) and self._path == self._usual_path:
            return
        with self._lock:
            if self._closed or (path := own_socket()).exists():
                return
            new = _listening_at(path)
            self._socket.close()
            if path != self._path:
                self._path.unlink(missing_ok=True)
            self._socket, self._path = new, path
        if self._on_restored:
            self._on_restored()

    def _serve(self, client: socket.socket) -> None:
        try:
            with client, suppress(OSError):
                client.settimeout(5)
                with client.makefile("rb") as lines:
                    name = _request_name(lines.readline(LONGEST_REQUEST))
                if name in self._staying:
                    self._stay(client, self._staying[name])
                else:
                    client.sendall(_line(self._answer(name)))
        finally:
            self._places.release()

    def _answer(self, name: str | None) -> dict[str, Any]:
        if name not in self._handlers:
            return {"error": "the running pwwd does not know that request: restart it"}
        try:
            return {"ok": self._handlers[name]() or {}}
        except (PwwError, OSError) as error:
            return {"error": str(error)}

    def _stay(self, client: socket.socket, group: list[socket.socket]) -> None:
        client.settimeout(None)
        try:
            with self._lock:
                group.append(client)
                client.sendall(_line({"ok": {}}))
            client.recv(1)  # Returns when the client leaves, however it does.
        finally:
            with self._lock:
                group.remove(client)


def _listening_at(path: Path) -> socket.socket:
    # Clients delete a socket that refuses them, so it gets its name only once it listens.
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    listening = socket.socket(socket.AF_UNIX)
    with short_address(draft) as address:
        listening.bind(address)
    draft.chmod(0o600)
    listening.listen(MOST_CLIENTS)
    listening.settimeout(CHECK_SECONDS)
    draft.rename(path)
    return listening


def _request_name(line: bytes) -> str | None:
    try:
        request = json.loads(line)
        return str(request["request"]) if request["version"] == VERSION else None
    except ValueError, TypeError, KeyError, RecursionError:
        return None


def _line(message: Mapping[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"
