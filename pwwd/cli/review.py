import os
import sys
import termios
import threading
import tty
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from pwwd.cli._journal import selection_options, unexpired_clips
from pwwd.config import Flags
from pwwd.control.client import commands_held
from pwwd.errors import JournalError, MicrophoneError
from pwwd.platform import paths
from pwwd.platform.sound.process import play_clip
from pwwd.sinks.journal import report
from pwwd.sinks.journal.store import Entry, viewing, writing

QUESTION = "Was the phrase said? [t]rue, [f]alse, [a]gain, [s]kip, [q]uit: "
MEANINGS = {word: word for word in ("true", "false", "again", "skip", "quit")}
MEANINGS |= {"yes": "true", "no": "false"}
MEANINGS |= {word[0]: meaning for word, meaning in MEANINGS.items()}
CTRL_D = "\x04"
# Speakers and microphones lag, and a phrase is detected a moment after its end.
ECHO_SECONDS = 2


@click.command("review")
@selection_options
@click.option("--all", "judged_too", is_flag=True, help="Also the clips that have a verdict.")
def command(flags: Flags, phrase: str | None, client: str | None, judged_too: bool) -> None:
    """Play saved clips, and take a verdict on each with one key.

    The newest comes first. While a clip plays, no pwwd of yours runs a command or wakes Home
    Assistant, so it fires nothing.
    """
    clips = unexpired_clips(flags)
    with viewing(paths.state_folder(), phrase, client) as view:
        saved = [entry for entry in view.newest_first(clips.ids()) if clips.path(entry).exists()]
    entries = [entry for entry in saved if judged_too or entry.verdict is None]
    if not entries:
        click.echo(
            "Every saved clip has a verdict. `pwwd review --all` plays them again."
            if saved
            else "No clips to review. They are saved only with `clips: {save: true}` in the config."
            " `pwwd history` lists the detections."
        )
        return
    given: Counter[str] = Counter()
    try:
        with _single_keys():
            for number, entry in enumerate(entries, 1):
                verdict = f", judged {entry.verdict}" if entry.verdict else ""
                click.echo(f"[{number}/{len(entries)}] {report.describe(entry)}{verdict}")
                answer = _judge(entry, clips.path(entry))
                given[answer] += 1
                if answer == "quit":
                    break
    finally:
        click.echo(f"Marked {given['true']} true and {given['false']} false.")


def _judge(entry: Entry, clip: Path) -> str:
    if not clip.exists():
        click.echo("This clip has just expired.")
        return "skip"
    answer = "again"
    while answer == "again":
        if sys.stdin.isatty():  # A key that was hit twice must not judge the next clip.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        _play(clip)
        click.echo(QUESTION, nl=False)
        answer = _answer()
        click.echo(answer)
    if answer in ("true", "false"):
        with writing(paths.state_folder()) as transaction:
            transaction.update(entry, verdict=answer)
    return answer


def _play(clip: Path) -> None:
    """Commands are off until the clip has died away, however long the user then takes."""
    hold = ExitStack()
    hold.enter_context(commands_held())
    try:
        play_clip(clip)
    except MicrophoneError as error:
        raise JournalError(
            f"cannot play the clip: {error}, or listen in `pwwd report --html FILE`"
        ) from None
    finally:
        threading.Timer(ECHO_SECONDS, hold.close).start()  # Python waits for it at exit.


def _answer() -> str:
    """One key on a terminal, and otherwise a line."""
    while True:
        if sys.stdin.isatty():
            # All that has come, so that the letter in an arrow key's code is no answer.
            typed = os.read(sys.stdin.fileno(), 64).decode(errors="replace")
        else:
            typed = sys.stdin.readline()
        if typed in ("", CTRL_D):
            return "quit"
        if meaning := MEANINGS.get(typed.strip().lower()):
            return meaning


@contextmanager
def _single_keys() -> Iterator[None]:
    """For the whole review, so that a key that is hit while a clip plays counts too."""
    with ExitStack() as stack:
        if sys.stdin.isatty():
            stack.callback(
                termios.tcsetattr, sys.stdin, termios.TCSAFLUSH, tty.setcbreak(sys.stdin)
            )
        yield
