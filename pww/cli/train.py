"""`pww train`"""

from pathlib import Path
from typing import Any

import click

from pww.cli._common import EXISTING, NEW_FILE, require


@click.command()
@click.argument("corpus", type=EXISTING)
@click.argument("checkpoint", type=NEW_FILE)
@click.option(
    "--network",
    type=click.Choice(["engine", "verifier", "teacher", "judge"]),
    default="engine",
    show_default=True,
)
@click.option(
    "--steps",
    type=click.IntRange(1),
    required=True,
    help="In all, counting those already in CHECKPOINT.",
)
@click.option(
    "--save-every",
    type=click.FloatRange(0),
    default=120,
    show_default=True,
    help="Seconds between checkpoints.",
)
@click.option(
    "--from-shipped",
    is_flag=True,
    help="Start a new CHECKPOINT from the weights that ship, at a lower rate.",
)
@click.option("--teacher", type=EXISTING, help="A teacher's checkpoint, or a verifier's .onnx.")
@click.option("--batch", type=click.IntRange(1), help="Examples a step. The default suits a CPU.")
@click.option(
    "--workers", type=click.IntRange(0), default=0, help="Processes that cut speech for a GPU."
)
def command(
    corpus: Path,
    checkpoint: Path,
    network: Any,
    steps: int,
    save_every: float,
    from_shipped: bool,
    teacher: Path | None,
    batch: int | None,
    workers: int,
) -> None:
    """Train a network on an aligned CORPUS, on a GPU if there is one.

    If CHECKPOINT exists, training resumes from it.
    """
    if teacher and network not in ("engine", "verifier"):
        raise click.UsageError("--teacher is for the engine and the verifier.")
    with require("train"):
        import torch

        from pww.tools.training.data.corpus import Corpus
        from pww.tools.training.data.stock import Supply
        from pww.tools.training.networks.train import train

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    supply = Supply(Corpus(corpus).folder, workers=workers, device=device)
    train(supply, network, checkpoint, steps, save_every, batch, teacher, from_shipped)
