import json
from pathlib import Path
from typing import Any

import click

from pwwd.cli._journal import days_option, selection_options, unexpired_clips
from pwwd.config import Flags
from pwwd.errors import JournalError
from pwwd.platform import paths
from pwwd.platform.paths import write_atomically
from pwwd.sinks.journal.report import Section, as_text, rate, sections
from pwwd.sinks.journal.store import Tally, viewing


@click.command("report")
@selection_options
@days_option
@click.option(
    "--html",
    "page_path",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write a page with charts and saved clips, readable by you alone.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, a line for each table.")
def command(
    flags: Flags,
    phrase: str | None,
    client: str | None,
    days: int | None,
    page_path: Path | None,
    as_json: bool,
) -> None:
    """Show false accepts per hour of listening.

    A detection is false if it came during `soak`, or once `wrong` or `review` has marked it.
    """
    with viewing(paths.state_folder(), phrase, client, days) as view:
        found = sections(view.tallies())
        if page_path:
            from pwwd.sinks.journal.page import Page

            page = Page(view, found, unexpired_clips(flags))
    if as_json:
        for section in found:
            click.echo(json.dumps(_facts(section)))
    elif found:
        click.echo("\n\n".join(map(as_text, found)))
    elif phrase or client or days:
        click.echo("Nothing in the journal matches. Plain `pwwd report` shows all of it.")
    else:
        click.echo("The journal is empty. It fills while `pwwd`, `serve` or `soak` listens live.")
    if page_path:
        _write_private(page_path, page.render().encode())
        click.echo(f"Wrote {page_path}", err=True)


def _write_private(path: Path, content: bytes) -> None:
    try:
        if path.is_file():
            path.chmod(0o600)  # The new file takes the old one's permissions.
        elif path.exists():
            raise JournalError(f"{path} is not a regular file: give --html another")
        write_atomically(path, content)
    except OSError as error:
        raise JournalError(
            f"cannot write {path} ({error.strerror}): choose another place"
        ) from None


def _facts(section: Section) -> dict[str, Any]:
    parts = [setup._asdict() | _figures(tally) for setup, tally in section.parts.items()]
    names = {
        name: getattr(section.setup, name) for name in ("phrase", "model", "mode", "sensitivity")
    }
    return names | _figures(section.total) | {"parts": parts}


def _figures(tally: Tally) -> dict[str, Any]:
    found = rate(tally)
    return vars(tally) | {
        "false_per_hour": found.value if found else None,
        "interval": [found.low, found.high] if found else None,
    }
