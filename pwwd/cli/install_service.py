from contextlib import suppress

import click

from pwwd.config import Flags, settings_options
from pwwd.errors import ServiceError
from pwwd.platform.systemd import LISTENER, SERVER, Unit, enable_linger, systemctl


@click.command("install-service")
@settings_options()
@click.option("--serve", is_flag=True, help="Run `pwwd serve`, from boot, with nobody logged in.")
@click.option("--remove", "--uninstall", is_flag=True, help="Stop the service and remove it.")
def command(flags: Flags, serve: bool, remove: bool) -> None:
    """Keep pwwd running as a systemd user service.

    It starts now and at every login, with the settings of the config file.
    """
    unit = SERVER if serve else LISTENER
    if remove:
        _remove(unit)
        return
    _check_config(flags)
    click.echo(f"Installed {unit.install(flags.config_path.absolute())}")
    _start(unit)
    if serve:
        try:
            enable_linger()
        except ServiceError as error:
            click.echo(f"{error}. To start at boot: sudo loginctl enable-linger $USER", err=True)


def _check_config(flags: Flags) -> None:
    """A mistake is easier to see here than in the service's log."""
    if not flags.config and not flags.config_path.exists():
        from pwwd.config.edit import write_starter

        write_starter(flags.config_path)
        click.echo(f"Wrote {flags.config_path}: put your phrases in it, then run `pwwd reload`.")
    for phrase in flags.load().to_phrases():
        _ = phrase.pronunciations


def _start(unit: Unit) -> None:
    try:
        systemctl("daemon-reload")
    except ServiceError as error:
        click.echo(f"{error}, so it has not started. It will at the next login.", err=True)
        return
    try:
        systemctl("restart", unit.name)
    except ServiceError as error:
        raise ServiceError(f"{error}: see `journalctl --user -u {unit.name}`") from None
    click.echo("It is running. See `pwwd status`.")


def _remove(unit: Unit) -> None:
    if not (path := unit.path).exists():
        click.echo(f"{unit.name} is not installed.")
        return
    try:
        systemctl("disable", "--quiet", "--now", unit.name)
    except ServiceError as error:
        click.echo(f"{error}, so it may run on until you log out.", err=True)
    unit.remove()
    with suppress(ServiceError):
        systemctl("daemon-reload")
    click.echo(f"Removed {path}. The config and the journal stay.")
