"""`pww prepare`"""

from pathlib import Path

import click

from pww.cli._common import EXISTING
from pww.tools.training.data.corpus import Corpus, Role, hours


@click.command()
@click.argument("corpus", type=click.Path(file_okay=False, path_type=Path))
@click.option("--speech", type=EXISTING, multiple=True, required=True, help="May repeat.")
@click.option("--noise", type=EXISTING, multiple=True, help="Noise or music. May repeat.")
@click.option("--room", type=EXISTING, multiple=True, help="Impulse responses. May repeat.")
def command(
    corpus: Path, speech: tuple[Path, ...], noise: tuple[Path, ...], room: tuple[Path, ...]
) -> None:
    """Pack recordings into the new folder CORPUS, for training.

    Each source is a .jsonl manifest, a Common Voice .tsv, a LibriSpeech folder or a folder of
    audio files.
    """
    by_role: dict[Role, tuple[Path, ...]] = {"speech": speech, "noise": noise, "room": room}
    packed = Corpus.pack(corpus, [(role, path) for role in by_role for path in by_role[role]])
    clips = packed.with_role("speech")
    click.echo(
        f"{hours(clips):.2f} hours of speech: {hours(c for c in clips if c.text):.2f} with text, "
        f"{hours(c for c in clips if c.held_out):.2f} held out. Next, `pww align`."
    )
