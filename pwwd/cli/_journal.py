"""What the commands that read the journal share."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import click

from pwwd.config import Flags, settings_options
from pwwd.errors import JournalError
from pwwd.platform import paths
from pwwd.sinks.journal import report
from pwwd.sinks.journal.store import Clips, Entry, Verdict, viewing, writing

client_option = click.option(
    "--client", metavar="ADDRESS", help="Only this client of `pwwd serve`, as `report` names it."
)
days_option = click.option(
    "--days", type=click.IntRange(1, 36_500), metavar="N", help="Only the last N days; 1 is today."
)


def selection_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command `flags`, `phrase` and `client`."""
    phrase_option = click.option("--phrase", metavar="TEXT", help="Only this phrase.")
    return phrase_option(client_option(settings_options()(function)))


def unexpired_clips(flags: Flags) -> Clips:
    """Clips may have outlived their limit while no listener ran."""
    clips, limits = Clips(paths.state_folder()), flags.load(need_phrases=False).clips
    if limits.save:  # Otherwise they were saved under another config, with other limits.
        clips.prune(limits)
    return clips


def verdict_command(name: str, verdict: Verdict, summary: str) -> click.Command:
    """`pwwd wrong` or `pwwd right`."""

    @click.command(
        name,
        help=f"{summary}\n\nOr those with these NUMBERS, from `pwwd history`. As a phrase's command"
        " it marks the detection before that phrase.",
    )
    @click.argument("numbers", nargs=-1, type=click.IntRange(1, 2**62))
    @selection_options
    @click.option("--undo", is_flag=True, help="Take the verdict off it again.")
    def command(
        flags: Flags, numbers: tuple[int, ...], phrase: str | None, client: str | None, undo: bool
    ) -> None:
        entries = _to_judge(numbers, phrase, client)
        with writing(paths.state_folder()) as transaction:
            for entry in entries:
                transaction.update(entry, verdict=None if undo else verdict)
        for entry in entries:
            done = f"{'Already marked' if entry.verdict == verdict else 'Marked'} {verdict}"
            age = report.span(max(time.time() - entry.at, 0))
            click.echo(
                f"{'Unjudged again' if undo else done}: {report.describe(entry)} ({age} ago)."
            )

    return command


def _to_judge(numbers: tuple[int, ...], phrase: str | None, client: str | None) -> list[Entry]:
    with viewing(paths.state_folder(), phrase, client) as view:
        if numbers:
            entries = list(view.newest_first(numbers))
            if missing := set(numbers) - {entry.id for entry in entries}:
                whose = " of that phrase or client" if phrase or client else ""
                raise JournalError(
                    f"there is no detection {min(missing)}{whose}: see `pwwd history`"
                )
            return entries[::-1]
        if last := next(_not_spoken_verdicts(view.newest_first()), None):
            return [last]
    which = "such detection" if phrase or client else "live detection yet"
    raise JournalError(f"the journal has no {which}: `pwwd history` shows what it holds")


def _not_spoken_verdicts(entries: Iterator[Entry]) -> Iterator[Entry]:
    """If a phrase ran this command, neither it nor an earlier spoken verdict is what was meant."""
    phrase = os.environ.get("PWWD_PHRASE")
    # A terminal that a phrase opened has the variables too, but there a person is typing.
    if phrase is None or (sys.stdin and sys.stdin.isatty()):
        return entries

    def is_this_command(entry: Entry) -> bool:
        # A phrase with sentences runs other commands too: only its score tells this use of it.
        is_sentence = "PWWD_SENTENCE" in os.environ
        is_this_use = str(entry.score) == os.environ.get("PWWD_SCORE")
        return entry.setup.phrase == phrase and (is_this_use or not is_sentence)

    return (entry for entry in entries if not (entry.gives_verdict or is_this_command(entry)))
