"""The `pwwd` command."""

import os
from pathlib import Path
from typing import Any

import click

from pww.cli._common import Commands, run
from pwwd.config import LISTENING_OPTIONS, Flags, settings_options
from pwwd.platform import forbid_core_dumps

SECTIONS = {
    "Set it up": ("init", "install-service", "serve"),
    "Choose a phrase": ("check", "enroll"),
    "Control it while it runs": ("status", "pause", "resume", "reload", "events"),
    "Find out why it does not hear": ("doctor", "devices", "monitor"),
    "Stop it firing by mistake": ("wrong", "right", "history", "review", "soak", "report", "tune"),
}


class _Subcommands(Commands):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """A word that is no subcommand is a misspelt one, or a value that lacks its flag."""
        known = self.list_commands(ctx)
        if args[0] not in known and not ctx.resilient_parsing:
            ctx.fail(f"{args[0]!r} is not a subcommand: {_hint(args[0], known)}")
        return super().resolve_command(ctx, args)


def _hint(word: str, subcommands: list[str]) -> str:
    from difflib import get_close_matches

    if near := get_close_matches(word, subcommands, n=1, cutoff=0.75):
        return f"did you mean `{near[0]}`?"
    if Path(word).suffix:
        return "put --input before a recording, or --config before a config file."
    return "write a phrase as --phrase 'hey orbit'."


@click.group(
    cls=_Subcommands,
    package="pwwd.cli",
    invoke_without_command=True,
    subcommand_metavar="[COMMAND]",
    sections=SECTIONS,
)
@settings_options(*LISTENING_OPTIONS, "command")
@click.option(
    "--input",
    "recording",
    metavar="FILE|-",
    help="Hear a recording at full speed, not the microphone. - is raw 16 kHz 16-bit mono on stdin."
    " Runs no command but that of --run.",
)
@click.option("--json", "as_json", is_flag=True, help="Print each detection as a line of JSON.")
@click.version_option(package_name="pwwd")
def pwwd(flags: Flags, recording: str | None, as_json: bool) -> None:
    """Listen for a phrase, and run a command when it is said.

    \b
      pwwd --phrase sakura --run 'notify-send hi'
      pwwd init; pwwd install-service      to keep it listening
    """
    subcommand = click.get_current_context().invoked_subcommand
    if subcommand:
        if recording is not None or as_json:
            raise click.UsageError(f"--input and --json do not go before `{subcommand}`.")
    elif recording is not None:
        from pwwd.daemon.replay import replay

        replay(flags, recording, as_json=as_json)
    else:
        from pwwd.daemon import listen

        listen(flags, as_json=as_json)


def main() -> None:
    forbid_core_dumps()
    # NumPy would start a thread a core, to spin and never be used. This bypasses `os.environ`,
    # so commands do not inherit it.
    os.putenv("OPENBLAS_NUM_THREADS", "1")
    run(pwwd, "pwwd")
