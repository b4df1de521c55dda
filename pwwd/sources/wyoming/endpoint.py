"""The socket that clients connect to, as a Wyoming URI names it."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlparse

from pwwd.errors import ConfigError

STDIO = "stdio://"
LOCAL_CLIENT = "local"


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


def client_name(peer: tuple[str, ...] | str | bytes) -> str:
    """The address without its port, which changes with every connection."""
    return peer[0].removeprefix("::ffff:") if isinstance(peer, tuple) else LOCAL_CLIENT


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
