"""The text judge's examples: a window as a candidate gets, and the words inside its margins."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import pad_sequence

from pww.audio import SAMPLE_RATE
from pww.detect.recogniser import LEAD_IN, MOST_FRAMES, TAIL, Tokens
from pww.detect.tokens import END, Vocabulary, prompt
from pww.detect.whisper_features import whisper_features
from pww.engine import FRAME
from pww.tools.training.data.augment import Augmenter
from pww.tools.training.data.corpus import Alignment, Corpus
from pww.tools.training.data.speech import Speech, SpeechSampler, cut_words, vary

POOL, BATCH = 384, 12
MOST_BATCH_FRAMES = 1500
PADDING = 50 * FRAME
SENTENCE_SHARE = 0.04
# Trained on English alone, it comes to ignore the language that it is asked for.
SHARES, OTHER_LANGUAGE_SHARE = {"en": 0.42, "synthetic": 0.22, "ja": 0.03}, 0.065


class Window(NamedTuple):
    frames: int
    audio: NDArray[np.int16]  # from its start, and on past its end
    tokens: Tokens  # with the prompt and the end
    language: str

    def cut(self, frames: int) -> NDArray[np.int16]:
        return np.pad(self.audio, (0, frames * FRAME))[: frames * FRAME]


def as_batch(windows: Sequence[Window]) -> tuple[torch.Tensor, torch.Tensor]:
    """Features and tokens. Shorter windows run on to the longest's end, and so need no mask."""
    frames = max(window.frames for window in windows)
    features = np.stack([whisper_features(window.cut(frames)) for window in windows])
    tokens = [torch.tensor(window.tokens) for window in windows]
    return torch.from_numpy(features), pad_sequence(tokens, True, -1)


class TextWindows:
    def __init__(self, corpus: Corpus, vocabulary: Vocabulary, rng: np.random.Generator) -> None:
        self._corpus, self._vocabulary, self._rng = corpus, vocabulary, rng
        kinds: dict[str, list[Alignment]] = {}
        for alignment in corpus.alignments.values():
            clip = corpus.clips[alignment.clip]
            if alignment.words and alignment.said[0] and not clip.held_out:
                kinds.setdefault("synthetic" if clip.synthetic else clip.language, []).append(
                    alignment
                )
        self._samplers = [SpeechSampler(corpus, rng, each) for each in kinds.values() or [[]]]
        shares = np.array([SHARES.get(kind, OTHER_LANGUAGE_SHARE) for kind in kinds])
        self._shares = shares / shares.sum()
        self._augment = Augmenter(corpus, rng)

    def __iter__(self) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Batches of windows of like length."""
        while True:
            batches: list[list[Window]] = [[]]
            for window in sorted((self.window() for _ in range(POOL)), key=attrgetter("frames")):
                size = len(batches[-1])
                if size == BATCH or (size + 1) * window.frames > MOST_BATCH_FRAMES:
                    batches.append([])
                batches[-1].append(window)
            yield from (as_batch(batches[at]) for at in self._rng.permutation(len(batches)))

    def window(self) -> Window:
        rng, ids = self._rng, self._vocabulary.ids
        is_sentence = rng.random() < SENTENCE_SHARE
        count = int(rng.integers(5, 21) if is_sentence else rng.choice([1, 1, 1, 2, 2, 2, 3, 4]))
        sampler = self._samplers[rng.choice(len(self._samplers), p=self._shares)]
        alignment, first, count = sampler.pick_words(count, tries=3)
        language = self._corpus.clips[alignment.clip].language
        before = min(first, 2) if rng.random() < 0.3 else 0
        after = 2 if rng.random() < 0.3 else 0
        speech = cut_words(self._corpus, alignment, first - before, before + count + after)
        vary(speech, rng, deliberate=not is_sentence)
        speech = Speech.join([Speech.silence(PADDING), speech, Speech.silence(PADDING)])
        starts, ends = speech.starts[speech.starts_word], speech.ends[speech.ends_word]
        first_word, last_word = before, before + count - 1
        lead_in = LEAD_IN * FRAME + self._slip(ends[first_word] - starts[first_word], not before)
        tail = TAIL * FRAME + self._slip(ends[last_word] - starts[last_word], not after)
        start, end = starts[first_word] - lead_in, ends[last_word] + tail
        said = self._vocabulary.encode(" ".join(alignment.said[first : first + count]), language)
        tokens = *(ids[token] for token in prompt(language)), *said, ids[END]
        frames = min((end - start) // FRAME, MOST_FRAMES)
        return Window(frames, self._augment(speech.samples)[start:], tokens, language)

    def _slip(self, word_length: int, beside_silence: bool) -> int:
        """How far a candidate's edge lies outside the word. The engine may take "lock" out of
        "unlock", or find a word in silence, and the judge must write what was really said."""
        rng, chance = self._rng, self._rng.random()
        if chance < 0.2:
            return -int(min(rng.uniform(0.1, 0.4) * word_length, 0.2 * SAMPLE_RATE))
        if chance < 0.4 and beside_silence:
            return int(rng.uniform(0, 0.3) * SAMPLE_RATE)
        return int(rng.normal(0, 0.025) * SAMPLE_RATE)
