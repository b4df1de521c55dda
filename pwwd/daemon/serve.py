"""The life of the service: start, signals, and a clean stop."""

import ipaddress
import resource
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

from loguru import logger

from pww.errors import PwwError
from pwwd.config import Flags
from pwwd.errors import ConfigError
from pwwd.platform.log import set_up_logging
from pwwd.platform.signals import Signals
from pwwd.platform.systemd import Notifier
from pwwd.sources.wyoming.connections import ACCEPT_WAIT_SECONDS, Connections
from pwwd.sources.wyoming.endpoint import LOCAL_CLIENT, STDIO, listening_at, uri_of
from pwwd.sources.wyoming.service import Service
from pwwd.sources.wyoming.session import Session
from pwwd.sources.wyoming.wire import Wire


def serve(flags: Flags, uri: str | None, zeroconf: bool | None) -> None:
    """`uri` and `zeroconf` override the config's."""
    set_up_logging()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with Signals() as signals:
        _serve(Service(flags), uri, zeroconf, signals)


def _serve(service: Service, uri: str | None, zeroconf: bool | None, signals: Signals) -> None:
    notifier = Notifier()
    service.uri = uri or service.settings.serve.uri
    zeroconf = service.settings.serve.zeroconf if zeroconf is None else zeroconf
    with service.recorder, ExitStack() as stack:
        if zeroconf and not service.uri.startswith("tcp:"):
            raise ConfigError("zeroconf can announce only a tcp:// address: change --uri")
        wait = _open_stdio(service) if service.uri == STDIO else _open(service, zeroconf, stack)
        stack.enter_context(service.control)
        logger.info("Serving {} on {}", service.catalogue.summary, service.uri)
        notifier.status(f"Serving on {service.uri}")
        notifier.ready()
        while not signals.stopping and wait():
            notifier.alive()
            if signals.reload_wanted:
                signals.reload_wanted = False
                threading.Thread(target=_reload, args=[service], daemon=True).start()
        notifier.stopping()


def _open(service: Service, zeroconf: bool, stack: ExitStack) -> Callable[[], bool]:
    """Returns a function that waits a moment for a client, and says whether to go on."""
    listener = stack.enter_context(listening_at(service.uri))
    service.uri = uri_of(listener)
    connections = Connections(service, listener)
    stack.callback(connections.close)
    if listener.family != socket.AF_UNIX:
        host, port = listener.getsockname()[:2]
        if ipaddress.ip_address(host).is_loopback:
            logger.info("Only this machine can connect. For others: --uri tcp://0.0.0.0:{}", port)
        else:
            logger.warning("Wyoming has no passwords: anyone who can reach this port can use it")
        if zeroconf:
            from pwwd.sources.wyoming.discovery import announced

            stack.enter_context(announced(host, port))

    def wait() -> bool:
        connections.accept()
        return True

    return wait


def _open_stdio(service: Service) -> Callable[[], bool]:
    def write(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    session = Session(service, LOCAL_CLIENT, Wire(sys.stdin.fileno(), write))
    thread = threading.Thread(target=session.run, daemon=True)
    thread.start()

    def wait() -> bool:
        thread.join(ACCEPT_WAIT_SECONDS)
        return thread.is_alive()

    return wait


def _reload(service: Service) -> None:
    with suppress(PwwError, OSError):  # It has been logged.
        service.reload()
