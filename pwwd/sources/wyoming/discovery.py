"""Announcing the service over zeroconf, so that Home Assistant offers to add it."""

import ipaddress
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from loguru import logger
from zeroconf import Error, ServiceInfo, Zeroconf

SERVICE_TYPE = "_wyoming._tcp.local."
MDNS_GROUP = ("224.0.0.251", 5353)
RECHECK_SECONDS = 10


@contextmanager
def announced(host: str, port: int) -> Iterator[None]:
    """Follows the machine's address, which at boot it may not have yet."""
    done = threading.Event()
    thread = threading.Thread(target=_keep_announcing, args=(host, port, done), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(3)


def _keep_announcing(host: str, port: int, done: threading.Event) -> None:
    warned = False
    while not done.is_set():
        try:
            address = _reachable_address(host)
            # Closing withdraws the announcement.
            with closing(Zeroconf(interfaces=[address])) as responder:
                responder.register_service(_service(address, port), allow_name_change=True)
                logger.info("Announced over zeroconf at {}", address)
                warned = False
                while not done.wait(RECHECK_SECONDS) and _reachable_address(host) == address:
                    pass
        except (OSError, RuntimeError, Error) as error:
            if not warned:
                logger.warning("Cannot announce over zeroconf yet, and will retry: {!r}", error)
            warned = True
            done.wait(RECHECK_SECONDS)


def _service(address: str, port: int) -> ServiceInfo:
    # Home Assistant recognises a service by this name, so it has to outlast a restart.
    name = f"pwwd-{socket.gethostname().partition('.')[0][:40]}-{port}"
    return ServiceInfo(
        SERVICE_TYPE,
        f"{name}.{SERVICE_TYPE}",
        port=port,
        parsed_addresses=[address],
        server=f"{name}.local.",
    )


def _reachable_address(host: str) -> str:
    if not ipaddress.ip_address(host).is_unspecified:
        return host
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(MDNS_GROUP)  # This sends nothing: it asks the kernel for a route.
        return str(probe.getsockname()[0])
