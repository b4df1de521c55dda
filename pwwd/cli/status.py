import json
from typing import Any

import click

from pwwd.config import Flags, settings_options
from pwwd.control.client import require_running


@click.command("status")
@settings_options()
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each running pwwd.")
def command(flags: Flags, as_json: bool) -> None:
    """Say what the running pwwd is doing.

    With --config, only those that use that file.
    """
    reports = [
        daemon.ask("status") | {"pid": daemon.pid, "config": daemon.config}
        for daemon in require_running(flags.config)
    ]
    click.echo(
        "\n".join(map(json.dumps, reports)) if as_json else "\n\n".join(map(_table, reports))
    )


def _table(report: dict[str, Any]) -> str:
    return "\n".join(
        f"{name.replace('_', ' ') + ':':18}{_text(value)}"
        for name, value in report.items()
        if value is not None
    )


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) or "none") if isinstance(value, list) else str(value)
