"""Batches of speech in a home, with a target for every frame."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import max_pool1d

from pww.audio.acoustics import with_peak
from pww.detect.verifier import Verifier
from pww.engine import FRAME, LOGIT_STEP
from pww.outputs import OUTPUTS
from pww.phones import BLANK
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.data.long_audio import hear_all
from pww.tools.training.data.mixing import Mixer
from pww.tools.training.data.speech import SpeechSampler
from pww.tools.training.data.stock import Row, Stock, Supply

EXAMPLE_FRAMES = 256
BOUNDARY_REACH = 2 * FRAME
PAUSE_REACH = 4  # frames
USES_OF_SPEECH, USES_OF_TAUGHT_SPEECH = 4, 8
HISS = 10  # added to what a teacher hears, since no microphone gives digital silence


class Targets(NamedTuple):
    classes: torch.Tensor  # (example, frame)
    segments: torch.Tensor  # (example, frame): frames of one phone share a number, which rises
    boundaries: torch.Tensor  # (example, frame, 2): near a word's start, near a word's end
    counted: torch.Tensor  # (example, frame): 0 where no answer is wrong
    taught: torch.Tensor  # (example, frame, output): a teacher's logits, or zeros


def _speech(
    only_with_text: bool, teacher: Path | None, corpus: Corpus, rng: np.random.Generator
) -> Iterator[Row]:
    verifier = Verifier(teacher) if teacher else None
    usable = [a for a in corpus.alignments.values() if not only_with_text or any(a.said)]
    sampler, length = SpeechSampler(corpus, rng, usable), EXAMPLE_FRAMES * FRAME
    times = np.arange(EXAMPLE_FRAMES) * FRAME + FRAME // 2
    while True:
        speech = sampler.stream(length)
        segments = speech.segments_at(times)
        starts, ends = speech.starts[speech.starts_word], speech.ends[speech.ends_word]
        # Read at a word's first frame and at its last, so each is centred there.
        marks = starts + FRAME // 2, ends - FRAME // 2
        near = [(np.abs(times[:, None] - mark) <= BOUNDARY_REACH).any(1) for mark in marks]
        numbers = np.cumsum(np.diff(segments, prepend=segments[0]) > 0)
        samples = with_peak(speech.samples[:length], 30000)
        taught = np.zeros((EXAMPLE_FRAMES, OUTPUTS), np.float32)
        if verifier:
            hissing = samples + rng.normal(0, HISS, length).astype(np.int16)
            taught[:] = hear_all(verifier, hissing)[:, :OUTPUTS] * LOGIT_STEP
        boundaries = np.stack(near, 1).astype(np.float32)
        yield samples, speech.classes[segments], numbers, boundaries, taught


def examples(
    supply: Supply, count: int, only_with_text: bool = False, verifier: Path | None = None
) -> Iterator[tuple[torch.Tensor, Targets]]:
    """Batches of (example, sample), as floats in the range of int16, with their targets.

    A `verifier` is the teacher that a CPU can afford: it hears the speech once, before mixing.
    """
    uses = USES_OF_TAUGHT_SPEECH if verifier else USES_OF_SPEECH
    stock, mix = Stock(partial(_speech, only_with_text, verifier), supply, uses), Mixer(supply)
    while True:
        speech, classes, segments, boundaries, taught = stock.draw(count)
        samples, has_talker = mix(speech)
        # In a pause the other talker is the only voice, and could as well be the user's.
        near_speech = max_pool1d((classes != BLANK).float(), 2 * PAUSE_REACH + 1, 1, PAUSE_REACH)
        counted = torch.where(has_talker, near_speech, 1)
        yield samples, Targets(classes, segments, boundaries, counted, taught)
