import click

from pwwd.config import Flags, settings_options
from pwwd.control.client import require_running
from pwwd.errors import ControlError


@click.command("reload")
@settings_options()
def command(flags: Flags) -> None:
    """Have the running pwwd read its config again.

    Listening goes on meanwhile. If the file has a mistake, the old settings stay. With --config,
    only those that use that file reload.
    """
    failures = []
    for daemon in require_running(flags.config):
        try:
            daemon.ask("reload")
        except ControlError as error:
            failures.append(error)
        else:
            click.echo(f"Reloaded {daemon.config} (pid {daemon.pid}).")
    if failures:
        raise failures[0]
