"""Chooses the spotter's weights, and the mix of the three networks, on the validation trials."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from pww.model.calibration import verified_score
from pww.model.scoring import RANGES, Scoring
from pww.model.thresholds import LOWEST_SCORE
from pww.model.weights import Model
from pww.tools.training.fitting.trials import Scores, Trials

# `frame_weight` stays, and so sets the scale. The costs of a phone's length stay too: validation
# phrases are picked for being slow, so fitting those would make the engine deaf to brisk speech.
STEPS = {
    "insertion_weight": 0.2,
    "spike_weight": 0.1,
    "mismatch_weight": 0.05,
    "start_weight": 0.3,
    "end_weight": 0.3,
    "substitution_penalty": 1.5,
    "knee_slope": 0.25,
}
ROUNDS, HARDEST = 3, 14
LEAST_GAIN = 0.0007
SHARES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5)
# On the log probability and on the regret.
TEXT_WEIGHTS = ((0.25, 0.25), (0.25, 0.5), (0.5, 0.5), (0.25, 0.75), (0.75, 0.25))


def softly_missed(trials: Trials, scores: list[Scores]) -> float:
    """Near misses count in part, which makes the measure smooth enough to climb."""
    margins = trials.margins(scores)
    width = np.median(np.abs(margins)) / 3 + 1e-6
    return float(np.mean(1 - np.tanh(margins / width)) / 2)


def fit_scoring(trials: Trials, model: Model, scoring: Scoring, verifier: bool) -> Scoring:
    for _ in tqdm(range(ROUNDS), "verifier's scoring" if verifier else "engine's scoring"):
        # Chosen afresh, or any change would seem a gain against the old scoring's impostors.
        hardest = trials.hardest(trials.score(model, scoring, verifier), HARDEST)
        best = softly_missed(hardest, hardest.score(model, scoring, verifier))
        for name, step in STEPS.items():
            for change in (step, -step):
                value = round(float(np.clip(getattr(scoring, name) + change, *RANGES[name])), 3)
                tried = replace(scoring, **{name: value})  # type: ignore[arg-type]
                loss = softly_missed(hardest, hardest.score(model, tried, verifier))
                if loss < best - LEAST_GAIN:
                    best, scoring = loss, tried
                    break
    return scoring


def mixed(engine: list[Scores], verifier: list[Scores], share: float) -> list[Scores]:
    pairs = zip(engine, verifier, strict=True)
    return [verified_score(first, second, share) for first, second in pairs]


def fit_share(trials: Trials, engine: list[Scores], verifier: list[Scores]) -> float:
    return min(SHARES, key=lambda share: softly_missed(trials, mixed(engine, verifier, share)))


def with_text(
    phones: list[Scores], texts: list[Scores], weights: tuple[float, ...]
) -> list[Scores]:
    return [
        np.where(own > LOWEST_SCORE / 2, (own + text @ weights).clip(LOWEST_SCORE, 0), LOWEST_SCORE)
        for own, text in zip(phones, texts, strict=True)
    ]


def fit_text_weights(
    trials: Trials, phones: list[Scores], texts: list[Scores]
) -> tuple[float, ...]:
    return min(
        TEXT_WEIGHTS, key=lambda weights: softly_missed(trials, with_text(phones, texts, weights))
    )
