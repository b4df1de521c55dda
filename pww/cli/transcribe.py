"""`pww transcribe`"""

from pathlib import Path

import click

from pww.cli._common import EXISTING, require
from pww.text.languages import ENGLISH


@click.command()
@click.argument("folder", metavar="CORPUS", type=EXISTING)
def command(folder: Path) -> None:
    """Give text to English speech that has none, with Whisper.

    It goes on where it stopped.
    """
    with require("transcribe"):
        from tqdm import tqdm

        from pww.tools.training.data.corpus import Corpus, hours
        from pww.tools.training.data.transcribe import transcribe

    corpus = Corpus(folder)
    without_text = [c for c in corpus.with_role("speech") if not c.text and c.language == ENGLISH]
    wanted = [clip for clip in without_text if clip.id not in corpus.transcripts]
    found = transcribe(corpus, wanted)
    corpus.add_transcripts(tqdm(found, "transcribing", len(wanted), unit="clip", mininterval=5))
    labelled = hours(filter(corpus.text_of, without_text))
    click.echo(f"{labelled:.2f} of {hours(without_text):.2f} hours have text. Next, `pww align`.")
