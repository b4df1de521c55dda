"""Batches of speech in a home, with a target for every frame."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import max_pool1d

from pww.audio.acoustics import with_peak
from pww.engine import FRAME
from pww.outputs import OUTPUTS
from pww.phones import BLANK
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.data.mixing import Mixer
from pww.tools.training.data.speech import SpeechSampler
from pww.tools.training.data.stock import Row, Stock, Supply

EXAMPLE_FRAMES = 256
BOUNDARY_REACH = 2 * FRAME
PAUSE_REACH = 4  # frames
USES_OF_SPEECH = 4


class Targets(NamedTuple):
    classes: torch.Tensor  # (example, frame)
    segments: torch.Tensor  # (example, frame): frames of one phone share a number, which rises
    boundaries: torch.Tensor  # (example, frame, 2): near a word's start, near a word's end
    counted: torch.Tensor  # (example, frame): 0 where no answer is wrong
    taught: torch.Tensor  # (example, frame, output): a teacher's logits, or zeros


def _speech(corpus: Corpus, rng: np.random.Generator, only_with_text: bool) -> Iterator[Row]:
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
        yield samples, speech.classes[segments], numbers, np.stack(near, 1).astype(np.float32)


def examples(
    supply: Supply, count: int, only_with_text: bool = False
) -> Iterator[tuple[torch.Tensor, Targets]]:
    """Batches of (example, sample), as floats in the range of int16, with their targets."""
    stock = Stock(partial(_speech, only_with_text=only_with_text), supply, USES_OF_SPEECH)
    mix = Mixer(supply)
    untaught = torch.zeros(count, EXAMPLE_FRAMES, OUTPUTS, device=supply.device)
    while True:
        speech, classes, segments, boundaries = stock.draw(count)
        samples, has_talker = mix(speech)
        # In a pause the other talker is the only voice, and could as well be the user's.
        near_speech = max_pool1d((classes != BLANK).float(), 2 * PAUSE_REACH + 1, 1, PAUSE_REACH)
        counted = torch.where(has_talker, near_speech, 1)
        yield samples, Targets(classes, segments, boundaries, counted, untaught)
