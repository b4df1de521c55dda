"""Batches of augmented audio with a target for every frame."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from pww.engine import FRAME
from pww.phones import BLANK, CLASSES
from pww.tools.training.data.augment import TALKER_SHARE, Augmenter
from pww.tools.training.data.corpus import Corpus
from pww.tools.training.data.speech import Speech, SpeechSampler
from pww.tools.training.data.teacher import SoftLabels

# Audio heard before each example, so that it starts mid-stream with a settled running mean.
LEAD_IN_FRAMES = 40
BOUNDARY_REACH = 2 * FRAME
PAUSE_REACH = 4  # frames
REPEAT_AFTER = 500  # batches: long enough for the first sight to be forgotten


class Listener(Protocol):
    """What the examples need to know of a network."""

    delay_frames: int
    is_student: bool  # it learns from the verifier's soft labels too
    sees_batches_twice: bool  # worth it where making a batch costs as much as learning from it

    def batch_shape(self, rng: np.random.Generator) -> tuple[int, int]: ...

    def featurise(self, samples: NDArray[np.int16], skip_frames: int = 0) -> torch.Tensor: ...


@dataclass
class Batch:
    features: torch.Tensor
    classes: torch.Tensor  # (example, frame)
    segments: torch.Tensor  # (example, frame): frames of one phone share a number, from 0 up
    boundaries: torch.Tensor  # (example, frame, 2): near a word's start, near a word's end
    soft_labels: torch.Tensor  # (example, frame, class): as `SoftLabels` keeps them
    counted: torch.Tensor  # (example, frame): 0 where no answer is wrong


class Examples:
    def __init__(self, corpus: Corpus, listener: Listener, rng: np.random.Generator) -> None:
        self._listener, self._rng = listener, rng
        self._speech = SpeechSampler(corpus, rng)
        self._augment = Augmenter(corpus, rng)
        self._soft_labels = SoftLabels.of(corpus) if listener.is_student else None

    def __iter__(self) -> Iterator[Batch]:
        waiting: deque[Batch] = deque()
        while True:
            size, frames = self._listener.batch_shape(self._rng)
            columns = zip(*(self._example(frames) for _ in range(size)), strict=True)
            batch = Batch(*(torch.stack(column) for column in columns))
            yield batch
            if self._listener.sees_batches_twice:
                waiting.append(batch)
                if len(waiting) > REPEAT_AFTER:
                    yield waiting.popleft()

    def _example(self, frames: int) -> tuple[torch.Tensor, ...]:
        skip = 0 if self._rng.random() < 0.05 else LEAD_IN_FRAMES
        length = (skip + frames) * FRAME
        speech = self._speech.stream(length)
        has_talker = self._rng.random() < TALKER_SHARE
        samples = self._augment(speech.samples[:length], has_talker)
        middles = (np.arange(frames) + skip - self._listener.delay_frames) * FRAME + FRAME // 2
        soft = np.zeros((frames, CLASSES), np.uint8)
        if self._soft_labels:
            soft = self._soft_labels.along(speech, middles)
        counted = np.ones(frames, np.float32)
        if has_talker:
            # In a pause the other talker is the only voice, and could as well be the user's.
            is_speech = speech.classes[speech.segments_at(middles)] != BLANK
            counted[:] = np.convolve(is_speech, np.ones(2 * PAUSE_REACH + 1), "same") > 0
        targets = map(torch.from_numpy, (*_targets(speech, middles), soft, counted))
        return self._listener.featurise(samples, skip), *targets


def _targets(speech: Speech, times: NDArray[np.int64]) -> tuple[NDArray[np.generic], ...]:
    segments = speech.segments_at(times)
    starts, ends = speech.starts[speech.starts_word], speech.ends[speech.ends_word]
    # Read at a word's first frame and at its last, so each is centred there.
    marks = starts + FRAME // 2, ends - FRAME // 2
    near = [(np.abs(times[:, None] - mark) <= BOUNDARY_REACH).any(1) for mark in marks]
    numbers = np.cumsum(np.diff(segments, prepend=segments[0]) > 0)
    return speech.classes[segments], numbers, np.stack(near, 1).astype(np.float32)
