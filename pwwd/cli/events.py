import json
from contextlib import suppress

import click

from pwwd.config import Flags, settings_options
from pwwd.control.client import follow, require_running


@click.command("events")
@settings_options()
def command(flags: Flags) -> None:
    """Print the running pwwd's detections as lines of JSON.

    With --config, only from those that use that file.
    """
    with suppress(KeyboardInterrupt):
        for event in follow(require_running(flags.config)):
            click.echo(json.dumps(event))
