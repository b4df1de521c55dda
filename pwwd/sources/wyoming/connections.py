"""Admitting clients. Each has a thread, so one's verifier pass or flood delays only itself."""

import socket
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from loguru import logger
from wyoming.error import Error

from pwwd.sources.wyoming.endpoint import client_name
from pwwd.sources.wyoming.service import Service
from pwwd.sources.wyoming.session import Session
from pwwd.sources.wyoming.wire import STALL_SECONDS, Wire

ACCEPT_WAIT_SECONDS = 0.25


class _Connection(NamedTuple):
    socket: socket.socket
    client: str
    wire: Wire


class Connections:
    def __init__(self, service: Service, listener: socket.socket) -> None:
        self._service = service
        self._listener = listener
        self._listener.settimeout(ACCEPT_WAIT_SECONDS)
        self._open: dict[_Connection, threading.Thread] = {}

    def accept(self) -> None:
        """Waits a moment for a client."""
        try:
            accepted, peer = self._listener.accept()
        except TimeoutError:
            return
        except OSError as error:
            logger.warning("Cannot accept a client: {}", error)
            time.sleep(ACCEPT_WAIT_SECONDS)
            return
        accepted.settimeout(STALL_SECONDS)
        if accepted.family != socket.AF_UNIX:
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        connection = _Connection(
            accepted, client_name(peer), Wire(accepted.fileno(), accepted.sendall)
        )
        most = self._service.settings.serve.max_connections
        if len(self._open) >= most and not self._drop_idlest():
            _refuse(connection, f"all {most} connections are in use: raise max_connections")
            return
        thread = threading.Thread(target=self._serve, args=[connection], daemon=True)
        self._open[connection] = thread
        try:
            thread.start()
        except RuntimeError:
            del self._open[connection]
            _refuse(connection, "the system allows no more threads: lower max_connections")

    def close(self) -> None:
        remaining = self._open.copy()
        for connection in remaining:
            _hang_up(connection)
        for thread in remaining.values():
            thread.join()

    def _serve(self, connection: _Connection) -> None:
        self._service.clients.append(connection.client)
        try:
            with logger.catch(message="Dropped a client after a fault in pwwd"):
                Session(self._service, connection.client, connection.wire).run()
        finally:
            self._service.clients.remove(connection.client)
            del self._open[connection]
            connection.socket.close()

    def _drop_idlest(self) -> bool:
        """Makes room, so that clients that vanished cannot keep a live one out."""
        idlest = min(self._open.copy(), key=lambda other: other.wire.last_event, default=None)
        if idlest is None:
            return True
        if time.monotonic() - idlest.wire.last_event < STALL_SECONDS:
            return False
        logger.warning("Dropped {}: it was idle, and its place was needed", idlest.client)
        idlest.wire.last_event = time.monotonic()  # Its place is given away only once.
        _hang_up(idlest)
        return True


def _hang_up(connection: _Connection) -> None:
    with suppress(OSError):
        connection.socket.shutdown(socket.SHUT_RDWR)


def _refuse(connection: _Connection, reason: str) -> None:
    logger.warning("Refused {}: {}", connection.client, reason)
    with connection.socket, suppress(OSError):
        connection.wire.send(Error(reason, "busy").event())
