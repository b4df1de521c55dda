import click

from pwwd.cli._duration import parse_duration
from pwwd.config import Flags, settings_options
from pwwd.control import pause
from pwwd.control.client import require_running


@click.command("pause")
@settings_options()
@click.argument("duration", nargs=-1)
def command(flags: Flags, duration: tuple[str, ...]) -> None:
    """Close the microphone, for a time or until `pwwd resume`.

    DURATION is such as 90s, 10m, 2h or 1h30m; a bare number is seconds. The pause holds for
    every listener of yours, and through a restart.
    """
    seconds = parse_duration(" ".join(duration)) if duration else None
    listeners = require_running(kind="listen")
    pause.begin(seconds)
    for listener in listeners:
        listener.ask("pause")
    click.echo(f"The microphone is closed: {pause.Pause()}.")
