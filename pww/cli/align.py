"""`pww align`"""

import random
from pathlib import Path

import click

from pww.cli._common import EXISTING, require


@click.command()
@click.argument("folder", metavar="CORPUS", type=EXISTING)
@click.option("--checkpoint", type=EXISTING, help="Align with this checkpoint of the engine.")
@click.option(
    "--verifier",
    type=EXISTING,
    help="Align with this verifier.",
)
@click.option("--clips", type=click.IntRange(1), help="Stop after this many, drawn at random.")
@click.option("--again", is_flag=True, help="Also the clips that are aligned already.")
def command(
    folder: Path, checkpoint: Path | None, verifier: Path | None, clips: int | None, again: bool
) -> None:
    """Find where each phone of CORPUS's transcripts is said. It goes on where it stopped.

    PocketSphinx aligns, unless a network is given. The verifier also labels clips with no text.
    """
    if checkpoint and verifier:
        raise click.UsageError("Give --checkpoint or --verifier, not both.")
    with require("train"):
        from tqdm import tqdm

        from pww.detect.verifier import Verifier
        from pww.tools.training.data import align
        from pww.tools.training.data.corpus import Corpus, hours
        from pww.tools.training.networks.train import load_engine

    corpus = Corpus(folder)
    usable = [
        clip
        for clip in corpus.with_role("speech")
        if corpus.text_of(clip) or (verifier and not clip.held_out)
    ]
    wanted = usable if again else align.unaligned(corpus, usable, bool(verifier))
    random.Random(0).shuffle(wanted)
    progress = tqdm(wanted[:clips], "aligning", unit="clip", mininterval=5)
    if verifier:
        found = align.align_with_verifier(corpus, Verifier(verifier), progress)
    elif checkpoint:
        found = align.align_with_network(corpus, load_engine(checkpoint), progress)
    else:
        found = align.align_with_pocketsphinx(corpus, progress)
    corpus.add_alignments(found)
    aligned = (corpus.clips[a.clip] for a in corpus.alignments.values() if a.words)
    click.echo(f"{hours(aligned):.2f} hours are aligned.")
