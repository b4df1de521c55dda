"""Models and phrases as the C structures that the engine reads."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.engine import FRAME, ffi, lib
from pww.model.scoring import ONE, Scoring
from pww.model.thresholds import thresholds_of
from pww.model.weights import TABLE_SIZES, Layer, Model
from pww.phones import BLANK, CLASS_OF, Pronunciation
from pww.text.phrase import Phrase

FRAMES_PER_SECOND = lib.PWW_SAMPLE_RATE // FRAME
ALIGNMENT = 64
# Paths are followed this far below the candidates, so that a monitor can show a near miss.
BEAM_MARGIN = 6
# The small network is less sure of what it rules out, so alone it must show more evidence.
VERIFIED_EVIDENCE_RATIO, ENGINE_EVIDENCE_RATIO = 7 / 16, 8 / 16


def kernels() -> dict[str, Any]:
    """Those that this processor can run, by name, slowest first."""
    found: dict[str, Any] = {}
    name = ffi.new("char **")
    while kernel := lib.pww_kernel_at(len(found), name):
        found[ffi.string(name[0]).decode()] = kernel
    return found


def to_fixed(score: float) -> int:
    """Rounded up, so that a score which passes in the engine also passes as a float."""
    return math.ceil(min(max(score * ONE, lib.PWW_DEAD + 1), 1))


def laid_out(name: str, layer: Layer) -> NDArray[np.int8]:
    """A layer's weights in the engine's order, with the padding that kernels may read."""
    weights = layer.weights.T if name == "mix_time" else layer.weights
    return np.concatenate([weights.ravel(), np.zeros(16, np.int8)])


class NativeModel:
    """Owns the memory that its `pww_model` points into."""

    def __init__(self, model: Model, scoring: Scoring, delay_frames: int) -> None:
        self._arrays: list[NDArray[np.uint8]] = []
        self._scoring = ffi.new("pww_scoring *", scoring.native_fields())
        self.pointer = ffi.new("pww_model *")
        tables = np.concatenate([model.tables[name] for name in TABLE_SIZES])
        self.pointer.tables = self._copy("pww_tables *", tables)
        self.pointer.scoring = self._scoring
        self.pointer.delay_frames = delay_frames
        self.pointer.block_count = model.block_count
        for name, block, layer in model.named_layers():
            target = getattr(self.pointer if block is None else self.pointer.blocks[block], name)
            target.outputs, target.inputs = layer.weights.shape
            target.shift = layer.shift
            target.weights = self._copy("int8_t *", laid_out(name, layer))
            target.bias = self._copy("int32_t *", layer.bias)
            target.multiplier = self._copy("uint8_t *", layer.multiplier)

    def _copy(self, pointer_type: str, values: NDArray[Any]) -> Any:
        room = np.zeros(values.nbytes + ALIGNMENT, np.uint8)
        aligned = room[-room.ctypes.data % ALIGNMENT :]
        aligned[: values.nbytes] = np.frombuffer(values.tobytes(), np.uint8)
        self._arrays.append(room)
        return ffi.cast(pointer_type, aligned.ctypes.data)


@lru_cache(8)
def native_model(model: Model, scoring: Scoring | None = None) -> NativeModel:
    """With a `scoring`, for searching logits from elsewhere, which have no delay."""
    return NativeModel(model, scoring or model.scoring, 0 if scoring else model.delay_frames)


@dataclass(frozen=True)
class Search:
    """What the engine needs to listen for one phrase: the caller's part of a `pww_phrase`."""

    pronunciations: tuple[Pronunciation, ...]
    propose: float
    threshold: float
    refractory: float = 0
    least_frames_per_phone: int = 3
    most_frames_per_phone: int = 20
    evidence_ratio: float = ENGINE_EVIDENCE_RATIO
    beam_margin: float = BEAM_MARGIN
    handicaps: tuple[float, ...] = ()  # one for each pronunciation, or none

    @classmethod
    def for_phrase(cls, phrase: Phrase, verify: bool, model: Model) -> Search:
        found = thresholds_of(phrase, verify, model)
        return cls(
            phrase.pronunciations,
            found.propose,
            found.at(phrase.sensitivity),
            phrase.refractory,
            evidence_ratio=VERIFIED_EVIDENCE_RATIO if verify else ENGINE_EVIDENCE_RATIO,
            handicaps=found.handicaps,
        )

    def steps(self) -> list[tuple[int, bool, int]]:
        """Each `pww_step`."""
        return [
            (CLASS_OF.get(phone, BLANK), index == len(pronunciation), round(handicap * ONE))
            for pronunciation, handicap in zip(
                self.pronunciations, self.handicaps or repeat(0), strict=False
            )
            for index, phone in enumerate(pronunciation, 1)
        ]

    def native_fields(self) -> dict[str, int]:
        return {
            "step_count": sum(map(len, self.pronunciations)),
            "beam": to_fixed(self.propose - self.beam_margin),
            "propose": to_fixed(self.propose),
            "threshold": to_fixed(self.threshold),
            "refractory_frames": round(self.refractory * FRAMES_PER_SECOND),
            "least_frames_per_phone": self.least_frames_per_phone,
            "most_frames_per_phone": self.most_frames_per_phone,
            "evidence_ratio": round(self.evidence_ratio * 16),
        }
