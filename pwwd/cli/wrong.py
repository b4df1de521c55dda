import time

import click

from pwwd.cli._journal import selection_options
from pwwd.config import Flags
from pwwd.platform import paths
from pwwd.sinks.journal import JournalError, wording
from pwwd.sinks.journal.changes import set_verdict
from pwwd.sinks.journal.database import writing
from pwwd.sinks.journal.queries import Selection, View


@click.command("wrong")
@selection_options
@click.option("--undo", is_flag=True, help="Take the verdict off it again.")
def command(flags: Flags, phrase: str | None, client: str | None, undo: bool) -> None:
    """Mark the last detection as a false accept."""
    with writing(paths.state_folder()) as database:
        entry = next(View(database, Selection(phrase, client)).newest_first(), None)
        if entry is None:
            which = "such detection" if phrase or client else "live detection yet"
            raise JournalError(f"the journal has no {which}: `pwwd report` shows what it holds")
        set_verdict(database, entry, None if undo else "false")
    done = "Unjudged again" if undo else "Marked false"
    if entry.verdict == "false" and not undo:
        done = "Already marked false"
    age = wording.span(max(time.time() - entry.at, 0))
    click.echo(f"{done}: {wording.describe(entry)} ({age} ago).")
