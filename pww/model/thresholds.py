"""From a sensitivity to the score that a phrase must reach, predicted from its phones."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from pww.engine.stream import (
    EVIDENCE_RATIO,
    LENIENT_EVIDENCE_RATIO,
    Search,
)
from pww.model.features import features_of
from pww.model.weights import Model, load_model
from pww.text import everyday
from pww.text.context import ends_in_number
from pww.text.languages import ENGLISH, load_language
from pww.text.phrase import Phrase
from pww.text.rivals import rival_sounds

# The engine's scores stop a little below this.
LOWEST_SCORE = -120.0
# False accepts per hour of non-stop speech, at sensitivities 1 and 0.5.
LOOSE_RATE, DEFAULT_RATE = 5.0, 0.2
# Sensitivity 0 is this share of the way from a perfect score to the default threshold.
STRICTEST_SHARE = 0.4
LEAST_STEP = 1.0
# A brisk "computer" has under 3. The search's penalty for fast speech does the rest.
LEAST_FRAMES_PER_PHONE = 2
# A phrase that people say this often an hour anyway fires only when it is said clearly.
EVERYDAY_RATE = 2
# English phones fit another language this much worse, so more is left to the text judge.
FOREIGN_SLACK = 6


class TextThreshold(NamedTuple):
    """What a phrase's phones and text must score together, at the default sensitivity."""

    usual: float  # for a text that the judge expects as much as most of its length
    weight: float  # on the bits by which it is more surprising than that
    limits: tuple[float, float]
    share: float = 1

    def at(self, surprisal: float) -> float:
        loosest, strictest = self.limits
        wanted = self.usual - self.weight * surprisal
        return self.share * _in_range(min(max(wanted, loosest), strictest))


@dataclass(frozen=True)
class Thresholds:
    """One phrase's, for one mode."""

    # What each pronunciation's score is lowered by, so that one threshold suits them all.
    # Otherwise the one most like everyday speech would set the threshold for the rest.
    penalties: tuple[float, ...]
    propose: float
    in_doubt: float | None  # what its phones must score, if its text is judged too
    text: TextThreshold
    loose: float
    default: float
    # What the two would have to be to meet their rates, however much that missed.
    wanted_loose: float
    wanted_default: float
    said_per_hour: float
    is_risky: bool  # no threshold makes the phrase both safe and easy to say

    def at(self, sensitivity: float) -> float:
        return self.default + (0.5 - sensitivity) * self._slope(sensitivity > 0.5)

    def scale(self, surprisal: float) -> float:
        """What to multiply a score with its text's by, so that the thresholds here hold for it.

        They could not wait for the text's surprisal: the judge takes long to load.
        """
        return self.default / self.text.at(surprisal)

    def sensitivity_at(self, score: float) -> float:
        return 0.5 - (score - self.default) / self._slope(score < self.default)

    def false_accepts_per_hour(self, sensitivity: float) -> float:
        """An estimate, for non-stop speech."""
        step = max(self.wanted_default - self.wanted_loose, LEAST_STEP)
        steps = (self.wanted_default - self.at(sensitivity)) / step
        return (
            float(DEFAULT_RATE * (LOOSE_RATE / DEFAULT_RATE) ** min(steps, 2)) + self.said_per_hour
        )

    def _slope(self, looser: bool) -> float:
        return 2 * (self.default - self.loose if looser else -self.default * (1 - STRICTEST_SHARE))


def thresholds_of(phrase: Phrase, verify: bool, model: Model | None = None) -> Thresholds:
    calibration = (model or load_model()).calibration
    phone_fits = calibration.verified if verify else calibration.engine
    text = calibration.text if verify and not phrase.phones else None
    loose_fit, default_fit = text.fits if text else phone_fits
    variants = features_of(phrase.text, phrase.pronunciations, calibration.statistics)
    own = [phone_fits[1].allowed(features) for features in variants]
    penalties = tuple(min(each - min(own), -LOWEST_SCORE) for each in own)
    likeliest, rarest = variants[0], variants[penalties.index(0)]

    slack = FOREIGN_SLACK if text and phrase.language != ENGLISH else 0
    said_per_hour = _said_per_hour(phrase)
    is_everyday = said_per_hour >= EVERYDAY_RATE
    strictest = default_fit.limits(likeliest)[1] - penalties[0]
    limits = (strictest, strictest) if is_everyday else default_fit.limits(rarest)
    by_surprisal = TextThreshold(
        default_fit.wanted(rarest), text.surprisal_weight if text else 0, limits
    )
    default = by_surprisal.at(0)
    loose = min(_in_range(loose_fit.allowed(rarest)), default - LEAST_STEP)
    return Thresholds(
        penalties=penalties,
        propose=_in_range(calibration.propose.allowed(rarest) - slack) if verify else loose,
        in_doubt=text.in_doubt.allowed(rarest) - slack if text else None,
        text=by_surprisal._replace(share=load_language(phrase.language).threshold_share),
        loose=loose,
        default=default,
        wanted_loose=loose_fit.wanted(likeliest) - penalties[0],
        wanted_default=default_fit.wanted(likeliest) - penalties[0],
        said_per_hour=said_per_hour,
        is_risky=is_everyday or default_fit.wanted(likeliest) > default_fit.allowed(likeliest),
    )


def threshold(phrase: Phrase, verify: bool, model: Model | None = None) -> float:
    """A detection scores this or more."""
    return thresholds_of(phrase, verify, model).at(phrase.sensitivity)


def search_for(phrase: Phrase, verify: bool, model: Model) -> Search:
    """What the engine needs to listen for `phrase`, with or without the verifier after it."""
    found = thresholds_of(phrase, verify, model)
    return Search(
        phrase.pronunciations,
        found.propose,
        found.at(phrase.sensitivity),
        phrase.refractory,
        LEAST_FRAMES_PER_PHONE,
        evidence_ratio=LENIENT_EVIDENCE_RATIO if verify else EVIDENCE_RATIO,
        penalties=found.penalties,
        rivals=() if verify else rival_sounds(phrase),
        awaits_pause=verify and ends_in_number(phrase),
    )


def cautions(phrases: Iterable[Phrase], verify: bool, model: Model | None = None) -> list[str]:
    """A sentence for each phrase that is likely to be misread, or to fire by mistake."""
    lines = []
    for phrase in phrases:
        if phrase.warning:
            lines.append(phrase.warning)
        if thresholds_of(phrase, verify, model).is_risky:
            lines.append(
                f"{phrase.text!r} is short or sounds like everyday speech, so it gets a strict "
                "threshold, and may still fire by mistake: add a word, or see `pwwd check`"
            )
    return lines


def _in_range(score: float) -> float:
    return min(max(score, LOWEST_SCORE + LEAST_STEP), -LEAST_STEP)


def _said_per_hour(phrase: Phrase) -> float:
    """With other phones than the spelling's, the text is only a name."""
    rate = everyday.said_per_hour(phrase.text) if phrase.language == ENGLISH else 0
    return rate if rate < DEFAULT_RATE / 1000 or phrase.spellings else 0
