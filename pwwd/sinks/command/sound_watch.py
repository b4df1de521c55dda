"""Noticing that a command can make sound. One that cannot has not said a phrase."""

import math
import os
import re
import threading
import time
from pathlib import Path

from pwwd.platform import clock
from pwwd.sinks.command.echoes import CHAIN_SECONDS, Run

# A program that says a phrase lives for several of these.
LOOK_SECONDS = 0.1
_SOUND_LIBRARY = re.compile(rb"/lib(?:pulse|asound|pipewire|jack|sndio|speechd)|/dev/snd/")


def watch_for_sound(run: Run, mark: str) -> None:
    """Call this just before the command starts. `mark` is a NAME=value that only it is given.

    The environment follows every descendant, even one that detaches or is in another unit.
    """
    older = _processes()

    def watch() -> None:
        while not run.audible and run.ended == math.inf:
            if clock.now() - run.started > CHAIN_SECONDS:
                return
            time.sleep(LOOK_SECONDS)
            run.audible = any(_can_play(process, mark) for process in _processes() - older)

    threading.Thread(target=watch, name="sound watch", daemon=True).start()


def _processes() -> set[str]:
    return {entry.name for entry in os.scandir("/proc") if entry.name.isdecimal()}


def _can_play(process: str, mark: str) -> bool:
    folder = Path("/proc", process)
    try:
        marked = mark.encode() in (folder / "environ").read_bytes().split(b"\0")
        return marked and bool(_SOUND_LIBRARY.search((folder / "maps").read_bytes()))
    except OSError:  # It has ended, or is another user's.
        return False
