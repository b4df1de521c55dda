"""Real people's voices, in every checkout."""

import json
import subprocess
import sys

import pytest

from pww import Detector
from pww.audio import read_audio
from tests.sound_server import private_environment

SAID = {
    "cards/001.wav": ["ten of clubs"],
    "cards/005.wav": ["eight of spades", "seven of hearts"],
    "librivox/sense_and_sensibility_01_austen_64kb-0870.wav": ["john dashwood"],
    "librivox/sense_and_sensibility_01_austen_64kb-0920.wav": ["respectable"],
}
PHRASES = [phrase for phrases in SAID.values() for phrase in phrases]


@pytest.mark.parametrize("verify", [False, True])
def test_each_recording_fires_what_it_says_and_nothing_else(testdata, verify):
    detector = Detector(PHRASES, verify=verify)
    for name, said in SAID.items():
        detections = detector.process(read_audio(testdata / name)) + detector.flush()
        assert [detection.phrase for detection in detections] == said


def test_the_daemon_hears_a_recording(testdata, tmp_path):
    command = [sys.executable, "-m", "pwwd", "--phrase", "seven of hearts", "--json", "--input"]
    output = subprocess.check_output(
        [*command, testdata / "cards/005.wav"], env=private_environment(tmp_path)
    )
    assert json.loads(output)["phrase"] == "seven of hearts"
