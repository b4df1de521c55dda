"""What all connections share: the settings, the journal and the control socket."""

import json
import threading
import time
from collections.abc import Sequence
from typing import Any

from loguru import logger

from pww import Detection
from pww.errors import PwwError
from pww.text.phrase import Phrase
from pwwd.config import Flags, Settings
from pwwd.control.server import ControlServer
from pwwd.platform import paths
from pwwd.sinks.journal import JournalError, Limits, Recorder
from pwwd.sources.wyoming.catalogue import Catalogue

MOST_UNKNOWN_NAMES = 1000
# `pwwd soak` keeps renewing its request, so that a later hold by `review` is not taken for one.
SOAK_LEASE_SECONDS = 2


class Service:
    def __init__(self, flags: Flags) -> None:
        self.uri = ""
        self.clients: list[str] = []
        self._flags = flags
        self._lock = threading.Lock()
        self._unknown_names: set[str] = set()
        self._soak_until = 0.0
        self._detections = 0
        self._adopt(flags.load())
        self.recorder = Recorder(paths.state_folder(), Limits.of(self.settings))
        handlers = {
            "status": self._status,
            "reload": self.reload,
            "soak": self._renew_soak,
            "end-soak": self._end_soak,
        }
        self.control = ControlServer("serve", flags.config_path, handlers)

    @property
    def settings(self) -> Settings:
        return self.catalogue.settings

    @property
    def soaking(self) -> bool:
        return self.control.held and time.monotonic() < self._soak_until

    def reload(self) -> None:
        """Connections take up the change with their next audio. A fault changes nothing."""
        with self._lock:
            before = self.settings.serve
            try:
                self._adopt(self._flags.load())
            except (PwwError, OSError) as error:
                logger.error("Keeping the old settings: {}", error)
                raise
            self.recorder.set_limits(Limits.of(self.settings))
            self._unknown_names.clear()
            logger.info("Reloaded: serving {}", self.catalogue.summary)
            if (before.uri, before.zeroconf) != (
                self.settings.serve.uri,
                self.settings.serve.zeroconf,
            ):
                logger.warning("A change of uri or zeroconf takes effect at the next start")

    def find(self, name: str, client: str) -> Sequence[Phrase]:
        """Home Assistant asks again with each wake-up, so an unknown name is logged only once."""
        found, shown = self.catalogue.find(name), name[:80]
        if not found and shown not in self._unknown_names:
            if len(self._unknown_names) >= MOST_UNKNOWN_NAMES:
                self._unknown_names.clear()
            self._unknown_names.add(shown)
            logger.warning(
                "{} asked for the unknown wake word {!r}: add it to a phrase's aliases, "
                "or ask for one of {}",
                client,
                shown,
                self.catalogue.summary,
            )
        return found

    def announce(self, detection: Detection, client: str, *, sent: bool) -> None:
        self._detections += 1
        held = "" if sent else "; not sent, since a soak or review is running"
        logger.info(
            "{} heard {!r} (score {:.2f}){}", client, detection.phrase, detection.score, held
        )
        self.control.publish(json.loads(detection.to_json()) | {"client": client})

    def _adopt(self, settings: Settings) -> None:
        """Checks every phrase, and loads the weights so that no client waits for them."""
        detector = settings.detector()
        for warning in detector.warnings:
            logger.warning("{}", warning)
        detector.warm_up()
        self.catalogue = Catalogue(settings)

    def _renew_soak(self) -> None:
        self._soak_until = time.monotonic() + SOAK_LEASE_SECONDS

    def _end_soak(self) -> None:
        self._soak_until = 0.0
        self.recorder.flush()
        if self.recorder.fault:
            raise JournalError(self.recorder.fault)

    def _status(self) -> dict[str, Any]:
        held = "counted as false by a soak" if self.soaking else "held back"
        return {
            "state": "serving",
            "uri": self.uri,
            "phrases": [phrase.text for phrase in self.catalogue.phrases],
            "clients": sorted(self.clients),
            "detections": self._detections,
            "wake_ups": held if self.control.held else "sent",
            "journal_fault": self.recorder.fault,
        }
