"""A microphone, the pipeline and the sinks, a block at a time."""

import math
import time
from collections.abc import Callable
from typing import Literal

from loguru import logger

from pww import Detector
from pwwd.config import Settings
from pwwd.control.pause import Pause
from pwwd.pipeline.events import Audio, Event, Wake
from pwwd.pipeline.pipeline import Pipeline
from pwwd.pipeline.raw_audio import size_of
from pwwd.sinks.command import CommandSink
from pwwd.sinks.journal import Journal
from pwwd.sources.microphone import PATIENCE_SECONDS, Microphone

# Only "listen" runs commands. "soak" counts every detection as false; "monitor" keeps no journal.
type Purpose = Literal["listen", "soak", "monitor"]

# A noise gate gives zeros between any two sentences, and that must not fill the log.
REPEAT_FAULT_SECONDS = 600


class Listener:
    """For the loop's thread alone. `Controls` acts on it from outside."""

    def __init__(
        self, settings: Settings, microphone: Microphone, purpose: Purpose, stop: Callable[[], None]
    ) -> None:
        self.purpose = purpose
        self.stop = stop
        self.microphone = microphone
        self.pipeline = Pipeline(
            settings, requests=purpose == "listen", sentences=purpose != "soak"
        )
        # A monitor's user is trying things out, perhaps beside the service.
        self.journal = None if purpose == "monitor" else Journal(settings, soak=purpose == "soak")
        self.commands = None
        if self.journal and purpose == "listen":
            self.commands = CommandSink(self.journal.command_ended, live=True)
        self.pause = Pause()
        self.seconds_dead = 0.0
        self.detections = 0
        self.last_detection: tuple[str, float] | None = None  # The phrase and the Unix time.
        self._gaps = 0
        self._faults_seen: dict[str, float] = {}

    def __enter__(self) -> Listener:
        return self

    def __exit__(self, *details: object) -> None:
        self.microphone.close()
        self.deliver(self.pipeline.interrupt())
        if self.commands:
            self.commands.close()
        if self.journal:
            self.journal.__exit__(*details)

    @property
    def seconds_heard(self) -> float:
        return self.pipeline.time

    @property
    def echo(self) -> str:
        return self.microphone.describe_echo(self.pipeline.echo_removed_db)

    def hear(self, longest_block: float = math.inf) -> list[Event]:
        """The next block's events. While paused or without a microphone, it waits a little."""
        microphone, pipeline = self.microphone, self.pipeline
        if self.pause.active:
            microphone.close()
            time.sleep(PATIENCE_SECONDS)
            return pipeline.interrupt()
        block = microphone.read(min(pipeline.slack, longest_block))
        events = pipeline.interrupt() if self._gaps != microphone.gaps else []
        self._gaps = microphone.gaps
        if block:
            frames, rate = block.frames, block.device.rate
            if block.new_output:
                pipeline.change_output(len(frames) / rate)
            events += pipeline.process(frames, rate, microphone.channel, block.reference)
            self._warn_of_fault()
        return events

    def deliver(self, events: list[Event], *, held: bool = False) -> None:
        """While commands are `held` off, a soak keeps its own count or a review plays old clips."""
        for event in events:
            match event:
                case Audio(dead=True):
                    self.seconds_dead += len(event.pcm) / size_of(1)
                case Wake():
                    self.detections += 1
                    self.last_detection = event.detection.phrase, time.time()
            if not (held and isinstance(event, Audio | Wake)):
                for sink in (self.journal, self.commands):
                    if sink:
                        sink.handle(event)

    def change(self, settings: Settings, detector: Detector, microphone: Microphone | None) -> None:
        """Takes new settings between two blocks. `microphone` is given if it must be replaced."""
        self.pipeline.change(settings, detector.phrases)
        if microphone:
            self.microphone.close()
            self.microphone = microphone
            self.deliver(self.pipeline.interrupt())
        self.microphone.channel = settings.channel
        if self.journal:
            self.journal.change(settings)

    def _warn_of_fault(self) -> None:
        if fault := self.pipeline.health.fault:
            if self.seconds_heard - self._faults_seen.get(fault, -math.inf) > REPEAT_FAULT_SECONDS:
                logger.warning(fault)
            self._faults_seen[fault] = self.seconds_heard
