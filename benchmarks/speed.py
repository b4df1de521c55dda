"""Times what users call, beside Porcupine and microWakeWord.

python -m benchmarks.speed SPEECH TAKES

SPEECH is a long recording of non-stop speech, and TAKES a folder of recordings of one phrase,
named after it. It needs PulseAudio and the `rivals` and `test` extras.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import islice, product
from pathlib import Path

import soundfile

import pww
from benchmarks import serve
from benchmarks.live import time_live
from pww.audio import SAMPLE_RATE, read_audio
from pww.text.phrase import MOST_PHRASES
from pww.tools.bench.rivals import MicroWakeWord, Porcupine
from pww.tools.bench.streams import Samples
from tests.journal.support import fill

REPEATS = 7
DETECTIONS_A_DAY = 100
PHRASE = "hey orbit"
VERBS = ["open", "close", "start", "check", "find", "hello", "okay", "switch", "dim", "call"]
NOUNS = ["garage", "kitchen", "window", "jarvis", "radio"]
SYLLABLES = [["zor", "kwi", "vam", "plo", "dre", "sku", "mip", "tra"]] * 3


def cpu_seconds(works: Sequence[Callable[[], object]]) -> list[float]:
    """Each one's median, child processes included. They take turns, as a machine's speed drifts."""

    def used() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    times: list[list[float]] = [[] for _ in works]
    for _ in range(REPEATS):
        for own, work in zip(times, works, strict=True):
            before = used()
            work()
            own.append(used() - before)
    return [statistics.median(own) for own in times]


def program(folder: Path, *arguments: object) -> Callable[[], object]:
    command = [sys.executable, "-m", *map(str, arguments)]
    environment = os.environ | {"XDG_CONFIG_HOME": str(folder), "XDG_STATE_HOME": str(folder)}
    return lambda: subprocess.run(command, env=environment, check=True, capture_output=True)


def detector(speech: Samples, phrases: list[str], chunk: int) -> Callable[[], object]:
    listener = pww.Detector(phrases, verify=False)
    return lambda: [
        listener.process(speech[at : at + chunk]) for at in range(0, len(speech), chunk)
    ]


def time_listening(speech: Samples, folder: Path) -> None:
    soundfile.write(folder / "speech.wav", speech, SAMPLE_RATE)
    listen = ("pwwd", "--phrase", PHRASE, "--input", folder / "speech.wav")
    fifty = [f"{verb} {noun}" for verb, noun in product(VERBS, NOUNS)]
    minutes = len(speech) / SAMPLE_RATE / 60
    short = speech[: 120 * SAMPLE_RATE]
    rows: list[tuple[str, Samples, Callable[[], object]]] = [
        (
            "Porcupine 1.9.5, C function",
            short,
            lambda: Porcupine().listen(["porcupine"], [short], 0.5),
        ),
        ("microWakeWord", short, lambda: MicroWakeWord().listen(["okay nabu"], [short], 0.9)),
        ("`pwwd --input`, whole process", speech, program(folder, *listen)),
        ("The same with `--no-verify`", speech, program(folder, *listen, "--no-verify")),
        ("`Detector`, engine alone, 1 s chunks", short, detector(short, [PHRASE], SAMPLE_RATE)),
        ("The same, 20 ms chunks", short, detector(short, [PHRASE], 320)),
        ("The same, 1 s chunks, 50 phrases", short, detector(short, fifty, SAMPLE_RATE)),
    ]
    print(f"| {minutes:.0f} minutes of speech | CPU, ms a second | Against Porcupine |")
    print("|---|---|---|")
    porcupine = 0.0
    for (name, audio, _), seconds in zip(rows, cpu_seconds([row[2] for row in rows]), strict=True):
        cost = 1000 * seconds * SAMPLE_RATE / len(audio)
        porcupine = porcupine or cost
        print(f"| {name} | {cost:.2f} | {cost / porcupine:.2f} |", flush=True)


def time_commands(takes: Path, folder: Path) -> None:
    recordings = sorted(takes.iterdir())[:4]
    for day in range(365):
        heard = [(-score / 5, None) for score in range(DETECTIONS_A_DAY)]
        fill(folder / "pwwd", heard, hours=24, at=time.time() - day * 86_400)
    invented = map("".join, product(*SYLLABLES))
    many = folder / "many.yaml"
    many.write_text(f"phrases: {list(islice(invented, MOST_PHRASES))}")
    rows = {
        "pwwd --input, one short file": ("pwwd", "--phrase", takes.name, "--input", recordings[0]),
        "The same, 500 invented phrases": ("pwwd", "--config", many, "--input", recordings[0]),
        "pwwd check": ("pwwd", "check", PHRASE),
        "pwwd enroll, four takes": ("pwwd", "enroll", "--dry-run", takes.name, *recordings),
        "pwwd report, a year's journal": ("pwwd", "report"),
        "pww phones, unknown word": ("pww", "phones", "zorblaxian"),
        "pww export": ("pww", "export", "--phrase", PHRASE, "--out", folder / "firmware"),
    }
    print("\n| Command | CPU, seconds |\n|---|---|")
    programs = [program(folder, *arguments) for arguments in rows.values()]
    for name, seconds in zip(rows, cpu_seconds(programs), strict=True):
        print(f"| {name} | {seconds:.2f} |")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    talk, takes = read_audio(sys.argv[1]), Path(sys.argv[2])
    with tempfile.TemporaryDirectory() as scratch:
        time_listening(talk, Path(scratch))
        time_commands(takes, Path(scratch))
    time_live(PHRASE, talk, takes)
    print()
    serve.main([takes.name, str(takes), sys.argv[1]])
