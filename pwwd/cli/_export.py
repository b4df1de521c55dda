"""`pww export`: an ESP-IDF project that listens for the phrases.

Phrases must mean here just what they mean to the daemon, so this command shares its flags and its
config. pww knows nothing of pwwd, and finds it through the entry point in pyproject.toml.
"""

import shlex
from pathlib import Path

import click

from pww.export import BOARDS, board_in, make_project, write_project
from pwwd.config import Flags, settings_options


@click.command("export")
@settings_options("phrase", "phones", "sensitivity", "language", "energy_gate")
@click.option(
    "--out",
    "folder",
    required=True,
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="The project's folder. Export into it again to change the phrases.",
)
@click.option(
    "--board",
    type=click.Choice(list(BOARDS), case_sensitive=False),
    help="The microphone's preset: inmp441, unless the folder was exported with another. "
    "`idf.py menuconfig` has other pins and microphones.",
)
@click.option("--force", is_flag=True, help="Overwrite the files that you have edited.")
def command(flags: Flags, folder: Path, board: str | None, force: bool) -> None:
    """Write an ESP-IDF project for the ESP32-S3.

    It hears what `pwwd --no-verify` would, given the same phrases or config.
    """
    settings = flags.load()
    board = board or board_in(folder)
    project = make_project(settings.to_phrases(), board=board, energy_gate=settings.energy_gate)
    outcome = write_project(project.files, folder, force=force)

    notes = [*project.warnings]
    notes += [f"kept your edited {name}; --force would undo that" for name in outcome.kept]
    if any(phrase.command for phrase in settings.phrases):
        notes.append("a board cannot run the config's commands: see main/hooks.h")
    if "sdkconfig.defaults" in outcome.written and (folder / "sdkconfig").exists():
        notes.append("sdkconfig overrides the new sdkconfig.defaults: delete it to use them")
    for note in notes:
        click.echo(f"pww: {note}", err=True)
    click.echo(f"Exported {', '.join(repr(phrase.phrase) for phrase in settings.phrases)}")
    click.echo("\n".join(project.memory.describe()))
    click.echo(f"Next: cd {shlex.quote(str(folder))} && idf.py build flash monitor")
