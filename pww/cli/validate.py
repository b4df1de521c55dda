"""`pww validate`"""

from pathlib import Path

import click

from pww.cli._common import EXISTING, require
from pww.cli._validation import validation_options
from pww.detect.recogniser import Recogniser
from pww.detect.verifier import Verifier
from pww.model.weights import load_model
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.fitting.evaluate import Evaluation
from pww.tools.training.fitting.trials import integer_network, make_trials
from pww.tools.training.fitting.validation import ValidationSet


@click.command()
@validation_options
@click.option("--verifier", type=EXISTING, help="Also measure with this ONNX file.")
@click.option("--judge", type=EXISTING, help="And with the text judge in this folder.")
@click.option(
    "--float",
    "checkpoint",
    type=EXISTING,
    help="Run this checkpoint in floats, in place of MODEL's weights.",
)
def command(
    corpus: Path,
    model: Path,
    phrases: int,
    hours: float,
    verifier: Path | None,
    judge: Path | None,
    checkpoint: Path | None,
) -> None:
    """Measure MODEL on word spans from CORPUS's held-out speakers."""
    loaded = load_model(model)
    recognise = integer_network(loaded)
    if checkpoint:
        with require("train"):
            from pww.tools.training.networks.inference import float_network
        recognise = float_network(checkpoint)
    validation = ValidationSet(Corpus(corpus), phrases, hours)
    trials = make_trials(validation, loaded, recognise, Verifier(verifier) if verifier else None)
    click.echo(
        "\n".join(
            Evaluation(trials, loaded, Recogniser(judge) if judge else None).report(
                with_verifier=bool(verifier)
            )
        )
    )
