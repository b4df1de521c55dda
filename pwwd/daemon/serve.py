"""`pwwd serve`: Wyoming clients joined to the journal and the control socket."""

import gc
import ipaddress
import json
import resource
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from loguru import logger

from pww.errors import PwwError
from pwwd.config import Flags, Settings
from pwwd.control.server import ControlServer
from pwwd.errors import ConfigError
from pwwd.pipeline.events import Event, Gap, Wake
from pwwd.platform import heap
from pwwd.platform.log import set_up_logging
from pwwd.platform.signals import Signals
from pwwd.platform.systemd import Notifier
from pwwd.sinks.journal import Journal, JournalError
from pwwd.sources.wyoming import network
from pwwd.sources.wyoming.catalogue import Catalogue
from pwwd.sources.wyoming.session import Session, Sink

# `pwwd soak` keeps renewing its request, so that a later hold by `review` is not taken for one.
SOAK_LEASE_SECONDS = 2
TRIM_SECONDS = 2


def serve(flags: Flags, uri: str | None, zeroconf: bool | None, supervisor: bool) -> None:
    """Until Ctrl-C or SIGTERM. `uri` and `zeroconf` override the config's.

    `supervisor` announces the service to the Home Assistant whose add-on this is.
    """
    set_up_logging()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    heap.use_one_arena()
    notifier, trimmer = Notifier(), _Trimmer()
    with Signals() as signals, ExitStack() as stack:
        service = Service(flags)
        stack.enter_context(service.journal)
        configured = service.catalogue.settings.serve
        zeroconf = configured.zeroconf if zeroconf is None else zeroconf
        service.uri = uri or configured.uri
        if zeroconf and not service.uri.startswith("tcp:"):
            raise ConfigError("zeroconf can announce only a tcp:// address: change --uri")
        if service.uri == network.STDIO:
            wait = _open_stdio(service, signals)
        else:
            wait = _open(service, zeroconf, supervisor, stack)
        stack.enter_context(service.control)
        logger.info("Serving {} on {}", service.catalogue.summary, service.uri)
        notifier.status(f"Serving on {service.uri}")
        notifier.ready()
        gc.freeze()  # What is loaded by now stays, so collections need not look at it.
        while not signals.stopping:
            wait()
            notifier.alive()
            trimmer.note(len(service.clients))
            if signals.reload_wanted:
                signals.reload_wanted = False
                threading.Thread(target=_reload, args=[service], daemon=True).start()
        service.stopping = True
        notifier.stopping()


class Service:
    """What all connections share."""

    def __init__(self, flags: Flags) -> None:
        self.uri = ""
        self.clients: list[str] = []
        self.stopping = False
        self.catalogue = _catalogue(flags.load())
        self.journal = Journal(self.catalogue.settings)
        handlers = {
            "status": self._status,
            "reload": self.reload,
            "soak": self._renew_soak,
            "end-soak": self._end_soak,
        }
        self.control = ControlServer("serve", flags.config_path, handlers)
        self._flags = flags
        self._reloading = threading.Lock()
        self._soak_until = 0.0
        self._detections = 0

    @property
    def held(self) -> bool:
        return self.control.held

    @property
    def soaking(self) -> bool:
        return self.held and time.monotonic() < self._soak_until

    def sink(self, client: str) -> Sink:
        journal = self.journal.stream(client)

        def handle(event: Event) -> None:
            journal.soak = self.soaking
            if journal.soak or not self.held or isinstance(event, Gap):
                journal.handle(event)
            if isinstance(event, Wake):
                self._announce(event, client)

        return handle

    def reload(self) -> None:
        """Connections take up the change with their next audio. A fault changes nothing."""
        with self._reloading:
            old = self.catalogue.settings.serve
            try:
                self.catalogue = _catalogue(settings := self._flags.load())
            except (PwwError, OSError) as error:
                logger.error("Keeping the old settings: {}", error)
                raise
            self.journal.change(settings)
            logger.info("Reloaded: serving {}", self.catalogue.summary)
            if (old.uri, old.zeroconf) != (settings.serve.uri, settings.serve.zeroconf):
                logger.warning("A change of uri or zeroconf takes effect at the next start")

    def _announce(self, wake: Wake, client: str) -> None:
        self._detections += 1
        found = wake.detection
        held = "; not sent, since a soak or review is running" if self.held else ""
        logger.info("{} heard {!r} (score {:.2f}){}", client, found.phrase, found.score, held)
        self.control.publish(json.loads(found.to_json()) | {"client": client})

    def _renew_soak(self) -> None:
        self._soak_until = time.monotonic() + SOAK_LEASE_SECONDS

    def _end_soak(self) -> None:
        self._soak_until = 0.0
        self.journal.flush()
        if self.journal.fault:
            raise JournalError(self.journal.fault)

    def _status(self) -> dict[str, Any]:
        held = "counted as false by a soak" if self.soaking else "held back"
        return {
            "state": "serving",
            "uri": self.uri,
            "phrases": [phrase.text for phrase in self.catalogue.phrases],
            "clients": sorted(self.clients),
            "detections": self._detections,
            "wake_ups": held if self.held else "sent",
            "journal_fault": self.journal.fault,
        }


class _Trimmer:
    """Gives back the memory of clients that have left."""

    def __init__(self) -> None:
        self._most_clients, self._next_trim = 0, 0.0

    def note(self, clients: int) -> None:
        self._most_clients = max(self._most_clients, clients)
        if clients < self._most_clients and time.monotonic() > self._next_trim:
            self._most_clients, self._next_trim = clients, time.monotonic() + TRIM_SECONDS
            heap.trim()


def _catalogue(settings: Settings) -> Catalogue:
    """Checks every phrase, and loads the weights so that no client waits for them."""
    detector = settings.detector()
    for warning in detector.warnings:
        logger.warning("{}", warning)
    detector.warm_up()
    return Catalogue(settings, detector.model_id)


def _open(
    service: Service, zeroconf: bool, supervisor: bool, stack: ExitStack
) -> Callable[[], None]:
    """Returns a function that waits a moment for a client."""
    listener = stack.enter_context(network.listening_at(service.uri))
    service.uri = network.uri_of(listener)
    if listener.family != socket.AF_UNIX:
        host, port = listener.getsockname()[:2]
        if supervisor:
            threading.Thread(target=network.tell_supervisor, args=(host, port), daemon=True).start()
        elif ipaddress.ip_address(host).is_loopback:
            logger.info("Only this machine can connect. For others: --uri tcp://0.0.0.0:{}", port)
        else:
            logger.warning("Wyoming has no passwords: anyone who can reach this port can use it")
        if zeroconf:
            stack.enter_context(network.announced(host, port))
    connections = network.Connections(service, listener)
    stack.callback(connections.close)
    return connections.accept


def _open_stdio(service: Service, signals: Signals) -> Callable[[], None]:
    def write(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    session = Session(service, network.LOCAL_CLIENT, sys.stdin.fileno(), write)
    thread = threading.Thread(target=session.run, daemon=True)
    thread.start()

    def wait() -> None:
        thread.join(network.ACCEPT_WAIT_SECONDS)
        if not thread.is_alive():
            signals.stop()

    return wait


def _reload(service: Service) -> None:
    with suppress(PwwError, OSError):  # It has been logged.
        service.reload()
