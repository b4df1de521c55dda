"""The protocol, as one client sees it."""

import time
from contextlib import suppress
from typing import Any

from loguru import logger
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import Describe
from wyoming.ping import Ping, Pong
from wyoming.wake import Detect, Detection, NotDetected

from pww.text.phrase import MOST_CHARACTERS, MOST_PHRASES
from pwwd.sources.wyoming.hearing import Hearing
from pwwd.sources.wyoming.pcm import Converter, format_of
from pwwd.sources.wyoming.service import Service
from pwwd.sources.wyoming.wire import ClientError, Wire

LONGEST_BLOCK_SECONDS = 0.5
# Waking for each 10 ms chunk costs far more than hearing it. So the more clients there are,
# the more audio each one's thread lets gather. The longest is less than the engine holds a peak,
# and nothing gathers during that, so a detection is not delayed.
GATHER_SECONDS_PER_CLIENT, LONGEST_GATHER_SECONDS = 0.001, 0.06


class Session:
    def __init__(self, service: Service, client: str, wire: Wire) -> None:
        self._service = service
        self._client = client
        self._wire = wire
        self._hearing = Hearing(service, client, self._wake)
        self._context: dict[str, Any] | None = None
        self._converter: Converter | None = None
        self._unheard = bytearray()
        self._chunk_seconds = 0.0
        self._start_ms: int | None = None
        self._woken = False

    def run(self) -> None:
        """Until the client leaves or is dropped."""
        try:
            while True:
                self._handle(self._wire.receive(caught_up=self._catch_up))
        except ClientError as error:
            logger.warning("Dropped {}: {}", self._client, error)
            with suppress(OSError):
                self._wire.send(Error(str(error), "bad-client").event())
        except TimeoutError:
            logger.warning("Dropped {}: it stopped reading, or vanished", self._client)
        except EOFError, OSError:
            pass  # Home Assistant hangs up after each detection, with no goodbye.
        finally:
            self._hearing.reset()

    def _handle(self, event: Event) -> None:
        """The protocol has a server ignore the events that it does not know."""
        if AudioChunk.is_type(event.type):
            self._take_chunk(event)
        elif Describe.is_type(event.type):
            self._wire.send(self._service.catalogue.info)
        elif Ping.is_type(event.type):
            self._wire.send(Pong(Ping.from_event(event).text).event())
        elif Detect.is_type(event.type):
            self._hear()
            request = Detect.from_event(event)
            self._context = request.context
            self._hearing.ask_for(_checked(request.names or []))
        elif AudioStart.is_type(event.type):
            format_of(event)
            self._end_format()
            self._hearing.reset()
            self._start_ms, self._woken = _timestamp(event), False
        elif AudioStop.is_type(event.type):
            self._end_format()
            self._hearing.finish()
            if not self._woken:
                self._wire.send(NotDetected(self._context).event())
            self._start_ms, self._woken = None, False

    def _take_chunk(self, event: Event) -> None:
        """Chunks that arrive together are heard together, so that a busy server catches up."""
        if self._converter is None and (timestamp := _timestamp(event)) is not None:
            self._start_ms = timestamp
        audio = event.payload or b""
        if self._converter is None or not self._converter.format.describes(event):
            self._end_format()
            self._converter = Converter(format_of(event))
        self._chunk_seconds = self._converter.format.seconds(len(audio))
        self._unheard += audio

    def _catch_up(self) -> None:
        if self._converter and (waiting := self._converter.format.seconds(len(self._unheard))):
            gather = len(self._service.clients) * GATHER_SECONDS_PER_CLIENT
            gather, began = min(gather, LONGEST_GATHER_SECONDS), time.monotonic()
            self._hear()
            can_wait = waiting < LONGEST_BLOCK_SECONDS and not self._hearing.is_deciding
            if can_wait and gather > self._chunk_seconds:
                time.sleep(max(began + gather - time.monotonic(), 0))

    def _hear(self) -> None:
        if self._converter is None:
            return
        audio_format = self._converter.format
        most_frames = int(audio_format.rate * LONGEST_BLOCK_SECONDS)
        while frames := min(len(self._unheard) // audio_format.frame_bytes, most_frames):
            size = frames * audio_format.frame_bytes
            samples = self._converter.convert(bytes(self._unheard[:size]))
            del self._unheard[:size]
            self._hearing.hear(samples)

    def _end_format(self) -> None:
        if self._converter:
            self._hear()
            self._hearing.hear(self._converter.flush())
            self._converter = None
            self._unheard.clear()

    def _wake(self, name: str, seconds: float) -> None:
        self._woken = True
        timestamp = (self._start_ms or 0) + round(seconds * 1000)
        self._wire.send(Detection(name, timestamp, context=self._context).event())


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
