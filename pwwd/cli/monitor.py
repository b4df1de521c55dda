import json
from contextlib import suppress
from dataclasses import asdict

import click

from pwwd.config import LISTENING_OPTIONS, Flags, settings_options
from pwwd.control.client import follow, running
from pwwd.diagnosis.meter import Meter
from pwwd.pipeline.events import Event, Understood, Wake


@click.command("monitor")
@settings_options(*LISTENING_OPTIONS)
def command(flags: Flags) -> None:
    """Show the level, the phones heard and each score, live.

    It shows what the running pwwd hears. If none is running, or a flag changes a setting, it
    listens by itself and runs no command.
    """
    meter = Meter()
    listeners = [] if flags.overrides_file else running(flags.config, "listen")
    if not listeners:
        _listen_alone(flags, meter)
        return
    with suppress(KeyboardInterrupt):
        for message in follow(listeners[:1], "monitor"):
            if "heard" in message:
                meter.note(message["heard"])
            else:
                meter.show(message)


def _listen_alone(flags: Flags, meter: Meter) -> None:
    from pwwd.daemon import listen
    from pwwd.daemon.status import Observer

    def note(event: Event) -> None:
        if isinstance(event, Wake):
            meter.note(asdict(event.detection))
        elif isinstance(event, Understood):
            meter.note(json.loads(event.result.to_json()))

    listen(flags, purpose="monitor", on_event=note, on_turn=Observer(meter.show).look)
