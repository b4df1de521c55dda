import click

from pwwd.config import Flags, settings_options


@click.command("init")
@settings_options()
def command(flags: Flags) -> None:
    """Write a commented config file, unless there is one."""
    from pwwd.config.edit import write_starter

    write_starter(flags.config_path)
    click.echo(f"Wrote {flags.config_path}. Put your phrases in it, then run `pwwd`.")
