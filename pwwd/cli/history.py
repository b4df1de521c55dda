import json
from itertools import islice

import click

from pwwd.cli._journal import days_option, selection_options
from pwwd.config import Flags
from pwwd.platform import paths
from pwwd.sinks.journal import report
from pwwd.sinks.journal.store import Entry, viewing

COLUMNS = ("number", "time", "phrase", "score", "verdict", "heard by", "")


@click.command("history")
@selection_options
@days_option
@click.option(
    "--last",
    type=click.IntRange(1, 10**9),
    default=20,
    metavar="N",
    help="How many; 20 unless set.",
)
@click.option("--unjudged", is_flag=True, help="Only those with no verdict.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each.")
def command(
    flags: Flags,
    phrase: str | None,
    client: str | None,
    days: int | None,
    last: int,
    unjudged: bool,
    as_json: bool,
) -> None:
    """List past detections, with their numbers and verdicts.

    Judge any of them with `pwwd wrong NUMBER` or `pwwd right NUMBER`.
    """
    with viewing(paths.state_folder(), phrase, client, days) as view:
        wanted = (entry for entry in view.newest_first() if not (unjudged and entry.verdict))
        entries = list(islice(wanted, last))[::-1]
    if as_json:
        for entry in entries:
            facts = {"number": entry.id, **entry.setup._asdict(), **entry._asdict()}
            del facts["id"], facts["setup"], facts["gives_verdict"]
            click.echo(json.dumps(facts))
    elif entries:
        click.echo("\n".join(report.aligned([COLUMNS, *map(_row, entries)], "><<><<<")))
    else:
        click.echo("The journal has no such detection. It fills while pwwd listens live.")


def _row(entry: Entry) -> tuple[str, ...]:
    return (
        str(entry.id),
        report.moment(entry.at),
        entry.setup.phrase,
        f"{entry.score:.2f}",
        entry.verdict or "-",
        report.source(entry.setup),
        "; ".join(filter(None, (entry.sentence, entry.outcome))),
    )
