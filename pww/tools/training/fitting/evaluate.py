"""Measures a model on the validation set, and fits what its file keeps beside the weights."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pww.detect.judges import surprisal, text_scores
from pww.detect.recogniser import Recogniser
from pww.engine.stream import EVIDENCE_RATIO
from pww.model.calibration import Calibration, TextCalibration, TextScore
from pww.model.thresholds import LOWEST_SCORE, thresholds_of
from pww.model.weights import Model
from pww.text.phrase import DEFAULT_SENSITIVITY, Phrase
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.fitting.fit_scoring import fit_share, fit_text_weights, mixed, with_text
from pww.tools.training.fitting.fit_thresholds import (
    JUDGE_RATE,
    JUDGED_EXCESS,
    SURPRISAL_SHARE,
    ThresholdFitter,
    phone_statistics,
)
from pww.tools.training.fitting.trials import Scores, Trial, Trials
from pww.tools.training.fitting.validation import CONDITIONS

FEWEST_IN_A_GROUP = 20
# A phrase's impostors that the text judge hears, by the rank of their phones' score. Each of the
# others borrows the text score of the nearest, which keeps a fit to minutes.
JUDGED_RANKS = np.array([0, 1, 2, 3, 4, 5, 7, 10, 14, 20, 30, 45, 70])


class Evaluation:
    def __init__(self, trials: Trials, model: Model, judge: Recogniser | None) -> None:
        self._trials, self.model, self._judge = trials, model, judge
        strict, second = (
            trials.with_evidence_ratio(EVIDENCE_RATIO),
            model.calibration.verifier_scoring,
        )
        self._alone = strict.score(model, model.scoring, False)
        proposed = trials.score(model, model.scoring, False)
        self._strict = proposed, strict.score(model, second, True)
        self._lenient = proposed, trials.score(model, second, True)
        phones = mixed(*self._lenient, model.calibration.engine_share)
        pairs = tqdm(list(zip(trials.trials, phones, strict=True)), "judging", mininterval=5)
        self._texts = [_text_scores(judge, *pair) for pair in pairs] if judge else []
        self._surprisals = [surprisal(judge, t.phrase) for t in trials.trials] if judge else []

    def fit_thresholds(self, corpus: Corpus, verifier_id: str) -> None:
        assert self._judge
        statistics = phone_statistics(corpus, self._trials)
        fitter = ThresholdFitter(self._trials, statistics)
        share = fit_share(self._trials, *self._strict)
        phones = mixed(*self._lenient, share)
        weights = fit_text_weights(self._trials, phones, self._texts)
        by_surprisal, gate = SURPRISAL_SHARE * sum(weights), fitter.gate(phones, JUDGE_RATE)
        judged = fitter.sensitivities(
            with_text(phones, self._texts, weights),
            JUDGED_EXCESS,
            by_surprisal * np.array(self._surprisals),
        )
        calibration = Calibration(
            fitter.propose(self._lenient[0]),
            fitter.sensitivities(self._alone),
            fitter.sensitivities(mixed(*self._strict, share)),
            statistics,
            self.model.calibration.verifier_scoring,
            share,
            verifier_id,
            TextCalibration(self._judge.id, weights, by_surprisal, gate, judged),
        )
        self.model = replace(self.model, calibration=calibration)

    def report(self, with_verifier: bool = True) -> Iterator[str]:
        trials, calibration = self._trials, self.model.calibration
        phrases = [trial.phrase for trial in trials.trials]
        yield f"{sum(bool(t.span) for t in trials.trials)} phrases, {trials.hours:.1f} hours."
        yield f"Never proposed: {_by_condition(self._lost_to_the_engine())}"
        yield from self._section("Engine alone", self._alone, phrases, False)
        if with_verifier:
            given = [replace(p, phones=tuple(map(" ".join, p.pronunciations))) for p in phrases]
            scores = mixed(*self._strict, calibration.engine_share)
            yield from self._section("With the verifier", scores, given, True)
        if calibration.text and self._texts:
            phones = mixed(*self._lenient, calibration.engine_share)
            thresholds = [thresholds_of(phrase, True, self.model) for phrase in phrases]
            gated = [
                np.where(own < (each.in_doubt or LOWEST_SCORE), LOWEST_SCORE, own)
                for own, each in zip(phones, thresholds, strict=True)
            ]
            judged = with_text(gated, self._texts, calibration.text.weights)
            scores = [
                np.where(own > LOWEST_SCORE, each.scale(bits) * own, LOWEST_SCORE)
                for own, each, bits in zip(judged, thresholds, self._surprisals, strict=True)
            ]
            yield from self._section("With the text judge", scores, phrases, True)

    def _lost_to_the_engine(self) -> NDArray[np.bool_]:
        return np.array(
            [
                trial.split(own)[0] < thresholds_of(trial.phrase, True, self.model).propose
                for trial, own in zip(self._trials.trials, self._lenient[0], strict=True)
                if trial.span
            ]
        )

    def _section(
        self, title: str, scores: list[Scores], phrases: list[Phrase], verify: bool
    ) -> Iterator[str]:
        trials = self._trials
        spans = [trial.span for trial in trials.trials if trial.span]
        sources = np.array([span.clip.source for span in spans])
        groups = {name: sources == name for name in np.unique(sources)}
        groups["higher voices"] = np.array([span.is_high_voice for span in spans])
        groups["lower voices"] = ~groups["higher voices"]
        lost = trials.margins(scores) <= 0
        yield f"{title}:"
        yield f"  missed at the benchmark's false accepts: {_by_condition(lost)}"
        for name, members in groups.items():
            if members.sum() >= FEWEST_IN_A_GROUP:
                yield f"    {name}: {lost[members].mean():.1%} of {members.sum()}"
        for sensitivity in (DEFAULT_SENSITIVITY, 1):
            missed, rates = [], []
            for trial, own, phrase in zip(trials.trials, scores, phrases, strict=True):
                if trial.span:
                    least = thresholds_of(phrase, verify, self.model).at(sensitivity)
                    true, false = trial.split(own)
                    missed.append(true < least)
                    rates.append((false >= least).sum() / trials.hours)
            low, high = np.quantile(rates, [0.05, 0.95])
            mean = np.mean(rates)
            near = np.mean([mean / 3 <= rate <= 3 * mean for rate in rates])
            yield (
                f"  at sensitivity {sensitivity}: {_by_condition(np.array(missed))}; "
                f"{mean:.2f} false accepts an hour, {low:.1f} to {high:.1f} for 9 in 10, "
                f"{near:.0%} within a factor of three"
            )


def _by_condition(lost: NDArray[np.bool_]) -> str:
    return ", ".join(f"{n} {x:.1%}" for n, x in zip(CONDITIONS, lost.mean(0), strict=True))


def _text_scores(judge: Recogniser, trial: Trial, phone_scores: Scores) -> Scores:
    """(window, field of `TextScore`), for the trial's truths and then its impostors."""
    windows, truths = trial.truths + trial.impostors, len(trial.truths)
    order = truths + np.argsort(-phone_scores[truths:], kind="stable")
    judged = JUDGED_RANKS[: JUDGED_RANKS.searchsorted(len(order))]
    found = np.zeros((len(windows), len(TextScore._fields)))
    for at in [*range(truths), *order[judged]]:
        decoding = judge.encode(windows[at].samples, trial.phrase.language)
        found[at] = max(text_scores(decoding, trial.phrase, trial.phrase.spellings))
    for rank, at in enumerate(order):
        found[at] = found[order[judged[np.abs(judged - rank).argmin()]]]
    return found
