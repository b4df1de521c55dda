"""What reaches the loop from outside: requests on the control socket, SIGHUP and systemd."""

import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from loguru import logger

from pww.errors import PwwError
from pwwd.config import Flags
from pwwd.control.pause import Pause
from pwwd.control.server import ControlServer
from pwwd.daemon import status
from pwwd.errors import ConfigError, MicrophoneError
from pwwd.platform import clock
from pwwd.platform.notify import Notifier
from pwwd.platform.signals import Signals
from pwwd.sources.capture import STALE_SECONDS, Source
from pwwd.sources.microphone import channel_problem, require_open

if TYPE_CHECKING:
    from pwwd.daemon.live import Listener

Result = TypeVar("Result")


class Controls:
    def __init__(self, listener: Listener, flags: Flags, signals: Signals) -> None:
        self.pause = Pause()
        self.server = ControlServer(
            "listen",
            flags.config_path,
            {
                "status": lambda: self._in_loop(lambda: status.summary(listener)),
                "pause": lambda: self._in_loop(self._obey_pause),
                "reload": self._reload,
            },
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
        for warning in self._listener.detector.warnings:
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

    def announce(self, detection: Mapping[str, Any]) -> None:
        if self.server.held:
            logger.info("commands are off while `pwwd soak` or `pwwd review` runs")
        self.server.publish(detection)
        self.server.publish({"heard": detection}, "monitor")

    def _in_loop(self, errand: Callable[[], Result]) -> Result:
        """From another thread: have the loop do this, and wait for it."""
        answer: queue.SimpleQueue[Result] = queue.SimpleQueue()
        self._errands.put(lambda: answer.put(errand()))
        return answer.get()

    def _obey_pause(self) -> None:
        self.pause = Pause()
        if self.pause.active:
            self._listener.microphone.source.close()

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
                source = self._new_source(settings.device, settings.channel)
            except (PwwError, OSError) as error:
                logger.error("{}; the old settings stay", error)
                raise ConfigError(f"{error}; the old settings stay") from None
            warnings = detector.warnings

            def change() -> None:
                self._listener.change(settings, detector, source)
                self._obey_pause()

            self._in_loop(change)
        logger.info("reloaded: {}", status.phrase_list(settings))
        for warning in warnings:
            logger.warning(warning)

    def _new_source(self, wanted: str | None, channel: int | None) -> Source | None:
        current = self._listener.microphone.source
        if wanted == current.wanted:
            if (device := current.device) and (problem := channel_problem(device, channel)):
                raise MicrophoneError(problem)
            return None
        source = Source(wanted, channel)
        if current.device:  # With nothing open there is nothing to lose by waiting for it.
            require_open(source)
        return source
