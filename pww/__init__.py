"""Hears any typed phrase in a stream of audio. Start with `Detector`."""

import importlib
from typing import TYPE_CHECKING, Any

from pww.errors import AudioError, ModelError, PhraseError, PwwError

if TYPE_CHECKING:
    from pww.detect.detector import Detection, Detector, Observation
    from pww.detect.sentences import SentenceDetector
    from pww.detect.spotter import KeywordSpotter, Spot
    from pww.detect.utterance import Understanding
    from pww.text.phrase import Phrase

__all__ = [
    "AudioError",
    "Detection",
    "Detector",
    "KeywordSpotter",
    "ModelError",
    "Observation",
    "Phrase",
    "PhraseError",
    "PwwError",
    "SentenceDetector",
    "Spot",
    "Understanding",
]

_HOMES = {
    "Detection": "detect.detector",
    "Detector": "detect.detector",
    "KeywordSpotter": "detect.spotter",
    "Observation": "detect.detector",
    "Phrase": "text.phrase",
    "SentenceDetector": "detect.sentences",
    "Spot": "detect.spotter",
    "Understanding": "detect.utterance",
}


def __getattr__(name: str) -> Any:
    """Imported on first use, so that commands such as `pwwd status` never load NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'pww' has no attribute {name!r}")
    return getattr(importlib.import_module(f"pww.{_HOMES[name]}"), name)
