import click

from pwwd.config import PHRASE_OPTIONS, Flags, ServeSettings, settings_options


@click.command("serve")
@settings_options(*PHRASE_OPTIONS)
@click.option(
    "--uri",
    metavar="URI",
    help=f"tcp://HOST:PORT, unix://PATH or stdio://. Unless set, {ServeSettings.uri},"
    " which only this machine can reach.",
)
@click.option(
    "--zeroconf/--no-zeroconf",
    default=None,
    help="Announce the service for Home Assistant to find.",
)
@click.option("--supervisor", is_flag=True, hidden=True)  # For the add-on's entry point.
def command(flags: Flags, uri: str | None, zeroconf: bool | None, supervisor: bool) -> None:
    """Be a wake-word service for Home Assistant.

    It speaks the Wyoming protocol, hears the audio that clients send, and runs no commands.

    \b
      pwwd serve --phrase sakura --uri tcp://0.0.0.0:10400 --zeroconf
    """
    from pwwd.daemon.serve import serve

    serve(flags, uri, zeroconf, supervisor)
