"""The live loop."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from pww import Detection, Detector
from pww.audio import SAMPLE_RATE
from pwwd.config import Flags, Settings
from pwwd.daemon.bookkeeping import Bookkeeper
from pwwd.daemon.controls import Controls
from pwwd.daemon.pace import Pace
from pwwd.daemon.start import Purpose
from pwwd.platform.notify import is_service
from pwwd.platform.signals import Signals
from pwwd.sinks.command.dispatcher import Dispatcher
from pwwd.sinks.command.request_files import delete_leftovers
from pwwd.sources.capture import Source
from pwwd.sources.health import Health
from pwwd.sources.microphone import NOTHING, Microphone, Samples, require_open

PAUSED_TURN_SECONDS = 0.2
CATCH_UP_SECONDS = 4


class Listener:
    """Everything here belongs to the loop's thread. Other threads go through `Controls`."""

    def __init__(
        self,
        flags: Flags,
        settings: Settings,
        source: Source,
        signals: Signals,
        purpose: Purpose,
        announce: Callable[[Detection], None],
    ) -> None:
        self.settings = settings
        self.purpose = purpose
        self.microphone = Microphone(source)
        self.detector = settings.detector()
        self.health = Health()
        self.journal = Bookkeeper(settings, purpose)
        self.dispatcher = Dispatcher(self.journal.note_outcome)
        self.controls = Controls(self, flags, signals)
        self.samples_heard = 0
        self.detections = 0
        self.last_detection: tuple[str, float] | None = None  # The phrase and the Unix time.
        self._signals = signals
        self._announce = announce
        self._pace = Pace()
        self._gaps = 0

    def run(self, on_turn: Callable[[Listener], None] | None) -> None:
        with self._opened():
            while not self._signals.stopping:
                self.controls.attend()
                if len(block := self._next_block()):
                    self.hear(block)
                if on_turn:
                    on_turn(self)

    def hear(self, block: Samples) -> None:
        """audio -> detector -> journal, command and output"""
        held = self.controls.server.held
        self.samples_heard += len(block)
        self.dispatcher.hear(block.tobytes())
        detections = [self._on_own_clock(found) for found in self.detector.process(block)]
        if not held:  # A soak keeps its own count, and a review plays old clips.
            self.journal.heard(block, self.detector, detections)
        for detection in detections:
            if self.purpose == "listen" and not held:
                since = self.seconds_heard - detection.time
                self.dispatcher.act(detection, self.settings, since, live=True)
            self._report(detection)
        self.health.hear(block)
        self._pace.hear(block)

    def stop(self) -> None:
        self._signals.stop()

    @property
    def seconds_heard(self) -> float:
        return self.samples_heard / SAMPLE_RATE

    @contextmanager
    def _opened(self) -> Iterator[None]:
        with ExitStack() as resources:
            resources.callback(lambda: self.microphone.source.close())  # A reload may replace it.
            resources.enter_context(self.journal)
            delete_leftovers()
            if not is_service() and not self.controls.pause.active:
                require_open(self.microphone.source, lambda: self._signals.stopping)
            resources.enter_context(self.controls)
            # Beside the loop, so that listening starts without waiting for it.
            threading.Thread(target=self.detector.warm_up).start()
            yield

    def _next_block(self) -> Samples:
        """Empty, after a short wait, while paused or without a microphone."""
        if self.controls.pause.active:
            self._start_afresh()
            time.sleep(PAUSED_TURN_SECONDS)
            return NOTHING
        watched = self.purpose == "monitor" or self.controls.server.followed("monitor")
        self.microphone.source.set_alert(self._pace.alert or watched)
        block = self.microphone.read()
        if self._gaps != self.microphone.source.gaps:
            self._start_afresh()
        return block

    def _report(self, detection: Detection) -> None:
        self._announce(detection)
        self.controls.announce(json.loads(detection.to_json()))
        self.detections += 1
        self.last_detection = detection.phrase, time.time()

    def _on_own_clock(self, detection: Detection) -> Detection:
        """The detector's time starts again after a gap. Users see all the audio heard."""
        earlier = self.seconds_heard - self.detector.time
        return replace(detection, time=round(earlier + detection.time, 3))

    def _start_afresh(self) -> None:
        """Sounds on either side of a gap must not join up into a phrase."""
        self._gaps = self.microphone.source.gaps
        if self.detector.time:
            self.detector.reset()
            self.dispatcher.interrupt()
            self.journal.interrupt()

    def change(self, settings: Settings, detector: Detector, source: Source | None) -> None:
        """Take new settings between two blocks. `source` is given if the device differs."""
        old = self.settings
        if settings.verify == old.verify and settings.energy_gate == old.energy_gate:
            self.detector.set_phrases(detector.phrases)
        else:
            # So that it catches a phrase that is half said. What it finds here is old news.
            detector.process(self.dispatcher.history.last(CATCH_UP_SECONDS))
            self.detector = detector
        if source:
            self.microphone.source.close()
            self.microphone = Microphone(source)
            self._start_afresh()
        self.microphone.source.channel = settings.channel
        self.journal.change(settings)
        self.settings = settings
