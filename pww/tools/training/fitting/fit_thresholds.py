"""Fits the prediction of a phrase's thresholds, on hundreds of phrases."""

from collections.abc import Iterator

import numpy as np

from pww.engine import EDGE_PHONES, ONE
from pww.model.calibration import Fit
from pww.model.features import features_of
from pww.model.sounds import PhoneStatistics
from pww.model.thresholds import DEFAULT_RATE, LOOSE_RATE, LOWEST_SCORE
from pww.outputs import FRAME_HEAD
from pww.phones import CLASSES
from pww.text import everyday
from pww.text.lexicon import common_entries
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.fitting.trials import Scores, Trials, score_at_rank

# Candidates an hour for one phrase. Each costs a pass of the verifier.
PROPOSE_RATE = 150
# Of those, how many go on to the text judge.
JUDGE_RATE = 15
# The few impostors that get past the text judge overstate its false accepts by about this much:
# some are the phrase itself, in a clip that has no text, and most need a run of everyday words.
JUDGED_EXCESS = 2
# Shares of the true utterances. They are cut from running speech and many are by learners, so
# far fewer than this of phrases said on purpose fall below the same scores.
MOST_MISSED, FEWEST_MISSED, NEXT_TO_NONE_MISSED = 0.6, 0.03, 0.01
# Of the text's weights: how far a threshold follows its surprisal.
SURPRISAL_SHARE = 0.6
RIDGE = 1e-3


def varied_phrases(count: int) -> Iterator[str]:
    """From one short word to three long ones, each too rare to be really said in the background."""
    rng = np.random.default_rng(0)
    by_length: dict[int, list[str]] = {}
    for word, entry in common_entries(2):
        length = min(map(len, entry.pronunciations))
        if word.isalpha() and 2 <= length <= 9:
            by_length.setdefault(length, []).append(word)
    groups = list(by_length.values())
    while count:
        chosen = [groups[rng.integers(len(groups))] for _ in range(rng.choice([1, 1, 1, 1, 2, 3]))]
        text = " ".join(group[rng.integers(len(group))] for group in chosen)
        if everyday.said_per_hour(text) < DEFAULT_RATE / 10:
            count -= 1
            yield text


def phone_statistics(corpus: Corpus, trials: Trials) -> PhoneStatistics:
    follows = np.full((CLASSES, CLASSES), 0.1)
    # Once for each text, or a corpus of a few commands would count as everyday speech.
    by_text = {corpus.text_of(corpus.clips[a.clip]): a for a in corpus.alignments.values()}
    for alignment in by_text.values():
        phones = np.array([c for c in alignment.classes if c], int)
        np.add.at(follows, (phones[:-1], phones[1:]), 1)
    follows[0] = follows.sum(0)

    windows = [window for trial in trials.trials for window in trial.impostors[:4]]
    logits = np.concatenate([window.engine_rows[:, FRAME_HEAD] for window in windows]) / ONE
    odds = np.exp2(logits - logits.max(1, keepdims=True))
    posteriors = odds / odds.sum(1, keepdims=True)
    together = posteriors.T @ posteriors
    return PhoneStatistics.of(
        follows / follows.sum(1, keepdims=True), together / together.diagonal()
    )


class ThresholdFitter:
    def __init__(self, trials: Trials, statistics: PhoneStatistics) -> None:
        self._trials = trials
        # Scores are on the scale of the pronunciation that has no penalty.
        self._features = np.array(
            [
                features_of(t.phrase.text, t.phrase.pronunciations, statistics)[
                    t.search.penalties.index(0)
                ]
                for t in trials.trials
            ]
        )

    def propose(self, engine_scores: list[Scores]) -> Fit:
        false = [trial.candidate_scores for trial in self._trials.trials]
        return self._fit(false, PROPOSE_RATE, self._limits(engine_scores, NEXT_TO_NONE_MISSED))

    def gate(self, scores: list[Scores], rate: float) -> Fit:
        return self._fit(self._false(scores), rate, self._limits(scores, NEXT_TO_NONE_MISSED))

    def _false(self, scores: list[Scores]) -> list[Scores]:
        return [t.split(own)[1] for t, own in zip(self._trials.trials, scores, strict=True)]

    def sensitivities(
        self, scores: list[Scores], excess: float = 1, credits: Scores | float = 0
    ) -> tuple[Fit, Fit]:
        """For sensitivities 1 and 0.5. Each phrase's threshold will be lowered by its credit."""
        false, default_rate = self._false(scores), DEFAULT_RATE * excess
        return (
            self._fit(false, LOOSE_RATE, self._limits(scores, NEXT_TO_NONE_MISSED), credits),
            self._fit(false, default_rate, self._limits(scores, FEWEST_MISSED), credits),
        )

    def _limits(self, scores: list[Scores], fewest_missed: float) -> list[tuple[float, float]]:
        """The loosest and strictest lines."""
        true = np.array(
            [t.split(own)[0] for t, own in zip(self._trials.trials, scores, strict=True)]
        )
        # One that a search ruled out would be missed at any threshold, and says nothing of these.
        per_phone = (true / (self._features[:, 1:2] + EDGE_PHONES))[true > 0.85 * LOWEST_SCORE]
        slopes = np.quantile(per_phone, [fewest_missed, MOST_MISSED]).tolist()
        return [(EDGE_PHONES * slope, slope) for slope in slopes]

    def _fit(
        self,
        false: list[Scores],
        rate: float,
        limits: list[tuple[float, float]],
        credits: Scores | float = 0,
    ) -> Fit:
        """Least squares for the shape; then one scaling, so that the phrases meet the rate."""
        features, allowed = self._features, rate * self._trials.hours
        # One extreme event is too noisy to fit a shape to.
        ranks = (allowed,) if allowed > 3 else (0, 1, 2, 3)
        targets = np.array([np.mean([score_at_rank(scores, r) for r in ranks]) for scores in false])
        loosest, strictest = (a + b * features[:, 1] for a, b in limits)
        # Very short and very long phrases will rest on a limit, and say little about the others.
        weighted = features * np.where((features[:, 1:2] > 3) & (features[:, 1:2] < 12), 1, 0.03)
        gram = weighted.T @ features + RIDGE * np.eye(features.shape[1])
        weights = np.linalg.solve(gram, weighted.T @ (targets + credits))

        for _ in range(6):  # each scaling changes which phrases are between the limits
            wanted = features @ weights - credits
            free = np.flatnonzero((wanted <= strictest) & (wanted >= loosest)).tolist()
            ratios = np.concatenate([[], *(false[at] / wanted[at] for at in free)])
            weights *= score_at_rank(np.sort(ratios), allowed * len(free)) if len(ratios) else 1
        return Fit(*(tuple(round(x, 4) for x in values) for values in (weights.tolist(), *limits)))
