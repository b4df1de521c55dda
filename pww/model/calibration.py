"""What `pww fit` measured of a model, and keeps in its file."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pww.errors import ModelError
from pww.model.features import Features
from pww.model.scoring import Scoring
from pww.model.sounds import PhoneStatistics
from pww.phones import CLASSES


def verified_score[Scored: (float, NDArray[np.float64])](
    engine: Scored, verifier: Scored, engine_share: float
) -> Scored:
    return engine_share * engine + (1 - engine_share) * verifier


@dataclass(frozen=True)
class Fit:
    """Predicts a threshold from a phrase's features, within what real utterances allow."""

    weights: tuple[float, ...]
    # Each is (a, b), for a + b x phones. Looser than the first gains nothing and lets part of a
    # phrase through; stricter than the second misses too much of what is said.
    loosest: tuple[float, ...] = (-8, -4)
    strictest: tuple[float, ...] = (-3, -1.5)

    def __post_init__(self) -> None:
        sizes = len(self.weights), len(self.loosest), len(self.strictest)
        if sizes != (len(Features._fields), 2, 2):
            raise ValueError("a threshold fit has the wrong size")
        if not all(abs(x) < 1e4 for x in (*self.weights, *self.loosest, *self.strictest)):
            raise ValueError("a threshold fit is out of range")

    def wanted(self, features: Features) -> float:
        """What would meet the rate of false accepts, however much it missed."""
        return sum(weight * value for weight, value in zip(self.weights, features, strict=True))

    def limits(self, features: Features) -> tuple[float, float]:
        """The loosest and the strictest."""
        low, high = (a + b * features.phones for a, b in (self.loosest, self.strictest))
        return low, max(low, high)

    def allowed(self, features: Features) -> float:
        low, high = self.limits(features)
        return min(max(self.wanted(features), low), high)


class TextScore(NamedTuple):
    """What the text judge makes of one text, in bits."""

    log_prob: float
    regret: float  # the same, less that of the likeliest token at each step


@dataclass(frozen=True)
class TextCalibration:
    """How the text judge's scores join the phones', and the thresholds of the sum."""

    judge_id: str
    weights: tuple[float, ...]  # on the fields of a `TextScore`
    # How far a threshold falls for each bit by which the judge finds the text more surprising than
    # most of its length. A text that it expects scores better, whether or not it was said.
    surprisal_weight: float
    in_doubt: Fit  # a candidate with a lower score for its phones is not worth the judge's time
    fits: tuple[Fit, ...]  # for sensitivities 1 and 0.5

    def bits(self, score: TextScore) -> float:
        return sum(weight * value for weight, value in zip(self.weights, score, strict=True))


class Network(Protocol):
    @property
    def id(self) -> str: ...


def _by_length(offset: float) -> Fit:
    return Fit((offset, -4.4, 0, 0, 0, 0))


def _no_statistics() -> PhoneStatistics:
    return PhoneStatistics.of(np.full((CLASSES, CLASSES), 1 / CLASSES), np.eye(CLASSES))


@dataclass(frozen=True)
class Calibration:
    """The defaults are rough, for a model that has not been fitted yet.

    `engine` and `verified` each hold the fits for sensitivities 1 and 0.5.
    """

    propose: Fit = field(default_factory=lambda: _by_length(-4))
    engine: tuple[Fit, ...] = (_by_length(5), _by_length(13))
    verified: tuple[Fit, ...] = (_by_length(5), _by_length(13))
    statistics: PhoneStatistics = field(default_factory=_no_statistics)
    verifier_scoring: Scoring = field(
        default_factory=lambda: Scoring(spike_weight=0.1, evidence_margin=5)
    )
    engine_share: float = 0.3
    # A file that was fitted before there was a text judge has neither of these.
    verifier_id: str | None = None
    text: TextCalibration | None = None

    def require_fitted_with(self, verifier_id: str, judge: Network) -> None:
        """Thresholds mean nothing for the scores of any other network."""
        other_verifier = self.verifier_id and self.verifier_id != verifier_id
        if other_verifier or (self.text and self.text.judge_id != judge.id):
            network = "verifier" if other_verifier else "text judge"
            raise ModelError(
                f"the model was fitted with another {network}: "
                "reinstall pwwd, run `pww fit` again, or use --no-verify"
            )

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self) | {"verifier_scoring": self.verifier_scoring.to_json()}
        return {name: value for name, value in fields.items() if value is not None}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Calibration:
        def fit(values: dict[str, Any]) -> Fit:
            return Fit(**{name: tuple(numbers) for name, numbers in dict(values).items()})

        (engine_loose, engine), (verified_loose, verified) = stored["engine"], stored["verified"]
        if not 0 <= stored["engine_share"] <= 1:
            raise ValueError("engine_share must be from 0 to 1")
        if text := stored.get("text"):
            loose, default = map(fit, text["fits"])
            weights = TextScore(*map(float, text["weights"]))
            text = TextCalibration(
                text["judge_id"],
                tuple(weights),
                float(text["surprisal_weight"]),
                fit(text["in_doubt"]),
                (loose, default),
            )
        return cls(
            fit(stored["propose"]),
            (fit(engine_loose), fit(engine)),
            (fit(verified_loose), fit(verified)),
            PhoneStatistics(**stored["statistics"]),
            Scoring.from_json(stored["verifier_scoring"]),
            stored["engine_share"],
            stored.get("verifier_id"),
            text,
        )
