"""What a listener says about itself: in the log, to systemd, and to `status` and `monitor`."""

import math
import time
from collections.abc import Callable
from typing import Any

from loguru import logger

from pwwd.config import Settings
from pwwd.daemon.live import Listener
from pwwd.platform import clock
from pwwd.platform.sound.devices import Device
from pwwd.platform.systemd import Notifier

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
        microphone, pause = listener.microphone, listener.pause
        facts = pause if pause.active else microphone.problem or microphone.device
        if facts != self._told and (facts or isinstance(self._told, Device)):
            self._told = facts
            line = describe(listener)
            logger.log("WARNING" if state(listener) == "waiting" else "INFO", line)
            self._notifier.status(line)
        if self._ready_by and (facts or clock.now() > self._ready_by):
            self._ready_by = 0
            self._notifier.ready()


def state(listener: Listener) -> str:
    microphone = listener.microphone
    if listener.pause.active:
        return "paused"
    return "listening" if microphone.device and not microphone.problem else "waiting"


def describe(listener: Listener) -> str:
    microphone = listener.microphone
    if listener.pause.active:
        return f"{listener.pause}; the microphone is closed"
    if microphone.problem or not microphone.device:
        problem = microphone.problem or "the microphone was lost; opening it again"
        return f"not hearing anything: {problem}"
    return f"listening for {phrase_list(listener.pipeline.settings)} on {microphone.device.label}"


def phrase_list(settings: Settings) -> str:
    names = [f'"{phrase.phrase}"' for phrase in settings.phrases]
    more = len(names) - MOST_PHRASES_NAMED
    return ", ".join(names[:MOST_PHRASES_NAMED]) + (f" and {more} more" if more > 0 else "")


def summary(listener: Listener, *, held: bool) -> dict[str, Any]:
    device, last = listener.microphone.device, listener.last_detection
    commands_on = listener.purpose == "listen" and not held
    return {
        "state": state(listener),
        "reason": None if state(listener) == "listening" else describe(listener),
        "warning": listener.pipeline.health.fault if device else None,
        "journal_fault": listener.journal.fault if listener.journal else None,
        "device": device.label if device else None,
        "channel": listener.pipeline.channel if device else None,
        "echo": listener.echo if device else None,
        "phrases": [phrase.phrase for phrase in listener.pipeline.settings.phrases],
        "verify": listener.pipeline.detector.verify,
        "model": listener.pipeline.detector.model_id,
        "commands": "on" if commands_on else "off",
        "commands_running": listener.commands.running if listener.commands else 0,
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
    seen = listener.pipeline.detector.observe()
    listening = state(listener) == "listening"
    return {
        "note": listener.pipeline.health.fault if listening else describe(listener),
        "echo": listener.echo if listening else None,
        "level_db": seen.level_db,
        "phones": seen.phones,
        "scores": {
            phrase: [score if math.isfinite(score) else None, threshold]
            for phrase, (score, threshold) in seen.scores.items()
        },
    }
