"""What a listener says about itself: in the log, to systemd, and to `status` and `monitor`."""

import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from loguru import logger

from pwwd.config import Settings
from pwwd.platform import clock
from pwwd.platform.notify import Notifier
from pwwd.platform.sound.devices import Device

if TYPE_CHECKING:
    from pwwd.daemon.live import Listener

MOST_PHRASES_NAMED = 8
OBSERVE_SECONDS = 0.1
# A service is ready when it hears, or has said why not; but its start must not wait on a device.
READY_WITHIN_SECONDS = 2


class Condition:
    """Says each change between listening, waiting and paused, once."""

    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier
        self._told: object = None
        self._ready_by = clock.now() + READY_WITHIN_SECONDS

    def tell(self, listener: Listener) -> None:
        source, pause = listener.microphone.source, listener.controls.pause
        facts = pause if pause.active else source.problem or source.device
        if facts != self._told and (facts or isinstance(self._told, Device)):
            self._told = facts
            line = describe(listener)
            logger.log("WARNING" if state(listener) == "waiting" else "INFO", line)
            self._notifier.status(line)
        if self._ready_by and (facts or clock.now() > self._ready_by):
            self._ready_by = 0
            self._notifier.ready()


def state(listener: Listener) -> str:
    source = listener.microphone.source
    if listener.controls.pause.active:
        return "paused"
    return "listening" if source.device and not source.problem else "waiting"


def describe(listener: Listener) -> str:
    source = listener.microphone.source
    if listener.controls.pause.active:
        return f"{listener.controls.pause}; the microphone is closed"
    if source.problem or not source.device:
        return (
            f"not hearing anything: {source.problem or 'the microphone was lost; opening it again'}"
        )
    return f"listening for {phrase_list(listener.settings)} on {source.device.label}"


def phrase_list(settings: Settings) -> str:
    names = [f'"{phrase.phrase}"' for phrase in settings.phrases]
    more = len(names) - MOST_PHRASES_NAMED
    return ", ".join(names[:MOST_PHRASES_NAMED]) + (f" and {more} more" if more > 0 else "")


def summary(listener: Listener) -> dict[str, Any]:
    device, last = listener.microphone.source.device, listener.last_detection
    commands_on = listener.purpose == "listen" and not listener.controls.server.held
    return {
        "state": state(listener),
        "reason": None if state(listener) == "listening" else describe(listener),
        "warning": listener.health.fault if device else None,
        "journal_fault": listener.journal.fault,
        "device": device.label if device else None,
        "channel": listener.microphone.channel if device else None,
        "phrases": [phrase.phrase for phrase in listener.settings.phrases],
        "verify": listener.detector.verify,
        "model": listener.detector.model_id,
        "commands": "on" if commands_on else "off",
        "commands_running": listener.dispatcher.scheduler.running,
        "seconds_heard": round(listener.seconds_heard, 1),
        "detections": listener.detections,
        "last_detection": last and time.strftime("%F %T ", time.localtime(last[1])) + last[0],
    }


class Observer:
    """Passes on what a monitor shows, about ten times a second."""

    def __init__(self, show: Callable[[dict[str, Any]], None]) -> None:
        self._show = show
        self._last = -math.inf

    def look(self, listener: Listener) -> None:
        if clock.now() - self._last > OBSERVE_SECONDS:
            self._last = clock.now()
            self._show(_observation(listener))


def _observation(listener: Listener) -> dict[str, Any]:
    seen = listener.detector.observe()
    listening = state(listener) == "listening"
    return {
        "note": listener.health.fault if listening else describe(listener),
        "level_db": seen.level_db,
        "phones": seen.phones,
        "scores": {
            phrase: [score if math.isfinite(score) else None, threshold]
            for phrase, (score, threshold) in seen.scores.items()
        },
    }
