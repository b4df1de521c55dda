"""A user's home in which to run pwwd, and speech that the current model is sure of."""

import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from pww import Detection, Detector
from pww.audio import read_audio
from pww.text.phrase import Phrase
from pwwd.cli import pwwd
from pwwd.config import PhraseSettings
from pwwd.pipeline.events import Audio, Listening, Wake
from pwwd.sinks.journal.store import Entry, Setup, Tally, day_of, viewing, writing
from pwwd.sinks.journal.tuning import present_model
from tests.sound_server import private_environment, wait_for

ROOT = Path(__file__).resolve().parents[2]
PHRASE = "smart mirror"


class Home:
    def __init__(self, path, env=None):
        self.path = path
        self.env = (env or private_environment(path)) | {"PYTHONPATH": str(ROOT)}
        self.state = path / ".local/state/pwwd"
        self.config = path / ".config/pwwd/config.yaml"
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.wait()

    def configure(self, text):
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.config.write_bytes(text.encode())

    def invoke(self, *args, typed=None, **variables):
        """In this process, which is quicker. A PwwError is raised, not printed."""
        env = dict.fromkeys(os.environ) | self.env | variables
        return CliRunner().invoke(pwwd, args, input=typed, env=env, catch_exceptions=False).stdout

    def run(self, *args, **options):
        command = [sys.executable, "-m", "pwwd", *args]
        return subprocess.run(command, env=self.env, capture_output=True, timeout=60, **options)

    def start(self, *args, ready, **options):
        """Returns the process once `ready` is in its output, which `process.log()` gives."""
        path = self.path / f"{len(self._processes)}.log"
        with path.open("w") as log:
            command = [sys.executable, "-m", "pwwd", *args]
            process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log, **options)
        self._processes.append(process)
        process.log = path.read_text
        wait_for(lambda: ready in process.log() or process.poll() is not None, ready)
        assert ready in process.log()
        return process

    def report(self, *args):
        return [json.loads(line) for line in self.invoke("report", "--json", *args).splitlines()]

    def entries(self):
        return entries(self.state)


def entries(folder):
    with viewing(folder) as view:
        return list(view.newest_first())[::-1]


def total(folder, **selection):
    with viewing(folder, **selection) as view:
        return sum(view.tallies().values(), Tally())


def setup(**changed):
    model = present_model(changed.get("mode") != "engine")
    return Setup(PHRASE, "", 0.5, model, "verifier", "", False)._replace(**changed)


def fill(folder, heard, hours=1.0, at=None, **changed):
    """`heard` is pairs of score and verdict. Returns their entries."""
    at, how = at or time.time(), setup(**changed)
    with writing(folder) as transaction:
        transaction.add_listening(how, day_of(at), hours * 3600)
        return [
            transaction.add_detection(Entry(how, at, score, -9.0, 0.8, -20.0, verdict))
            for score, verdict in heard
        ]


def second(*phrases, dead=False):
    """The pipeline's event for a second of silence."""
    return Audio(bytes(32000), Listening(phrases or (Phrase(PHRASE),), "model", True), dead)


def wake(command=None, score=-3.5):
    return Wake(Detection(PHRASE, 1.0, score, 0.8, -20.0, -7.25), PhraseSettings(PHRASE, command))


@cache
def spoken(clips, phrase=PHRASE):
    """The surest of several recordings, trimmed to the phrase and a little on each side."""
    detector, found = Detector([phrase], verify=False, sensitivity=1), []
    for path in sorted((clips / phrase.replace(" ", "-")).glob("*.opus"))[:12]:
        audio = read_audio(path)
        found += [(heard, audio) for heard in detector.process(audio) + detector.flush()]
    best, audio = max(found, key=lambda pair: pair[0].score)
    start, end = (round(16000 * at) for at in (best.time - best.duration - 0.5, best.time + 0.2))
    return np.pad(audio[max(start, 0) : end], (0, 12000))
