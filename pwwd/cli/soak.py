import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from pwwd.cli._duration import parse_duration
from pwwd.config import LISTENING_OPTIONS, Flags, settings_options
from pwwd.control.claim import claim
from pwwd.control.client import Daemon, commands_held, running
from pwwd.control.pause import Pause
from pwwd.errors import ControlError, JournalError
from pwwd.platform import clock, paths
from pwwd.platform.signals import until_stopped
from pwwd.sinks.journal.report import as_text, sections, span
from pwwd.sinks.journal.store import Setup, Tally, viewing

if TYPE_CHECKING:
    from pwwd.daemon.live import Listener

RENEWAL_SECONDS = 0.5
START_ALLOWANCE_SECONDS = 5


@click.command("soak")
@settings_options(*LISTENING_OPTIONS)
@click.option(
    "--duration", metavar="TIME", help="Such as 90s, 10m or 8h. Unless set, until Ctrl-C."
)
@click.option(
    "--serve/--microphone",
    "on_server",
    default=None,
    help="Soak the clients of a running `pwwd serve`, or the microphone. Unless set, the clients"
    " if that is the only pwwd running.",
)
def command(flags: Flags, duration: str | None, on_server: bool | None) -> None:
    """Count false accepts while nobody says the phrase.

    Leave the television on, or talk as usual. No command runs, the service's included, and every
    detection goes to the journal as false.
    """
    seconds = math.inf if duration is None else parse_duration(duration)
    servers = _servers_to_soak(flags, on_server)
    if not servers:
        flags.load()
        if Pause().active:
            raise ControlError(f"the microphone is {Pause()}: resume first")
    before = _soaked()
    where = "the clients of `pwwd serve`" if servers else "the microphone"
    # Two would hold each other off the journal, and neither would measure anything.
    only_soak = claim("soak", "another soak is running: end it, and give one soak every --phrase")
    with only_soak, commands_held():
        click.echo(f"Soaking {where}, with commands off. Do not say the phrase. Ctrl-C ends it.")
        if servers:
            _soak_clients(servers, seconds)
        else:
            _soak_microphone(flags, seconds)
    _summarise(before, _soaked())


def _servers_to_soak(flags: Flags, on_server: bool | None) -> list[Daemon]:
    if on_server and flags.overrides_file:
        raise click.UsageError("--serve soaks with the server's settings: drop the other options.")
    if on_server is False or flags.overrides_file:
        return []
    daemons = running(flags.config)
    servers = [daemon for daemon in daemons if daemon.kind == "serve"]
    if on_server and not servers:
        raise ControlError("`pwwd serve` is not running: start it, or soak the --microphone")
    return servers if on_server or servers == daemons else []


def _soak_microphone(flags: Flags, seconds: float) -> None:
    from pwwd.daemon import listen

    latest_end = clock.now() + seconds + START_ALLOWANCE_SECONDS

    def stop_when_done(listener: Listener) -> None:
        if listener.seconds_heard >= seconds or clock.now() > latest_end:
            listener.stop()

    listener = listen(flags, purpose="soak", on_turn=stop_when_done)
    if listener.journal and (fault := listener.journal.fault):
        raise JournalError(fault)
    if listener.seconds_dead >= 1:
        click.echo(f"Not counted: {span(listener.seconds_dead)} of a muted or dead microphone.")


def _soak_clients(servers: Sequence[Daemon], seconds: float) -> None:
    end = clock.now() + seconds
    with until_stopped():
        while (left := end - clock.now()) > 0:
            for server in servers:
                server.ask("soak")
            time.sleep(min(left, RENEWAL_SECONDS))
    for server in servers:
        server.ask("end-soak")


def _soaked() -> dict[Setup, Tally]:
    with viewing(paths.state_folder()) as view:
        return {setup: tally for setup, tally in view.tallies().items() if setup.soak}


def _summarise(before: dict[Setup, Tally], after: dict[Setup, Tally]) -> None:
    changed = {setup: tally for setup, tally in after.items() if tally != before.get(setup)}
    gained = {setup: tally - before.get(setup, Tally()) for setup, tally in changed.items()}
    for section in sections(gained):
        click.echo(f"\n{as_text(section)}")
    if not gained:
        raise JournalError(
            "no sound came in, so nothing was measured: unmute the microphone, or run `pwwd doctor`"
        )
    if any(tally.false for tally in gained.values()):
        click.echo("\n`pwwd tune` proposes a sensitivity.")
