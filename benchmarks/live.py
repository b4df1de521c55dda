"""What listening costs live, beside Porcupine, on the tests' virtual microphone.

python -m benchmarks.live SPEECH TAKES

SPEECH is a long recording of non-stop speech, and TAKES a folder of recordings of one phrase,
named after it. It needs PulseAudio and the `rivals` and `test` extras.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.processes import cpu_seconds, megabytes, with_children
from pww.audio import SAMPLE_RATE, read_audio
from pww.audio.acoustics import BENCHMARK_PEAK, coloured_noise, with_peak
from pww.tools.bench.streams import Samples
from pww.tools.sphinx_aligner import SphinxAligner
from tests.daemon.running import Running
from tests.sound_server import SoundServer, wait_for

SECONDS, SETTLING_SECONDS, TAKES = 60, 15, 30
ROOM_PEAK = 150
# The loop of its makers' demo.
PORCUPINE = """
import pvporcupine, pvrecorder
engine = pvporcupine.create(keywords=["porcupine"])
recorder = pvrecorder.PvRecorder(frame_length=engine.frame_length)
recorder.start()
while True:
    engine.process(recorder.read())
"""


def time_live(phrase: str, speech: Samples, takes: Path | None = None) -> None:
    length = SECONDS * SAMPLE_RATE
    room = with_peak(coloured_noise(length, 0.5, np.random.default_rng(0)), ROOM_PEAK)
    with SoundServer() as server:
        server.add_speakers()
        server.pactl("load-module", "module-suspend-on-idle")  # As on a desktop.
        server.pactl("set-default-source", "mic")
        with _program(server, sys.executable, "-c", PORCUPINE) as porcupine:
            wait_for(server.recorders, "Porcupine")
            pwwd = Running(server.env, "--phrase", phrase).logs("listening for")
            families = with_children(pwwd.process.pid), [porcupine.pid]
            _cpu(server, families, room[: SETTLING_SECONDS * SAMPLE_RATE])
            print("\n| Live CPU, ms a second | pwwd | Porcupine 1.9.5 | Ratio |\n|---|---|---|---|")
            for name, heard, played in (
                ("Quiet room", room, None),
                ("Non-stop speech", speech[:length], None),
                ("Speech from the speakers", _echo_of(speech[:length]), speech[:length]),
            ):
                ours, theirs = _cpu(server, families, heard, played)
                print(f"| {name} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)
            print(f"\npwwd's memory: {sum(map(megabytes, families[0])):.0f} MB")
            pwwd.stop()
        if takes:
            delays = _delays(server, takes, room)
            print(f"Median delay of {len(delays)} takes: {1000 * statistics.median(delays):.0f} ms")


@contextmanager
def _program(server: SoundServer, *command: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, env=server.env, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def _echo_of(sound: Samples) -> Samples:
    return np.pad(sound // 2, (SAMPLE_RATE // 10, 0))


def _cpu(
    server: SoundServer,
    families: tuple[list[int], ...],
    heard: Samples,
    played: Samples | None = None,
) -> list[float]:
    """Milliseconds a second, for each family of processes."""

    def used() -> list[float]:
        return [sum(map(cpu_seconds, family)) for family in families]

    before, began = used(), time.monotonic()
    server.play_together(heard, played)
    seconds = time.monotonic() - began
    return [1000 * (now - then) / seconds for now, then in zip(used(), before, strict=True)]


def _delays(server: SoundServer, takes: Path, room: Samples) -> list[float]:
    """From each take's force-aligned end reaching a plain recorder, to pwwd's line."""
    phrase, aligner = takes.name.replace("-", " "), SphinxAligner()
    said, ends = np.zeros(0, np.int16), []
    for take in map(read_audio, sorted(takes.iterdir())[:TAKES]):
        if words := [word for word in aligner.align(take, phrase) if word.text]:
            ends.append(len(said) / SAMPLE_RATE + words[-1].ends[-1] / 100)
            said = np.concatenate([said, with_peak(take.astype(np.float32), BENCHMARK_PEAK)])
    soundfile.write(server.home / "takes.wav", said + np.resize(room, len(said)), SAMPLE_RATE)
    pwwd = Running(server.env, "--phrase", phrase, "--json", stdout=subprocess.PIPE)
    pwwd.logs("listening for")
    time.sleep(SETTLING_SECONDS)
    record = "parec", "-d", "mic", "--rate=16000", "--channels=1", "--latency-msec=20"
    with ThreadPoolExecutor() as threads, _program(server, *record) as recorder:
        blocks = threads.submit(_timed, iter(recorder.stdout.read1, b""))
        lines = threads.submit(_timed, pwwd.process.stdout)
        try:
            server.play(server.home / "takes.wav")
            time.sleep(1)
        finally:
            pwwd.stop()
    arrivals, audio = zip(*blocks.result(), strict=True)
    # When the audio began, by the blocks that were least held up.
    heard = np.cumsum([len(block) for block in audio]) / 2 / SAMPLE_RATE
    began = np.percentile(np.array(arrivals) - heard, 10)
    recorded = np.frombuffer(b"".join(audio), np.int16)
    spectra = np.fft.rfft(recorded), np.fft.rfft(said, len(recorded))
    began += np.fft.irfft(spectra[0] * spectra[1].conj()).argmax() / SAMPLE_RATE
    delays = [min((at - began - end for end in ends), key=abs) for at, _ in lines.result()]
    return [delay for delay in delays if abs(delay) < 1.5]


def _timed(parts: Iterator[bytes]) -> list[tuple[float, bytes]]:
    return [(time.monotonic(), part) for part in parts]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    time_live("hey orbit", read_audio(sys.argv[1]), Path(sys.argv[2]))
