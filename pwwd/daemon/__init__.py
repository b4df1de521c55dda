"""The loops that join a source, the pipeline and the sinks: `listen`, `replay` and `serve`."""

import threading
import zlib
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from pwwd.config import Flags

if TYPE_CHECKING:
    from pwwd.daemon.live import Listener, Purpose
    from pwwd.pipeline.events import Event

# Short enough for a display to move smoothly.
WATCHED_BLOCK_SECONDS = 0.1


def listen(
    flags: Flags,
    *,
    as_json: bool = False,
    purpose: Purpose = "listen",
    on_event: Callable[[Event], None] | None = None,
    on_turn: Callable[[Listener], None] | None = None,
) -> Listener:
    """Listen until Ctrl-C, SIGTERM or `Listener.stop`, and return the listener for its counts.

    `on_event` replaces the lines on stdout. `on_turn` is called after each block or short wait.
    """
    from pwwd.control.claim import claim
    from pwwd.control.pause import Pause
    from pwwd.platform import heap
    from pwwd.platform.signals import Signals
    from pwwd.sources.microphone import Microphone

    def warm_up() -> None:
        listener.pipeline.detector.warm_up()
        heap.trim()

    heap.use_one_arena()
    with ExitStack() as resources:
        signals = resources.enter_context(Signals())
        settings, config = flags.load(), flags.config_path
        renew_claim = None
        if purpose == "listen" and not flags.phrases and flags.command is None:
            name = f"{zlib.crc32(bytes(config.resolve())):08x}"
            refusal = (
                f"another pwwd already runs the commands of {config}: "
                "watch it with `pwwd events`, or stop it first (`pwwd status` gives its pid)"
            )
            renew_claim = resources.enter_context(claim(name, refusal))
        microphone = resources.enter_context(closing(Microphone(settings)))
        if not Pause().active:
            microphone.open()  # Its process starts while the heavy imports run.

        from pwwd.daemon.controls import Controls
        from pwwd.daemon.live import Listener
        from pwwd.platform.log import set_up_logging
        from pwwd.platform.systemd import is_service
        from pwwd.sinks.output import LiveOutput

        set_up_logging()
        on_event = on_event or resources.enter_context(LiveOutput(as_json, signals.stop)).handle
        listener = resources.enter_context(Listener(settings, microphone, purpose, signals.stop))
        if not is_service() and not listener.pause.active:
            microphone.require_open(lambda: signals.stopping)
        controls = resources.enter_context(Controls(listener, flags, signals, renew_claim))
        # Beside the loop, so that listening starts without waiting for it.
        threading.Thread(target=warm_up).start()
        while not signals.stopping:
            controls.attend()
            watched = purpose == "monitor" or controls.server.followed("monitor")
            events = listener.hear(WATCHED_BLOCK_SECONDS) if watched else listener.hear()
            listener.deliver(events, held=controls.server.held)
            for event in events:
                on_event(event)
                controls.publish(event)
            if on_turn:
                on_turn(listener)
    return listener
