import time
from collections import Counter
from pathlib import Path

import click

from pwwd.cli._journal import selection_options, unexpired_clips
from pwwd.config import Flags
from pwwd.control.client import commands_held
from pwwd.errors import MicrophoneError
from pwwd.platform import paths
from pwwd.platform.sound.process import play_clip
from pwwd.sinks.journal import JournalError, wording
from pwwd.sinks.journal.changes import set_verdict
from pwwd.sinks.journal.database import writing
from pwwd.sinks.journal.queries import Selection, viewing
from pwwd.sinks.journal.records import Entry, Verdict

ANSWERS = ("true", "false", "again", "skip", "quit")
SYNONYMS = {"yes": "true", "no": "false"}
VERDICTS: dict[str, Verdict] = {"true": "true", "false": "false"}
# Speakers and microphones lag, and a phrase is detected a moment after its end.
ECHO_SECONDS = 2


@click.command("review")
@selection_options
@click.option("--all", "judged_too", is_flag=True, help="Also the clips that have a verdict.")
def command(flags: Flags, phrase: str | None, client: str | None, judged_too: bool) -> None:
    """Play saved clips, and take a verdict on each.

    The newest comes first. Meanwhile no pwwd of yours runs a command or wakes Home Assistant, so
    a clip fires nothing.
    """
    clips = unexpired_clips(flags)
    with viewing(paths.state_folder(), Selection(phrase, client)) as view:
        saved = [entry for entry in view.newest_first(clips.ids()) if clips.path(entry).exists()]
    entries = [entry for entry in saved if judged_too or entry.verdict is None]
    if not entries:
        click.echo(
            "Every saved clip has a verdict. `pwwd review --all` plays them again."
            if saved
            else "No clips to review. They are saved only with `clips: {save: true}` in the config."
        )
        return
    given: Counter[str] = Counter()
    with commands_held():
        try:
            for number, entry in enumerate(entries, 1):
                verdict = f", judged {entry.verdict}" if entry.verdict else ""
                click.echo(f"[{number}/{len(entries)}] {wording.describe(entry)}{verdict}")
                answer = _judge(entry, clips.path(entry))
                given[answer] += 1
                if answer == "quit":
                    break
        finally:
            click.echo(f"Marked {given['true']} true and {given['false']} false.")
            time.sleep(ECHO_SECONDS)


def _judge(entry: Entry, clip: Path) -> str:
    if not clip.exists():
        click.echo("This clip has just expired.")
        return "skip"
    answer = "again"
    while answer == "again":
        try:
            play_clip(clip)
        except MicrophoneError as error:
            raise JournalError(
                f"cannot play the clip: {error}, or listen in `pwwd report --html FILE`"
            ) from None
        answer = _ask()
    if answer in VERDICTS:
        with writing(paths.state_folder()) as database:
            set_verdict(database, entry, VERDICTS[answer])
    return answer


def _ask() -> str:
    question = "Was the phrase said? [t]rue, [f]alse, [a]gain, [s]kip, [q]uit"
    try:
        return str(click.prompt(question, value_proc=_understood))
    except click.Abort:
        click.echo()
        return "quit"


def _understood(typed: str) -> str:
    for word in (*ANSWERS, *SYNONYMS):
        if typed.strip().lower() in (word, word[0]):
            return SYNONYMS.get(word, word)
    raise click.UsageError("type t, f, a, s or q, then Enter.")
