"""What the commands that read the journal share."""

from collections.abc import Callable
from typing import Any

import click

from pwwd.config import Flags, settings_options
from pwwd.platform import paths
from pwwd.sinks.journal.clips import Clips
from pwwd.sinks.journal.records import Limits

client_option = click.option(
    "--client", metavar="ADDRESS", help="Only this client of `pwwd serve`, as `report` names it."
)


def selection_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command `flags`, `phrase` and `client`."""
    phrase_option = click.option("--phrase", metavar="TEXT", help="Only this phrase.")
    return phrase_option(client_option(settings_options()(function)))


def unexpired_clips(flags: Flags) -> Clips:
    """Clips may have outlived their limit while no listener ran."""
    clips, limits = Clips(paths.state_folder()), Limits.of(flags.load(need_phrases=False))
    if limits.save_clips:  # Otherwise they were saved under another config, with other limits.
        clips.prune(limits)
    return clips
