"""`pwwd enroll`"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pww.errors import AudioError
from pwwd.config import Flags, PhraseSettings, Settings, settings_options
from pwwd.control.client import commands_held, running

if TYPE_CHECKING:
    from pww.enrol import Take

SPARE_TRIES = 4


@click.command("enroll")
@click.argument("name")
@click.argument("recordings", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--takes",
    type=click.IntRange(3, 5),
    default=4,
    show_default=True,
    help="How often to ask for it.",
)
@click.option("--dry-run", is_flag=True, help="Show the phones, and leave the config alone.")
@settings_options("language", "device", "channel")
def command(
    flags: Flags, name: str, recordings: tuple[Path, ...], takes: int, dry_run: bool
) -> None:
    """Learn how you say a phrase.

    Its phones are saved in the config, under NAME. Say it when asked, or give three or more
    RECORDINGS with the phrase once in each. No audio is kept.
    """
    from pww.enrol import enrol
    from pww.model.thresholds import cautions
    from pwwd.config.edit import set_key_of_phrases

    path = flags.config_path
    settings = (
        flags.load(need_phrases=False)
        if path.exists()
        else Settings(device=flags.device, channel=flags.channel)
    )
    configured = settings.find(name) or PhraseSettings(name, language=settings.language)
    phrase = replace(configured, language=flags.language or configured.language).to_phrase()
    if phrase.warning:
        click.echo(phrase.warning, err=True)
    heard = list(_from_files(recordings) if recordings else _from_microphone(settings, name, takes))
    enrolment = enrol(name, heard, phrase.language)
    for take in enrolment.odd_takes:
        click.echo(f"Left out {take}: it sounds unlike the others.", err=True)
    phones = tuple(" ".join(pronunciation) for pronunciation in enrolment.pronunciations)
    click.echo("\n".join(phones))
    for warning in cautions([replace(phrase, phones=phones)], settings.verify):
        click.echo(warning, err=True)
    if not dry_run:
        set_key_of_phrases(path, "phones", {name: phones})
        if flags.language:
            set_key_of_phrases(path, "language", {name: phrase.language})
        click.echo(f"Saved these phones for {name!r} in {path}.", err=True)
        for daemon in running(path):
            daemon.ask("reload")


def _from_files(paths: tuple[Path, ...]) -> Iterator[Take]:
    from pww.enrol import BadTakeError, Take

    for path in paths:
        try:
            yield Take.from_file(path)
        except BadTakeError as error:
            click.echo(f"Left out {error}.", err=True)


def _from_microphone(settings: Settings, name: str, wanted: int) -> Iterator[Take]:
    from pww.enrol import BadTakeError, Take, next_utterance
    from pwwd.sources.microphone import record_blocks

    good = 0
    # A running service must not act on the takes.
    with commands_held(), closing(record_blocks(settings)) as blocks:
        next(blocks)
        for attempt in range(1, wanted + SPARE_TRIES + 1):
            click.echo(f"Say {name!r} ({good + 1} of {wanted})", err=True)
            try:
                yield Take.from_samples(f"take {attempt}", next_utterance(blocks))
            except BadTakeError as error:
                click.echo(f"Left out {error}.", err=True)
                continue
            if (good := good + 1) == wanted:
                return
    raise AudioError("too many takes were left out: check the microphone with `pwwd doctor`")
