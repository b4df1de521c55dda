"""Runs the examples of docs/library.md as they are written."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.sound_server import SoundServer, wait_for

ROOT = Path(__file__).parents[2]
MICROPHONE, FILE, SPOTTER = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs" / "library.md").read_text(), re.DOTALL
)


@pytest.fixture
def recording(takes, tmp_path):
    soundfile.write(tmp_path / "recording.wav", np.concatenate(takes("smart mirror", 3)), 16_000)
    return tmp_path / "recording.wav"


def test_the_microphone_example(recording, tmp_path):
    with SoundServer() as server, (tmp_path / "out").open("w") as out:
        # sounddevice's own code uses what NumPy has deprecated.
        command = [sys.executable, "-Wignore:::sounddevice", "-c", MICROPHONE]
        example = subprocess.Popen(command, env=server.env, stdout=out)
        try:
            wait_for(server.recorders, "the example to open the microphone")
            server.play(recording)
            wait_for(lambda: "smart mirror" in (tmp_path / "out").read_text(), "a detection")
        finally:
            example.kill()
            example.wait()


def test_the_file_example(recording):
    output = subprocess.check_output([sys.executable, "-c", FILE], cwd=recording.parent, text=True)
    assert {json.loads(line)["phrase"] for line in output.splitlines()} == {"smart mirror"}


def test_the_spotter_example():
    assert "start=6, end=42" in subprocess.check_output([sys.executable, "-c", SPOTTER], text=True)


@pytest.mark.parametrize("offset", [-100, 60])
def test_the_spotter_example_with_logits_at_another_level(offset):
    example = {}
    exec(SPOTTER, example)
    spotter, logits = example["spotter"], example["logits"]
    assert spotter.run(logits + offset) == spotter.run(logits) != []


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings
                ]
