"""What a live listener costs, on the tests' virtual microphone."""

import statistics
import time

import numpy as np
import soundfile

from benchmarks.processes import cpu_seconds, megabytes, with_children
from pww.audio import SAMPLE_RATE
from pww.tools.acoustics import coloured_noise, with_peak
from pww.tools.bench.streams import Samples
from tests.daemon.running import Running
from tests.sound_server import SoundServer

SECONDS, SETTLING_SECONDS, LAUNCHES = 20, 8, 5
ROOM_PEAK = 150


def time_live(phrase: str, speech: Samples) -> None:
    length = SECONDS * SAMPLE_RATE
    room = with_peak(coloured_noise(length, 0.5, np.random.default_rng(0)), ROOM_PEAK)
    print("\n| Live | Launch to listening | Quiet room | Non-stop speech | Memory |")
    print("|---|---|---|---|---|")
    with SoundServer() as server:
        for name, flags in (("pwwd", ()), ("`--no-verify`", ("--no-verify",))):
            arguments = ("--phrase", phrase, *flags)
            launch = statistics.median(_launch(server, arguments) for _ in range(LAUNCHES))
            listener = Running(server.env, *arguments).logs("listening for")
            family = with_children(listener.process.pid)
            _share_of_a_core(server, family, room[: SETTLING_SECONDS * SAMPLE_RATE])
            quiet, talk = (_share_of_a_core(server, family, x) for x in (room, speech[:length]))
            memory = sum(map(megabytes, family))
            listener.stop()
            print(f"| {name} | {launch:.2f} s | {quiet:.1%} | {talk:.1%} | {memory:.0f} MB |")


def _launch(server: SoundServer, arguments: tuple[str, ...]) -> float:
    began = time.monotonic()
    listener = Running(server.env, *arguments).logs("listening for")
    seconds = time.monotonic() - began
    listener.stop()
    return seconds


def _share_of_a_core(server: SoundServer, family: list[int], sound: Samples) -> float:
    soundfile.write(server.home / "sound.wav", sound, SAMPLE_RATE)
    before, began = sum(map(cpu_seconds, family)), time.monotonic()
    server.play(server.home / "sound.wav")
    return (sum(map(cpu_seconds, family)) - before) / (time.monotonic() - began)
