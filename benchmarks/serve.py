"""CPU time and delay of `pwwd serve`, held to one core, under many streams in real time.

Each stream is non-stop speech from its own place in SPEECH. Some have one of the RECORDINGS of
PHRASE cut into it. All of it stays on loopback, and the journal goes to a temporary folder.
"""

import io
import os
import re
import selectors
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import click
import numpy as np
from wyoming.audio import AudioChunk, AudioStart
from wyoming.event import Eventable, read_event, write_event
from wyoming.info import Describe

from benchmarks.processes import cpu_seconds, megabytes
from pww.audio import SAMPLE_RATE, read_audio

MARGIN = SAMPLE_RATE
LEAD_SECONDS, TAIL_SECONDS = 0.5, 2


@click.command(help=__doc__)
@click.argument("phrase")
@click.argument("recordings", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("speech", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--streams", type=click.IntRange(1, 250), default=100, show_default=True)
@click.option("--wake-ups", default=25, show_default=True, help="Streams that hold the phrase.")
@click.option("--seconds", type=click.IntRange(8, 120), default=20, show_default=True)
@click.option(
    "--chunk-ms", type=click.IntRange(10, 200), default=10, help="Home Assistant's is 10."
)
def main(
    phrase: str,
    recordings: Path,
    speech: Path,
    streams: int,
    wake_ups: int,
    seconds: int,
    chunk_ms: int,
) -> None:
    scripts = list(_scripts(recordings, speech, streams, wake_ups, seconds, chunk_ms))
    with _server(phrase) as (pid, port):
        cpu_before, began = cpu_seconds(pid), time.monotonic()
        delays, describe_delays = _play(port, scripts, chunk_ms / 1000)
        cpu = cpu_seconds(pid) - cpu_before
        late = time.monotonic() - began - seconds - LEAD_SECONDS - TAIL_SECONDS
        peak = megabytes(pid, "at most")
    print(
        f"{streams} streams for {seconds} s, in chunks of {chunk_ms} ms, with {wake_ups} wake-ups"
    )
    print(f"server: {cpu / seconds:.0%} of its core, {peak:.0f} MB at most")
    print(f"{len(delays)} detections, after the phrase's end: {_spread(delays)}")
    print(f"describe, on a new connection: {_spread(describe_delays)}")
    if late > 0.5:
        print(f"not valid: the clients ended {late:.1f} s late, so the machine was too busy")


def _scripts(
    recordings: Path, speech: Path, streams: int, wake_ups: int, seconds: int, chunk_ms: int
) -> Iterator[list[bytes]]:
    """Encoded beforehand, so that one process can keep time for all the clients."""
    background, random = read_audio(speech), np.random.default_rng(0)
    length, step = seconds * SAMPLE_RATE, chunk_ms * SAMPLE_RATE // 1000
    header = _encoded(AudioChunk(SAMPLE_RATE, 2, 1, bytes(2 * step), 0))[: -2 * step]
    takes = cycle(read_audio(path) for path in sorted(recordings.iterdir()))
    for number in range(streams):
        audio = background.take(np.arange(length) + random.integers(len(background)), mode="wrap")
        if number < wake_ups:
            take = next(takes)[: length - 3 * MARGIN]
            start = random.integers(MARGIN, length - MARGIN - len(take))
            audio[start : start + len(take)] = take
        yield [header + audio[at : at + step].tobytes() for at in range(0, length - step + 1, step)]


@contextmanager
def _server(phrase: str) -> Iterator[tuple[int, int]]:
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        folders = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"), home)
        arguments = ["serve", "--phrase", phrase, "--uri", "tcp://127.0.0.1:0"]
        os.sched_setaffinity(0, cores[:1])
        server = subprocess.Popen(
            [sys.executable, "-m", "pwwd", *arguments], env=os.environ | folders, stderr=log
        )
        os.sched_setaffinity(0, cores[1:] or cores)
        try:
            while not (found := re.search(r"Serving .*:(\d+)\n", Path(log.name).read_text())):
                if server.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.1)
            yield server.pid, int(found[1])
        finally:
            server.terminate()
            server.wait()


def _play(port: int, scripts: list[list[bytes]], period: float) -> tuple[list[float], list[float]]:
    """A chunk is due when its last sample would have been spoken; a late one counts as delay."""
    selector, delays, describe_delays = selectors.DefaultSelector(), [], []

    def connect(first: Eventable, began: float) -> socket.socket:
        client = socket.create_connection(("127.0.0.1", port), timeout=10)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        client.sendall(_encoded(first))
        selector.register(client, selectors.EVENT_READ, (client.makefile("rb", 0), began))
        return client

    def take_replies_until(deadline: float) -> None:
        while True:
            for key, _ in selector.select(deadline - time.monotonic()):
                incoming, began = key.data
                event = read_event(incoming)
                if event and event.type == "detection":
                    delays.append(time.monotonic() - began - event.data["timestamp"] / 1000)
                elif event and event.type == "info":
                    describe_delays.append(time.monotonic() - began)
                    selector.unregister(key.fileobj)
                else:
                    sys.exit(f"the server dropped a stream: {event}")
            if time.monotonic() >= deadline:
                return

    start = time.monotonic() + LEAD_SECONDS
    clients = [connect(AudioStart(SAMPLE_RATE, 2, 1), start) for _ in scripts]
    for number, chunks in enumerate(zip(*scripts, strict=True), 1):
        take_replies_until(start + number * period)
        for client, chunk in zip(clients, chunks, strict=True):
            client.sendall(chunk)
        if number % round(0.5 / period) == 0:
            connect(Describe(), time.monotonic())
    take_replies_until(time.monotonic() + TAIL_SECONDS)
    return delays, describe_delays


def _encoded(message: Eventable) -> bytes:
    data = io.BytesIO()
    write_event(message.event(), data)
    return data.getvalue()


def _spread(seconds: list[float]) -> str:
    if not seconds:
        return "none"
    median, most, worst = np.percentile(seconds, [50, 95, 100]) * 1000
    return f"median {median:.0f} ms, 95% within {most:.0f} ms, worst {worst:.0f} ms"


if __name__ == "__main__":
    main()
