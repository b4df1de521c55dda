"""`pww train`"""

from pathlib import Path
from typing import Literal

import click

from pww.cli._common import EXISTING, NEW_FILE, require


@click.command()
@click.argument("corpus", type=EXISTING)
@click.argument("checkpoint", type=NEW_FILE)
@click.option(
    "--network",
    type=click.Choice(["engine", "verifier", "judge"]),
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
    "--from-shipped", is_flag=True, help="Start a new CHECKPOINT from the weights that ship."
)
def command(
    corpus: Path,
    checkpoint: Path,
    network: Literal["engine", "verifier", "judge"],
    steps: int,
    save_every: float,
    from_shipped: bool,
) -> None:
    """Train a network on an aligned CORPUS. If CHECKPOINT exists, training resumes from it."""
    with require("train"):
        from pww.tools.training.data.corpus import Corpus
        from pww.tools.training.networks.train import train

    train(Corpus(corpus), network, checkpoint, steps, save_every, from_shipped)
