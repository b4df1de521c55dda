"""Setting up a live listener. The microphone opens while the heavy imports run."""

import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pwwd.config import Flags
from pwwd.control.claim import claim

if TYPE_CHECKING:
    from pww import Detection
    from pwwd.daemon.live import Listener

# Only "listen" runs commands. "soak" counts every detection as false; "monitor" keeps no journal.
Purpose = Literal["listen", "soak", "monitor"]


def listen(
    flags: Flags,
    *,
    as_json: bool = False,
    purpose: Purpose = "listen",
    on_detection: Callable[[Detection], None] | None = None,
    on_turn: Callable[[Listener], None] | None = None,
) -> Listener:
    """Listen until Ctrl-C, SIGTERM or `Listener.stop`, and return the listener for its counts.

    `on_detection` replaces the line on stdout. `on_turn` is called several times a second.
    """
    from pwwd.control.pause import Pause
    from pwwd.platform.signals import Signals
    from pwwd.sources.capture import Source

    with ExitStack() as resources:
        signals = resources.enter_context(Signals())
        settings = flags.load()
        if purpose == "listen" and not flags.phrases and flags.command is None:
            resources.enter_context(_claim_commands(flags.config_path))
        source = Source(settings.device, settings.channel)
        resources.callback(source.close)
        if not Pause().active:
            source.open()

        from pwwd.daemon.live import Listener
        from pwwd.platform.log import set_up_logging
        from pwwd.sinks.output import Announcer

        set_up_logging()
        announce = on_detection or resources.enter_context(Announcer(as_json, signals.stop))
        listener = Listener(flags, settings, source, signals, purpose, announce)
        listener.run(on_turn)
    return listener


def _claim_commands(config: Path) -> AbstractContextManager[None]:
    return claim(
        f"{zlib.crc32(bytes(config.resolve())):08x}",
        f"another pwwd already runs the commands of {config}: "
        "watch it with `pwwd events`, or stop it first (`pwwd status` gives its pid)",
    )
