"""`pww align`"""

import random
from pathlib import Path

import click

from pww.command_line import EXISTING, require


@click.command()
@click.argument("folder", metavar="CORPUS", type=EXISTING)
@click.option(
    "--checkpoint", type=EXISTING, help="Align with this network. Without one, PocketSphinx does."
)
@click.option("--clips", type=click.IntRange(1), help="Stop after this many, drawn at random.")
@click.option("--again", is_flag=True, help="Also the clips that are aligned already.")
def command(folder: Path, checkpoint: Path | None, clips: int | None, again: bool) -> None:
    """Find where each phone of CORPUS's transcripts is said. It goes on where it stopped."""
    with require("train"):
        from tqdm import tqdm

        from pww.training.data.align import align_with_network, align_with_pocketsphinx
        from pww.training.data.corpus import Corpus, hours
        from pww.training.networks.train import load_network

    corpus = Corpus(folder)
    with_text = filter(corpus.text_of, corpus.with_role("speech"))
    wanted = [clip for clip in with_text if again or clip.id not in corpus.alignments]
    random.Random(0).shuffle(wanted)
    progress = tqdm(wanted[:clips], "aligning", unit="clip", mininterval=5)
    if checkpoint:
        corpus.add_alignments(align_with_network(corpus, load_network(checkpoint), progress))
    else:
        corpus.add_alignments(align_with_pocketsphinx(corpus, progress))
    aligned = (corpus.clips[a.clip] for a in corpus.alignments.values() if a.words)
    click.echo(f"{hours(aligned):.2f} hours are aligned.")
