"""Misses at default settings, by spelling and after enrolment.

python benchmarks/enrolment.py PHRASES BACKGROUND NOISE

The three are as for `pww bench`. Each phrase is enrolled from four clean recordings, and tried on
up to 60 others in noise. False accepts are counted in the first hour of the background.
"""

import sys
from pathlib import Path

import numpy as np

import pww
from pww.enrol import BadTakeError, Take, enrol
from pww.tools.bench.streams import PADDING, Material, Samples

TAKES, SPARE_TAKES, TRIES = 4, 4, 60


def enrolled(text: str, recordings: list[Samples]) -> pww.Phrase:
    """As a user would: a take that is refused is replaced by the next."""
    takes: list[Take] = []
    for samples in recordings:
        try:
            takes.append(Take.from_samples("take", samples[PADDING:-PADDING]))
            if len(takes) >= TAKES:
                return pww.Phrase(text, tuple(map(" ".join, enrol(text, takes).pronunciations)))
        except BadTakeError, pww.AudioError:
            continue
    print(f"{text}: every take was refused", file=sys.stderr)
    return pww.Phrase(text)


def missed(phrase: pww.Phrase, clips: list[Samples]) -> float:
    detector = pww.Detector([phrase])
    return float(np.mean([not detector.process(clip) for clip in clips]))


def false_accepts(phrases: list[pww.Phrase], clips: list[Samples]) -> int:
    detector = pww.Detector(phrases)
    return sum(len(detector.process(clip)) for clip in clips)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    material = Material(*map(Path, sys.argv[1:]), most_hours=1)
    pairs = []
    print("| Phrase | Tried | By spelling | Enrolled | First phones |\n|---|---|---|---|---|")
    for text, recordings in material.phrases.items():
        order = np.random.default_rng(0).permutation(len(recordings))
        given, others = np.split(order, [TAKES + SPARE_TAKES])
        noisy = material.phrase_stream(text).clips
        tries = [noisy[at] for at in others[:TRIES]]
        pairs.append((pww.Phrase(text), enrolled(text, [recordings[at] for at in given])))
        rates = " | ".join(f"{missed(phrase, tries):.0%}" for phrase in pairs[-1])
        print(f"| {text} | {len(tries)} | {rates} | {' '.join(pairs[-1][1].pronunciations[0])} |")
    background = material.background_stream().clips
    counts = [false_accepts(list(phrases), background) for phrases in zip(*pairs, strict=True)]
    print(
        f"\nFalse accepts of all phrases in an hour: {counts[0]} by spelling, {counts[1]} enrolled"
    )
