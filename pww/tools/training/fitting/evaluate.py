"""Measures a model on the validation set, and fits what its file keeps beside the weights."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pww.model.calibration import Calibration
from pww.model.thresholds import thresholds_of
from pww.model.weights import Model
from pww.text.phrase import DEFAULT_SENSITIVITY
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.fitting.fit_scoring import fit_share, missed, mixed
from pww.tools.training.fitting.fit_thresholds import ThresholdFitter, phone_statistics
from pww.tools.training.fitting.trials import Scores, Trials

FEWEST_IN_A_GROUP = 20


class Evaluation:
    def __init__(self, trials: Trials, model: Model) -> None:
        self._trials, self.model = trials, model
        self._alone = trials.unverified().score(model, model.scoring, False)
        self._engine = trials.score(model, model.scoring, False)
        self._verifier = trials.score(model, model.calibration.verifier_scoring, True)

    def fit_thresholds(self, corpus: Corpus) -> None:
        statistics = phone_statistics(corpus, self._trials)
        fitter = ThresholdFitter(self._trials, statistics)
        share = fit_share(self._trials, self._engine, self._verifier)
        calibration = Calibration(
            fitter.propose(self._engine),
            fitter.sensitivities(self._alone),
            fitter.sensitivities(mixed(self._engine, self._verifier, share)),
            statistics,
            self.model.calibration.verifier_scoring,
            share,
        )
        self.model = replace(self.model, calibration=calibration)

    def report(self, with_verifier: bool = True) -> Iterator[str]:
        trials = self._trials
        spans = [trial.span for trial in trials.trials if trial.span]
        sources = np.array([span.clip.source for span in spans])
        groups = {name: sources == name for name in np.unique(sources)}
        groups["higher voices"] = np.array([span.is_high_voice for span in spans])
        groups["lower voices"] = ~groups["higher voices"]
        yield f"{len(spans)} phrases, {trials.hours:.1f} hours of background."
        for verify in (False, True) if with_verifier else (False,):
            share = self.model.calibration.engine_share
            scores = mixed(self._engine, self._verifier, share) if verify else self._alone
            yield f"{'With the verifier' if verify else 'Engine alone'}:"
            yield f"  missed at the benchmark's false accepts: {missed(trials, scores):.1%}"
            lost = trials.margins(scores) <= 0
            for name, members in groups.items():
                if members.sum() >= FEWEST_IN_A_GROUP:
                    yield f"    {name}: {lost[members].mean():.1%} of {members.sum()}"
            for sensitivity in (DEFAULT_SENSITIVITY, 1):
                yield f"  at sensitivity {sensitivity}: {self._at(scores, verify, sensitivity)}"

    def _at(self, scores: list[Scores], verify: bool, sensitivity: float) -> str:
        lost, false_accepts = [], []
        for trial, own in zip(self._trials.trials, scores, strict=True):
            if trial.span:
                least = thresholds_of(trial.phrase, verify, self.model).at(sensitivity)
                true, false = trial.split(own)
                lost.append(true < least)
                false_accepts.append((false >= least).sum() / self._trials.hours)
        return f"{np.mean(lost):.1%} missed, {np.mean(false_accepts):.2f} false accepts an hour"
