"""Speech for the words that read corpora lack: names, modern words and negated verbs.

Without them the text judge drifts towards the vocabulary of old novels. Flite is run as a program.
"""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pww.errors import PwwError
from pww.text.lexicon import common_entries, commonness

VOICES = ("slt", "rms", "awb", "kal16")
PHRASES_PER_CLIP = 4
PREFIXES = ("un", "un", "un", "dis", "re", "de")


def synthesise(folder: Path, clips: int) -> Path:
    """Writes the recordings into `folder`, and returns their manifest."""
    if not shutil.which("flite"):
        raise PwwError("flite is missing: run `sudo apt install flite`")
    rng = np.random.default_rng(0)
    words = [word for word, _ in common_entries(2) if word.isalpha() and len(word) > 2]
    # Flatter than speech, so that rare words get their turn.
    shares = np.cumsum([2.2 ** commonness(word) for word in words])
    verbs = [word for word in words if max(commonness(f"{word}ed"), commonness(f"{word}d")) > 3]

    def phrase() -> str:
        drawn = shares.searchsorted(shares[-1] * rng.random(rng.integers(1, 3)))
        said = [words[at] for at in drawn]
        if rng.random() < 0.2:
            said[0] = rng.choice(PREFIXES) + rng.choice(verbs)
        return " ".join(said)

    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number in tqdm(range(clips), "synthesising", unit="clip", mininterval=5):
        text, name = ". ".join(phrase().title() for _ in range(PHRASES_PER_CLIP)), f"{number}.wav"
        voice = VOICES[number % len(VOICES)]
        subprocess.run(["flite", "-voice", voice, "-t", text, "-o", folder / name], check=True)
        rows.append(json.dumps({"audio": name, "text": text, "synthetic": True}) + "\n")
    (manifest := folder / "synthetic.jsonl").write_text("".join(rows))
    return manifest
