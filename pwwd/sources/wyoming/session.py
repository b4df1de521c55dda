"""One client: its events in, its audio through a pipeline, and the replies out."""

import os
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from loguru import logger
from wyoming.error import Error
from wyoming.event import Event
from wyoming.ping import Pong
from wyoming.wake import Detection, NotDetected

from pww.text.phrase import MOST_CHARACTERS, MOST_PHRASES
from pwwd.pipeline import events
from pwwd.pipeline.pipeline import Pipeline
from pwwd.sources.wyoming.catalogue import Catalogue
from pwwd.sources.wyoming.wire import AUDIO_CHUNK, ClientError, Format, Parser, encoded

# For the rest of an event that has begun, and for a client to take a reply. Between events there
# is no limit, since a muted satellite stays connected and sends nothing.
STALL_SECONDS = 10.0
READ_BYTES = 64 * 1024
# Waking for each 10 ms chunk costs far more than hearing it, so audio that cannot yet hold a
# detection gathers in the kernel. Other events wait with it, so a server that is idle gathers less.
GATHER_SECONDS_PER_CLIENT, LONGEST_GATHER_SECONDS = 0.02, 0.8
CLIENTS_AT_ONCE, EVENTS_IN_A_TURN = 8, 4

type Sink = Callable[[events.Event], None]


class Service(Protocol):
    """What the sessions share."""

    catalogue: Catalogue
    clients: list[str]
    stopping: bool

    @property
    def held(self) -> bool:
        """Whether wake-ups are kept from the clients."""

    def sink(self, client: str) -> Sink:
        """For the events of one client's pipeline."""


class _Turns:
    """Lets a few threads work at once, in the order in which they asked.

    That bounds the judges' memory, and floods cannot crowd other threads off the interpreter.
    A `Semaphore` would let the thread that has just left go straight back in.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._free = CLIENTS_AT_ONCE
        self._waiting: deque[threading.Event] = deque()

    def __enter__(self) -> None:
        with self._lock:
            self._free -= 1
            if self._free >= 0:
                return
            self._waiting.append(called := threading.Event())
        called.wait()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._free += 1
            if self._waiting:
                self._waiting.popleft().set()


_turns = _Turns()


class Session:
    """Reads from `descriptor` and replies through `write`, until the client leaves or is dropped.

    `tcp` is the descriptor's socket, if it is one on which audio can gather.
    """

    def __init__(
        self,
        service: Service,
        client: str,
        descriptor: int,
        write: Callable[[bytes], object],
        tcp: socket.socket | None = None,
    ) -> None:
        self.client = client
        self.last_heard = time.monotonic()
        self._service = service
        self._descriptor, self._write, self._tcp = descriptor, write, tcp
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)
        self._low_water = 1
        self._patience = STALL_SECONDS
        self._parser = Parser()
        self._replies: list[bytes] = []
        self._sink = service.sink(client)
        self._asked: list[str] = []
        self._context: dict[str, Any] | None = None
        self._chosen_from: Catalogue | None = None
        self._names: dict[str, str] = {}  # What the client calls each phrase.
        self._pipeline: Pipeline | None = None
        self._format: Format | None = None
        self._unheard = bytearray()
        self._bytes_a_second = self._slack_bytes = 0
        self._start_ms = 0
        self._woken = False

    def run(self) -> None:
        self._service.clients.append(self.client)
        try:
            self._converse()
        except ClientError as error:
            logger.warning("Dropped {}: {}", self.client, error)
            self._say_goodbye(Error(str(error), "bad-client"))
        except Exception:
            logger.exception("Dropped {} after a fault in pwwd", self.client)
            self._say_goodbye(Error("pwwd could not listen: see its log", "server-error"))
        finally:
            self._service.clients.remove(self.client)
            self._sink(events.Gap())

    def _converse(self) -> None:
        connected = True
        while connected and not self._service.stopping:
            with _turns:
                needs_bytes = not self._service.stopping and self._take_turn()
            try:
                while self._replies:
                    self._write(self._replies.pop(0))
                connected = not needs_bytes or self._receive()
            except TimeoutError:
                logger.warning("Dropped {}: it stopped reading, or vanished", self.client)
                return
            except OSError:
                break  # Home Assistant hangs up after each detection, with no goodbye.
        if not self._service.stopping:
            with _turns:
                self._hear()  # So that the journal counts all the listening.

    def _say_goodbye(self, error: Error) -> None:
        with suppress(OSError):
            self._write(b"".join([*self._replies, encoded(error.event())]))

    def _take_turn(self) -> bool:
        """Does a bounded piece of work. Returns whether all that has arrived is done."""
        for _ in range(EVENTS_IN_A_TURN):
            item = self._parser.next()
            if item is None:
                if len(self._unheard) >= self._slack_bytes:
                    self._hear()
                return True
            if isinstance(item, bytes):
                self._unheard += item
            else:
                self._handle(item)
            if not self._parser.in_payload:
                self._patience, self.last_heard = STALL_SECONDS, time.monotonic()
        return False

    def _receive(self) -> bool:
        """Waits for more bytes. Returns False if the client has left."""
        began, parser = time.monotonic(), self._parser
        missing = self._slack_bytes - len(self._unheard)
        gathered = False
        if self._tcp and 0 < parser.chunk_audio_bytes < missing and not parser.in_event:
            longest = len(self._service.clients) * GATHER_SECONDS_PER_CLIENT
            chunks = -(-missing // parser.chunk_audio_bytes)
            seconds = (chunks + 1) * parser.chunk_audio_bytes / self._bytes_a_second
            seconds = min(seconds, longest, LONGEST_GATHER_SECONDS)
            gathered = self._wait(min(chunks * parser.chunk_bytes, READ_BYTES), seconds)
        if not gathered and not self._wait(1, self._patience if parser.in_event else None):
            raise ClientError("it stalled")
        if parser.in_event:
            # Patience is not renewed by bytes, so a trickle cannot hold a place.
            self._patience -= time.monotonic() - began
        parser.feed(received := os.read(self._descriptor, READ_BYTES))
        return bool(received)

    def _wait(self, size: int, seconds: float | None) -> bool:
        if self._tcp and size != self._low_water:
            self._tcp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)
            self._low_water = size
        return bool(self._poll.poll(None if seconds is None else max(seconds, 0) * 1000))

    def _handle(self, event: Event) -> None:
        """The protocol has a server ignore the events that it does not know."""
        if event.type == AUDIO_CHUNK:
            self._take_format(event)
            return
        self._hear()
        match event.type:
            case "describe":
                self._replies.append(self._service.catalogue.info)
            case "ping":
                self._replies.append(encoded(Pong(event.data.get("text")).event()))
            case "detect":
                # The names are looked up when audio comes, so a flood of these costs little.
                self._asked = _checked(event.data.get("names") or [])
                self._context, self._chosen_from = event.data.get("context"), None
            case "audio-start":
                Format.of(event)
                self._pipeline = None
                self._sink(events.Gap())
                self._begin_stream(_timestamp(event) or 0)
            case "audio-stop":
                if self._pipeline:
                    self._deliver(self._pipeline.finish())
                if not self._woken:
                    self._replies.append(encoded(NotDetected(self._context).event()))
                self._begin_stream(0)

    def _begin_stream(self, start_ms: int) -> None:
        self._start_ms, self._woken, self._format, self._slack_bytes = start_ms, False, None, 0
        self._unheard.clear()

    def _take_format(self, chunk: Event) -> None:
        if self._format is None and (timestamp := _timestamp(chunk)) is not None:
            self._start_ms = timestamp
        if (audio_format := Format.of(chunk)) != self._format:
            self._hear()
            self._unheard.clear()
            self._format, self._slack_bytes = audio_format, 0
            self._bytes_a_second = audio_format.rate * audio_format.frame_bytes

    def _hear(self) -> None:
        audio_format, unheard = self._format, self._unheard
        if not audio_format or len(unheard) < audio_format.frame_bytes:
            return
        size = len(unheard) - len(unheard) % audio_format.frame_bytes
        frames = audio_format.frames(bytes(unheard[:size]))
        del unheard[:size]
        pipeline = self._current_pipeline()
        self._deliver(pipeline.process(frames, audio_format.rate))
        self._slack_bytes = int(pipeline.slack * self._bytes_a_second)

    def _current_pipeline(self) -> Pipeline:
        """It follows the client's `detect`, and reloads."""
        catalogue = self._service.catalogue
        if self._pipeline is None or catalogue is not self._chosen_from:
            names = catalogue.choose(self._asked, self.client)
            if self._pipeline:
                self._pipeline.change(catalogue.settings, list(names))
            else:
                self._pipeline = Pipeline(catalogue.settings, list(names), requests=False)
            self._names = {phrase.text: name for phrase, name in names.items()}
            self._chosen_from = catalogue
        return self._pipeline

    def _deliver(self, happened: list[events.Event]) -> None:
        for event in happened:
            self._sink(event)
            if isinstance(event, events.Wake) and not self._service.held:
                self._woken = True
                name = self._names[event.detection.phrase]
                timestamp = self._start_ms + round(event.detection.time * 1000)
                reply = Detection(name, timestamp, context=self._context)
                self._replies.append(encoded(reply.event()))


def _checked(names: object) -> list[str]:
    if (
        not isinstance(names, list)
        or len(names) > MOST_PHRASES
        or not all(isinstance(name, str) and len(name) <= 2 * MOST_CHARACTERS for name in names)
    ):
        raise ClientError(
            f"names must be a list of up to {MOST_PHRASES} texts, "
            f"each of up to {2 * MOST_CHARACTERS} characters"
        )
    return names


def _timestamp(event: Event) -> int | None:
    value = event.data.get("timestamp")
    return value if isinstance(value, int) else None
