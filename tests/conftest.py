"""The speech that tests hear.

The recordings in ../shared/clips, or in $PWW_TEST_CLIPS, are no part of the repository. Without
them, Flite says the wake phrases and Debian's pocketsphinx-testdata gives the talk.
"""

import os
import shutil
import signal
import subprocess
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

CLIPS = Path(os.environ.get("PWW_TEST_CLIPS", Path(__file__).resolve().parents[2] / "shared/clips"))
TESTDATA = Path("/usr/share/pocketsphinx/test/data")
RATE = 16_000
PHRASES = ("alexa", "computer", "smart-mirror")
VOICES, PACES, PITCHES = ("slt", "rms", "awb", "kal16"), (1.1, 1.3), (1, 0.96, 1.04, 0.92, 1.08)

# Mirrors of Hugging Face advise a wait of decades, which overflows in httpcore2 as it connects.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "300"


def pytest_configure():
    """Under `nohup` or `&` these are ignored, and programs under test would inherit that."""
    for number, usual in (
        (signal.SIGHUP, signal.SIG_DFL),
        (signal.SIGINT, signal.default_int_handler),
    ):
        signal.signal(number, usual)


def pytest_report_header():
    if CLIPS.is_dir():
        return f"speech: the recordings in {CLIPS}"
    return f"speech: Flite and pocketsphinx-testdata, since there is no {CLIPS}"


def _testdata():
    if not TESTDATA.is_dir():
        pytest.skip("needs Debian's pocketsphinx-testdata: run script/setup")
    return TESTDATA


def _write(path, samples):
    """As WAV whatever the name: readers go by the content, and Opus takes seconds to encode."""
    soundfile.write(path, samples, RATE, format="WAV")


def _say(phrase, folder):
    """Forty takes, each with a little silence around it and the hiss of a quiet room."""
    if not shutil.which("flite"):
        pytest.skip("needs flite: run script/setup")
    folder.mkdir()
    said, rng = [], np.random.default_rng(0)
    for pace, voice in product(PACES, VOICES):
        wav = folder.with_suffix(".wav")
        options = ["-voice", voice, "--setf", f"duration_stretch={pace}"]
        # Without the sanitisers, which find a fault in Flite's own code.
        plain = os.environ | {"LD_PRELOAD": ""}
        subprocess.run(["flite", *options, "-t", phrase, "-o", wav], check=True, env=plain)
        said.append(soundfile.read(wav)[0])
    for number, (pitch, samples) in enumerate(product(PITCHES, said)):
        take = np.pad(soxr.resample(samples, RATE * pitch, RATE), RATE // 2)
        take = 0.3 * take / np.abs(take).max() + rng.normal(0, 5e-4, len(take))
        _write(folder / f"{number:02}.opus", take)


def _talk(path):
    """Two minutes of read English: one real reader, at five pitches."""
    talk = np.concatenate(
        [soundfile.read(p)[0] for p in sorted(_testdata().glob("librivox/*.wav"))]
    )
    voices = [soxr.resample(talk, RATE * pitch, RATE) for pitch in PITCHES]
    _write(path, np.concatenate(voices))


class StandIns(Path):
    """Laid out as the recordings are. Each entry is made when first named, or skips the test."""

    def __truediv__(self, name):
        entry = Path(name).parts[0]
        made = Path(self, entry)
        if made.exists():
            pass
        elif entry in PHRASES:
            _say(entry.replace("-", " "), made)
        elif entry == "background.opus":
            _talk(made)
        else:
            pytest.skip(f"needs the recordings in {CLIPS / entry}")
        return Path(self, name)


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A folder with 40 takes of each of PHRASES, and talk in background.opus."""
    return CLIPS if CLIPS.is_dir() else StandIns(tmp_path_factory.mktemp("clips"))


@pytest.fixture(scope="session")
def recorded_clips():
    """The same, for a test that means nothing without many real speakers."""
    if not CLIPS.is_dir():
        pytest.skip(f"needs the recordings in {CLIPS}")
    return CLIPS


@pytest.fixture(scope="session")
def testdata():
    """A few recordings of real people, which every checkout can have."""
    return _testdata()
