"""`pww export`: an ESP-IDF project or an ESPHome satellite that listens for the phrases.

Phrases must mean here just what they mean to the daemon, so this command shares its flags and its
config. pww knows nothing of pwwd, and finds it through the entry point in pyproject.toml.
"""

import shlex
from pathlib import Path

import click

from pww.export import BOARDS, board_in, make_esphome_project, make_project, write_project
from pww.export.esphome import SATELLITE, SECRETS, TABLE
from pww.export.folder import ExportError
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
    "--esphome",
    is_flag=True,
    help="Write an ESPHome component and a voice satellite's YAML instead.",
)
@click.option(
    "--board",
    type=click.Choice(list(BOARDS), case_sensitive=False),
    help="The microphone's preset: inmp441, unless the folder was exported with another. "
    "For other pins and microphones, use `idf.py menuconfig` or edit the YAML.",
)
@click.option("--force", is_flag=True, help="Overwrite the files that you have edited.")
def command(flags: Flags, folder: Path, esphome: bool, board: str | None, force: bool) -> None:
    """Write firmware for the ESP32-S3: an ESP-IDF project, or ESPHome's YAML.

    It hears what `pwwd --no-verify` would, given the same phrases or config.
    """
    settings = flags.load()
    if (folder / ("components/pww/exported.c" if esphome else TABLE)).is_file():
        kind, cure = ("ESP-IDF", "leave out") if esphome else ("ESPHome", "add")
        raise ExportError(f"{folder} holds an {kind} export: {cure} --esphome, or choose another")
    phrases, gate = settings.to_phrases(), settings.energy_gate
    if esphome:
        project = make_esphome_project(phrases, board=board, energy_gate=gate, folder=folder)
        hooks, next_step = (
            "on_wake_word_detected",
            f"esphome run {SATELLITE}  # after filling in {SECRETS}",
        )
    else:
        project = make_project(phrases, board=board or board_in(folder), energy_gate=gate)
        hooks, next_step = "main/hooks.h", "idf.py build flash monitor"
    outcome = write_project(
        project.files, folder, force=force, editable=project.editable, if_absent=project.if_absent
    )

    notes = [*project.warnings]
    for name in outcome.kept:
        todo = ", so set its phrases and board yourself" if name in project.editable else ""
        notes.append(f"kept your edited {name}{todo}; --force would undo that")
    if any(phrase.command for phrase in settings.phrases):
        notes.append(f"a board cannot run the config's commands: see {hooks}")
    if any(phrase.sentences for phrase in settings.phrases):
        notes.append("a board hears only the phrases, and none of the config's sentences")
    if "sdkconfig.defaults" in outcome.written and (folder / "sdkconfig").exists():
        notes.append("sdkconfig overrides the new sdkconfig.defaults: delete it to use them")
    for note in notes:
        click.echo(f"pww: {note}", err=True)
    click.echo(f"Exported {', '.join(repr(phrase.phrase) for phrase in settings.phrases)}")
    click.echo("\n".join(project.memory.describe()))
    click.echo(f"Next: cd {shlex.quote(str(folder))} && {next_step}")
