"""How often a phrase fires when its opposite is said, with only the phrase set.

python benchmarks/opposites.py VOICES NOISE

VOICES is a folder of Piper voices, which no network here was trained on. It needs `piper` on the
PATH, and keeps the speech in VOICES, since Piper never says a text the same way twice.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from pww.audio import SAMPLE_RATE, read_audio
from pww.audio.acoustics import (
    as_in_benchmark,
    random_stretch,
)
from pww.text.phrase import DEFAULT_SENSITIVITY
from pww.tools.bench.streams import QUIET, SNR_DB
from pww.tools.bench.systems import Pww
from pww.tools.recordings import read_recordings

TEMPLATES = [
    "{} the gate: lock unlock", "{} the microphone: mute unmute", "{} the timer: start stop",
    "{} the curtains: open close", "turn {} the heater: on off", "kitchen lights {}: on off",
    "{} the alarm: arm disarm", "{} the camera: enable disable", "volume {}: up down",
    "{} the speed: increase decrease", "{} the headset: connect disconnect",
    "{} the shield: activate deactivate", "{} the drive: mount unmount", "zoom {}: in out",
    "{} the charger: plug unplug", "{} the blinds: raise lower", "{} the sidebar: show hide",
    "{} window: maximize minimize", "{} that change: undo redo", "{} the file: upload download",
    "snooze {} minutes: fifteen fifty", "channel {}: thirteen thirty", "move to the {}: left right",
    "{} the call: accept reject",
]  # fmt: skip
PAIRS = [
    [text.format(word) for word in pair.split()]
    for text, pair in (template.split(":") for template in TEMPLATES)
]
TEXTS = [text for pair in PAIRS for text in pair]
TAKES = 2  # by each voice


def spoken(voice: Path) -> list[Path]:
    folder = voice.with_suffix(".opposites")
    if not folder.exists():
        lines = "".join(f"{text}.\n" for text in TEXTS * TAKES)
        command = ["piper", "--model", voice, "--output-dir", folder]
        subprocess.run(command, input=lines, text=True, check=True, capture_output=True)
    return sorted(folder.iterdir())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    rng = np.random.default_rng(0)
    noises = [read_audio(each.audio) for each in read_recordings(Path(sys.argv[2]))]
    takes = {text: [] for text in TEXTS}
    for voice in sorted(Path(sys.argv[1]).glob("*.onnx")):
        for text, path in zip(TEXTS * TAKES, spoken(voice), strict=True):
            speech = np.pad(read_audio(path), SAMPLE_RATE).astype(np.float32)
            noise = random_stretch(noises[rng.integers(len(noises))], len(speech), rng)
            takes[text].append(as_in_benchmark(speech, noise, SNR_DB[QUIET]))
    for system in (Pww(verify=True), Pww(verify=False)):
        right, wrong, count = Counter(), Counter(), sum(map(len, takes.values()))
        for own, other in PAIRS + [pair[::-1] for pair in PAIRS]:
            right[own] = len(system.listen([own], takes[own], DEFAULT_SENSITIVITY))
            wrong[own] = len(system.listen([own], takes[other], DEFAULT_SENSITIVITY))
        print(f"{system.name}: of {count} takes, {right.total() / count:.1%} fire their own phrase")
        print(f"  and {wrong.total() / count:.1%} its opposite: {(+wrong).most_common(8)}")
