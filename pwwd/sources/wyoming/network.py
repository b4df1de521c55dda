"""The socket that clients connect to, their admission, and announcing it to Home Assistant."""

import ipaddress
import itertools
import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlparse

from loguru import logger
from wyoming.error import Error

from pwwd.errors import ConfigError
from pwwd.sources.wyoming.session import STALL_SECONDS, Service, Session
from pwwd.sources.wyoming.wire import encoded

STDIO = "stdio://"
LOCAL_CLIENT = "local"
ACCEPT_WAIT_SECONDS = 0.25
CLOSE_WAIT_SECONDS = 2
# A client that has vanished is noticed after two minutes. One that is only quiet still answers.
KEEPALIVE = {socket.TCP_KEEPIDLE: 60, socket.TCP_KEEPINTVL: 15, socket.TCP_KEEPCNT: 4}
SERVICE_TYPE = "_wyoming._tcp.local."
MDNS_GROUP = ("224.0.0.251", 5353)
RECHECK_SECONDS = 10


@contextmanager
def listening_at(uri: str) -> Iterator[socket.socket]:
    with ExitStack() as stack:
        try:
            address = urlparse(uri)
            if address.scheme == "tcp" and address.hostname and address.port is not None:
                listener = stack.enter_context(_tcp(address.hostname, address.port))
            elif address.scheme == "unix" and (path := address.netloc + address.path):
                listener = stack.enter_context(_unix(Path(path)))
                stack.callback(Path(path).unlink, missing_ok=True)
            else:
                raise ValueError
        except ValueError:
            raise ConfigError(
                f"cannot serve on {uri!r}: give tcp://HOST:PORT, unix://PATH or {STDIO}"
            ) from None
        except OSError as error:
            cause = (error.strerror or str(error)).partition(" (while")[0]
            raise ConfigError(
                f"cannot serve on {uri} ({cause}): stop what is using it, or give another --uri"
            ) from None
        yield listener


def uri_of(listener: socket.socket) -> str:
    """With the port that the system chose, if 0 was asked for."""
    if listener.family == socket.AF_UNIX:
        return f"unix://{listener.getsockname()}"
    host, port = listener.getsockname()[:2]
    return f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}"


def _tcp(host: str, port: int) -> socket.socket:
    # IPv4 first: that is what most clients take "localhost" to mean.
    family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
    return socket.create_server(
        address, family=family, backlog=socket.SOMAXCONN, dualstack_ipv6=host == "::"
    )


def _unix(path: Path) -> socket.socket:
    with socket.socket(socket.AF_UNIX) as probe:
        if path.is_socket() and probe.connect_ex(str(path)):  # Left by a server that was killed.
            path.unlink()
    return socket.create_server(str(path), family=socket.AF_UNIX, backlog=socket.SOMAXCONN)


class Connections:
    """Gives each client a thread, so that one's stall delays no other."""

    def __init__(self, service: Service, listener: socket.socket) -> None:
        self._service = service
        self._listener = listener
        self._listener.settimeout(ACCEPT_WAIT_SECONDS)
        self._open: dict[Session, tuple[socket.socket, threading.Thread]] = {}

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
        client, tcp = LOCAL_CLIENT, None
        if accepted.family != socket.AF_UNIX:
            # Without the port, which changes with every connection.
            client, tcp = peer[0].removeprefix("::ffff:"), accepted
            tcp.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            for option, value in {socket.TCP_NODELAY: True, **KEEPALIVE}.items():
                tcp.setsockopt(socket.IPPROTO_TCP, option, value)
        most = self._service.catalogue.settings.serve.max_connections
        if len(self._open) >= most and not self._drop_idlest():
            _refuse(accepted, client, f"all {most} connections are in use: raise max_connections")
            return
        session = Session(self._service, client, accepted.fileno(), accepted.sendall, tcp)
        thread = threading.Thread(target=self._serve, args=[session, accepted], daemon=True)
        self._open[session] = accepted, thread
        try:
            thread.start()
        except RuntimeError:
            del self._open[session]
            _refuse(accepted, client, "the system allows no more threads: lower max_connections")

    def close(self) -> None:
        """What the clients have sent and is not yet handled is dropped."""
        self._service.stopping = True
        remaining = self._open.copy().values()
        for connection, _ in remaining:
            _hang_up(connection)
        deadline = time.monotonic() + CLOSE_WAIT_SECONDS
        for _, thread in remaining:
            thread.join(max(deadline - time.monotonic(), 0))

    def _serve(self, session: Session, connection: socket.socket) -> None:
        with connection:
            try:
                session.run()
            finally:
                del self._open[session]

    def _drop_idlest(self) -> bool:
        """Makes room, so that clients that only sit there cannot keep a live one out."""
        connections = self._open.copy()
        idlest = min(connections, key=lambda session: session.last_heard, default=None)
        if idlest is None:
            return True
        if time.monotonic() - idlest.last_heard < STALL_SECONDS:
            return False
        logger.warning("Dropped {}: it was idle, and its place was needed", idlest.client)
        idlest.last_heard = time.monotonic()  # Its place is given away only once.
        _hang_up(connections[idlest][0])
        return True


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def _refuse(connection: socket.socket, client: str, reason: str) -> None:
    logger.warning("Refused {}: {}", client, reason)
    with connection, suppress(OSError):
        connection.sendall(encoded(Error(reason, "busy").event()))


@contextmanager
def announced(host: str, port: int) -> Iterator[None]:
    """Announces the machine's present address, which at boot it may not have yet."""
    done = threading.Event()
    thread = threading.Thread(target=_keep_announcing, args=(host, port, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(3)


def announced_name(port: int) -> str:
    """Home Assistant recognises a service by this, so it has to outlast a restart."""
    return f"pwwd-{socket.gethostname().partition('.')[0][:40]}-{port}"


def _keep_announcing(host: str, port: int, done: threading.Event) -> None:
    import zeroconf

    name, warned = announced_name(port), False
    while not done.is_set():
        try:
            address = _reachable_address(host)
            service = zeroconf.ServiceInfo(
                SERVICE_TYPE,
                f"{name}.{SERVICE_TYPE}",
                port=port,
                parsed_addresses=[address],
                server=f"{name}.local.",
            )
            # Closing withdraws the announcement.
            with closing(zeroconf.Zeroconf(interfaces=[address])) as responder:
                responder.register_service(service, allow_name_change=True)
                logger.info("Announced over zeroconf at {}", address)
                warned = False
                while not done.wait(RECHECK_SECONDS) and _reachable_address(host) == address:
                    pass
            if not done.is_set():
                logger.warning(
                    "This machine is no longer at {}. Home Assistant keeps the old address: "
                    "choose Reconfigure on its Wyoming entry",
                    address,
                )
        except (OSError, RuntimeError, zeroconf.Error) as error:
            if not warned:
                logger.warning("Cannot announce over zeroconf yet, and will retry: {!r}", error)
            warned = True
            done.wait(RECHECK_SECONDS)


def _reachable_address(host: str) -> str:
    if not ipaddress.ip_address(host).is_unspecified:
        return host
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(MDNS_GROUP)  # This sends nothing: it asks the kernel for a route.
        return str(probe.getsockname()[0])


def tell_supervisor(host: str, port: int) -> None:
    """An add-on's way to be discovered. Tries until the Supervisor has taken it."""
    from http.client import HTTPConnection, HTTPException

    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()  # Home Assistant finds each add-on by this name.
    message = json.dumps({"service": "wyoming", "config": {"uri": f"tcp://{host}:{port}"}})
    token = os.environ.get("SUPERVISOR_TOKEN")
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    for attempt in itertools.count():
        try:
            address = os.environ.get("SUPERVISOR", "supervisor")
            with closing(HTTPConnection(address, timeout=RECHECK_SECONDS)) as supervisor:
                supervisor.request("POST", "/discovery", message, headers)
                if (status := supervisor.getresponse().status) != 200:
                    raise HTTPException(f"status {status}")
            logger.info("Announced to Home Assistant as {}:{}", host, port)
            return
        except (OSError, HTTPException) as error:
            if not attempt:
                logger.warning("Cannot announce to Home Assistant yet, and will retry: {}", error)
            time.sleep(RECHECK_SECONDS)
