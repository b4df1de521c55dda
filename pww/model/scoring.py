"""How the spotter turns logits into a score. Scores are in bits, and 0 is a perfect match."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from pww.engine import ONE, ffi, lib
from pww.phones import BLANK, CLASS_OF, CLASSES, FAINT

# A phone, then those that accents and fast speech put in its place.
CONFUSABLE = {
    "AH": ("IH", "ER"),
    "IH": ("AH", "IY"),
    "ER": ("AH", "R"),
    "AO": ("AA", "OW"),
    "AA": ("AO", "AH"),
    "AE": ("AA", "EH"),
    "UH": ("UW", "AO"),
    "K": ("G",),
    "G": ("K",),
    "T": ("D",),
    "D": ("T",),
    "Z": ("S",),
}

# Within these, none of the engine's 16-bit sums can overflow.
RANGES = {
    "frame_weight": (0, 1.9),
    "mismatch_weight": (0, 1),
    "spike_weight": (0, 1.9),
    "insertion_weight": (0, 1.9),
    "pause_weight": (0, 1.9),
    "start_weight": (0, 1.9),
    "end_weight": (0, 1.9),
    "knee": (-30, 0),
    "knee_slope": (-0.9, 1),
    "least_phone_score": (-30, -1),
    "fast_speech_penalty": (0, 10),
    "mid_speech_penalty": (0, 20),
    "evidence_margin": (0, 20),
    "substitution_penalty": (0, 20),
    "short_phone_penalty": (0, 10),
    "long_phone_penalty": (0, 0.3),
    "least_phone_frames": (1, lib.PWW_LONGEST_PHONE),
    "hold_frames": (1, 10),
}

# Model files of version 2 have these keys for the fields.
STORED_KEYS = {
    "insertion_weight": "intruder_weight",
    "fast_speech_penalty": "haste_cost",
    "substitution_penalty": "substitution_price",
    "short_phone_penalty": "brevity_cost",
    "long_phone_penalty": "length_cost",
}


@dataclass(frozen=True)
class Scoring:
    """The fields that `pww_scoring` shares with this class are explained in pww_private.h."""

    frame_weight: float = 0.6
    mismatch_weight: float = 0
    spike_weight: float = 0.2
    insertion_weight: float = 0.4
    pause_weight: float = 0.3
    start_weight: float = 1.5
    end_weight: float = 0.9
    knee: float = -5
    knee_slope: float = 0.25
    least_phone_score: float = -10
    fast_speech_penalty: float = 1.5
    mid_speech_penalty: float = 6
    evidence_margin: float = 3
    substitution_penalty: float = 5
    short_phone_penalty: float = 1.5  # of a two-frame phone, halving with each further frame
    long_phone_penalty: float = 0.05  # of each frame by which a phone outlasts 240 ms
    least_phone_frames: int = 2
    hold_frames: int = 2

    def __post_init__(self) -> None:
        for field in fields(self):
            low, high = RANGES[field.name]
            if not low <= getattr(self, field.name) <= high:
                raise ValueError(f"{field.name} must be from {low} to {high}")

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Scoring:
        names = {key: name for name, key in STORED_KEYS.items()}
        given = {names.get(key, key): value for key, value in dict(stored).items()}
        # A file without this key has thresholds that were fitted without the penalty.
        return cls(**{"mid_speech_penalty": 0} | given)

    def to_json(self) -> dict[str, Any]:
        values = asdict(self)
        if not self.mid_speech_penalty:  # so that such a file keeps its bytes, and its id
            del values["mid_speech_penalty"]
        return {STORED_KEYS.get(name, name): value for name, value in values.items()}

    def native_fields(self) -> dict[str, Any]:
        """The initialiser of a `pww_scoring`."""
        frames = np.arange(1, lib.PWW_LONGEST_PHONE + 1)
        costs = self.short_phone_penalty * 0.5 ** (frames - 2) + self.long_phone_penalty * (
            frames - 12
        ).clip(0)
        durations = np.where(frames < self.least_phone_frames, lib.PWW_DEAD, np.rint(-costs * ONE))
        substitutes = [[own] * lib.PWW_SUBSTITUTES for own in range(CLASSES)]
        for phone, others in CONFUSABLE.items():
            substitutes[CLASS_OF[phone]][: len(others)] = [CLASS_OF[other] for other in others]
        for phone in FAINT:
            substitutes[CLASS_OF[phone]][-1] = BLANK
        worked_out = {
            "hold_frames": int(self.hold_frames),
            "duration_score": durations.astype(int).tolist(),
            "substitute": substitutes,
            "substitution_penalty": [[round(self.substitution_penalty * ONE)] * lib.PWW_SUBSTITUTES]
            * CLASSES,
        }
        return {
            name: worked_out[name] if name in worked_out else round(getattr(self, name) * ONE)
            for name, _ in ffi.typeof("pww_scoring").fields
        }
