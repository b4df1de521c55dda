"""`pww fit`"""

from dataclasses import replace
from pathlib import Path

import click

from pww.cli._common import EXISTING
from pww.cli._validation import validation_options
from pww.detect.recogniser import DEFAULT_JUDGE, Recogniser
from pww.detect.verifier import DEFAULT_VERIFIER, Verifier
from pww.engine.stream import EVIDENCE_RATIO
from pww.model.weights import load_model
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.fitting.evaluate import Evaluation
from pww.tools.training.fitting.fit_scoring import fit_scoring
from pww.tools.training.fitting.fit_thresholds import varied_phrases
from pww.tools.training.fitting.trials import integer_network, make_trials
from pww.tools.training.fitting.validation import ValidationSet


@click.command()
@validation_options
@click.option(
    "--verifier", type=EXISTING, default=DEFAULT_VERIFIER, help="In place of the one that ships."
)
@click.option("--judge", type=EXISTING, default=DEFAULT_JUDGE, help="The text judge's folder.")
@click.option(
    "--scoring", is_flag=True, help="Fit the spotter's weights. Then run again without it."
)
def command(
    corpus: Path,
    model: Path,
    phrases: int,
    hours: float,
    verifier: Path,
    judge: Path,
    scoring: bool,
) -> None:
    """Fit a model's thresholds.

    They are fitted on CORPUS's held-out speech, and written into MODEL.
    """
    speech, fitted = Corpus(corpus), load_model(model)
    more = [] if scoring else list(varied_phrases(phrases // 2))
    validation = ValidationSet(speech, phrases, hours)
    trials = make_trials(validation, fitted, integer_network(fitted), Verifier(verifier), more)
    if scoring:
        second = fit_scoring(trials, fitted, fitted.calibration.verifier_scoring, True)
        first = fit_scoring(
            trials.with_evidence_ratio(EVIDENCE_RATIO), fitted, fitted.scoring, False
        )
        fitted = replace(
            fitted, scoring=first, calibration=replace(fitted.calibration, verifier_scoring=second)
        )
    evaluation = Evaluation(trials, fitted, Recogniser(judge))
    evaluation.fit_thresholds(speech, Verifier(verifier).id)
    model.write_bytes(evaluation.model.to_bytes())
    click.echo("\n".join(evaluation.report()))
