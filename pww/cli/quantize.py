"""`pww quantize`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pww.cli._common import EXISTING, NEW_FILE, require
from pww.errors import ModelError

if TYPE_CHECKING:
    from pww.model.weights import Model
    from pww.tools.training.networks.tcn import Tcn

with_checkpoint = click.argument("checkpoint", type=EXISTING)
with_corpus = click.argument("corpus", type=EXISTING)
with_output = click.argument("out", type=NEW_FILE)


@click.group()
def command() -> None:
    """Turn a checkpoint into 8-bit weights.

    For the engine, run sanity, calibrate, verify and export, in that order.
    """


@command.command()
@with_corpus
@with_checkpoint
@require("train")
def sanity(corpus: Path, checkpoint: Path) -> None:
    """Check that the network is unchanged by folding its batch norms."""
    from pww.tools.training.int8 import quantize

    error = quantize.sanity(_engine(checkpoint), quantize.sample_audio(corpus, 8, seed=0))
    click.echo(f"Folding changes a logit by {error:.1e} at most.")


@command.command()
@with_corpus
@with_checkpoint
@require("train")
def calibrate(corpus: Path, checkpoint: Path) -> None:
    """Measure each layer's range on clean and noisy speech, and keep it beside CHECKPOINT."""
    from pww.tools.training.int8 import quantize

    ranges = quantize.calibrate(_engine(checkpoint), quantize.sample_audio(corpus, 100, seed=1))
    _ranges_file(checkpoint).write_text(json.dumps(ranges))
    click.echo(f"Wrote {_ranges_file(checkpoint)}.")


@command.command()
@with_corpus
@with_checkpoint
@require("train")
def verify(corpus: Path, checkpoint: Path) -> None:
    """Compare integers with floats on other audio, and fail below the pass marks."""
    from pww.tools.training.int8 import quantize

    examples = quantize.sample_audio(corpus, 60, seed=2)
    click.echo(quantize.verify(_engine(checkpoint), _quantized(checkpoint), examples).describe())


@command.command()
@with_checkpoint
@with_output
@require("train")
def export(checkpoint: Path, out: Path) -> None:
    """Write the model file OUT. Its thresholds are rough until `pww fit` has run."""
    model = _quantized(checkpoint)
    out.write_bytes(model.to_bytes())
    click.echo(f"Wrote {out}, with {model.weight_bytes:,} bytes of weights and tables.")


@command.command()
@with_corpus
@with_checkpoint
@with_output
@require("train")
def verifier(corpus: Path, checkpoint: Path, out: Path) -> None:
    """All four steps for the verifier's CHECKPOINT: write the ONNX file OUT, and check it."""
    from pww.tools.training.int8 import quantize
    from pww.tools.training.int8.whisper_export import export_verifier

    clips = [samples for _, samples in quantize.sample_audio(corpus, 96, seed=1)]
    click.echo(f"int8 and float agree on {export_verifier(checkpoint, clips, out):.1%} of frames.")


@command.command()
@with_corpus
@with_checkpoint
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@require("train")
def judge(corpus: Path, checkpoint: Path, out: Path) -> None:
    """The same for the text judge's CHECKPOINT, into the folder OUT."""
    from pww.tools.training.int8.whisper_export import export_judge

    error = export_judge(checkpoint, corpus, out)
    click.echo(f"int8 and float differ by {error:.2f} nats a token.")


def _engine(checkpoint: Path) -> Tcn:
    from pww.tools.training.networks.train import load_engine

    return load_engine(checkpoint)


def _ranges_file(checkpoint: Path) -> Path:
    return checkpoint.with_suffix(".ranges.json")


def _quantized(checkpoint: Path) -> Model:
    from pww.tools.training.int8.quantize import quantize

    ranges = _ranges_file(checkpoint)
    if not ranges.exists() or ranges.stat().st_mtime < checkpoint.stat().st_mtime:
        raise ModelError(f"{checkpoint} has not been calibrated: run `pww quantize calibrate`")
    return quantize(_engine(checkpoint), json.loads(ranges.read_text()))
