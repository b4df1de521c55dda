import click

from pwwd.config import Flags, settings_options
from pwwd.config.starter import write_starter


@click.command("init")
@settings_options()
def command(flags: Flags) -> None:
    """Write a commented config file, unless there is one."""
    write_starter(flags.config_path)
    click.echo(f"Wrote {flags.config_path}. Put your phrases in it, then run `pwwd`.")
