import click

from pwwd.config import Flags, settings_options
from pwwd.control import pause
from pwwd.control.client import require_running, running


@click.command("resume")
@settings_options()
def command(flags: Flags) -> None:
    """End a pause."""
    was_paused = pause.Pause().active
    pause.end()
    listeners = running(kind="listen") if was_paused else require_running(kind="listen")
    for listener in listeners:
        listener.ask("pause")
    if not was_paused:
        click.echo("It was not paused.")
    else:
        click.echo(
            "Listening again." if listeners else "The pause is over, but pwwd is not running."
        )
