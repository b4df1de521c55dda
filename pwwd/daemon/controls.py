"""What reaches the loop from outside: requests on the control socket, SIGHUP and systemd."""

import json
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from loguru import logger

from pww.errors import PwwError
from pwwd.config import Flags, Settings
from pwwd.control.pause import Pause
from pwwd.control.server import ControlServer
from pwwd.daemon import status
from pwwd.daemon.live import Listener
from pwwd.errors import ConfigError, MicrophoneError
from pwwd.pipeline.events import Event, Wake
from pwwd.pipeline.sentence import sentence_warnings
from pwwd.platform import clock
from pwwd.platform.signals import Signals
from pwwd.platform.systemd import Notifier
from pwwd.sinks.output import line_for
from pwwd.sources.microphone import STALE_SECONDS, Microphone


class Controls:
    """`on_restored` is called when the runtime folder has been deleted and made again."""

    def __init__(
        self,
        listener: Listener,
        flags: Flags,
        signals: Signals,
        on_restored: Callable[[], None] | None,
    ) -> None:
        self.server: ControlServer = ControlServer(
            "listen",
            flags.config_path,
            {
                "status": lambda: self._in_loop(
                    lambda: status.summary(listener, held=self.server.held)
                ),
                "pause": lambda: self._in_loop(self._obey_pause),
                "reload": self._reload,
            },
            on_restored,
        )
        self._listener = listener
        self._flags = flags
        self._signals = signals
        self._notifier = Notifier()
        self._errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._last_attended = clock.now()
        self._reloading = threading.Lock()
        self._condition = status.Condition(self._notifier)
        self._observer = status.Observer(lambda seen: self.server.publish(seen, "monitor"))

    def __enter__(self) -> Controls:
        self.server.__enter__()
        self._obey_pause()
        pipeline = self._listener.pipeline
        for warning in pipeline.detector.warnings + sentence_warnings(pipeline.settings):
            logger.warning(warning)
        return self

    def __exit__(self, *details: object) -> None:
        self._notifier.stopping()
        self.server.__exit__(*details)

    def attend(self) -> None:
        """Called by the loop, between blocks."""
        before, self._last_attended = self._last_attended, clock.now()
        if self._last_attended - before > STALE_SECONDS:
            self._obey_pause()  # It may have been asked for while this process was stopped.
        while not self._errands.empty():
            self._errands.get()()
        if self._signals.reload_wanted and not self._reloading.locked():
            self._signals.reload_wanted = False
            threading.Thread(target=self._reload_quietly, name="reload", daemon=True).start()
        if self.server.followed("monitor"):
            self._observer.look(self._listener)
        self._condition.tell(self._listener)
        self._notifier.alive()

    def publish(self, event: Event) -> None:
        """To `pwwd events` and `pwwd monitor`."""
        if isinstance(event, Wake) and self.server.held:
            logger.info("commands are off while `pwwd soak` or `pwwd review` runs")
        if line := line_for(event, as_json=True):
            self.server.publish(heard := json.loads(line))
            self.server.publish({"heard": heard}, "monitor")
        elif isinstance(event, Wake):  # A monitor shows the phrase before its sentence.
            self.server.publish({"heard": json.loads(event.detection.to_json())}, "monitor")

    def _in_loop[Result](self, errand: Callable[[], Result]) -> Result:
        """From another thread: have the loop do this, and wait for it."""
        answer: queue.SimpleQueue[Result] = queue.SimpleQueue()
        self._errands.put(lambda: answer.put(errand()))
        self._listener.microphone.hurry()
        return answer.get()

    def _obey_pause(self) -> None:
        self._listener.pause = Pause()
        if self._listener.pause.active:
            self._listener.microphone.close()

    def _reload_quietly(self) -> None:
        with suppress(ConfigError):
            self._reload()

    def _reload(self) -> None:
        """All that is slow or can fail happens here, while the loop listens on."""
        with self._reloading:
            try:
                settings = self._flags.load()
                detector = settings.detector()
                detector.warm_up()
                warnings = detector.warnings + sentence_warnings(settings)
                microphone = self._new_microphone(settings)
            except (PwwError, OSError) as error:
                logger.error("{}; the old settings stay", error)
                raise ConfigError(f"{error}; the old settings stay") from None

            def change() -> None:
                self._listener.change(settings, detector, microphone)
                self._obey_pause()

            self._in_loop(change)
        logger.info("reloaded: {}", status.phrase_list(settings))
        for warning in warnings:
            logger.warning(warning)

    def _new_microphone(self, settings: Settings) -> Microphone | None:
        current, new = self._listener.microphone, Microphone(settings)
        if (new.wanted, new.with_reference) == (current.wanted, current.with_reference):
            if problem := current.channel_problem(new.channel):
                raise MicrophoneError(problem)
            return None
        # With nothing open, or the same device, there is nothing to lose by waiting for it.
        if current.device and new.wanted != current.wanted:
            new.require_open()
        return new
