"""The text judge's examples: a window as a candidate gets, and the words inside its margins."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from pww.audio import SAMPLE_RATE
from pww.audio.acoustics import with_peak
from pww.detect.recogniser import LEAD_IN, MOST_TOKENS, TAIL
from pww.detect.tokens import END, Vocabulary, prompt
from pww.engine import FRAME
from pww.text.languages import ENGLISH, JAPANESE
from pww.tools.training.data.corpus import Alignment, Corpus
from pww.tools.training.data.mixing import Mixer
from pww.tools.training.data.speech import Speech, SpeechSampler, cut_words, vary
from pww.tools.training.data.stock import Row, Stock, Supply

PHRASE_FRAMES, SENTENCE_FRAMES = 160, 512  # with any words around them
GROUPS = 8  # batches drawn at once, so that each can be of windows of like length
USES_OF_WINDOWS = 4
NO_TOKEN = -1
# Of the windows. Trained on English alone, the judge ignores the language that it is asked for.
SHARES, SHARE_OF_OTHER_LANGUAGE = {ENGLISH: 0.42, "synthetic": 0.22, JAPANESE: 0.03}, 0.065


class Windows(NamedTuple):
    heard: torch.Tensor  # (window, sample), as floats in the range of int16
    tokens: torch.Tensor  # the prompt, then the text with its end, then NO_TOKEN


def text_windows(supply: Supply, vocabulary: Vocabulary, count: int) -> Iterator[Windows]:
    """Shorter windows of a batch run on to the longest's end, and so need no mask."""
    mix, rng = Mixer(supply), np.random.default_rng(supply.seed)
    phrases, sentences = (
        Stock(partial(_windows, vocabulary.tokens, length), supply, USES_OF_WINDOWS)
        for length in (PHRASE_FRAMES, SENTENCE_FRAMES)
    )
    while True:
        batches = []
        for stock, size, groups in ((phrases, count, GROUPS), (sentences, -(-count // 8), 1)):
            clean, frames, tokens = stock.draw(size * groups)
            heard, _ = mix(clean)
            for rows in frames.argsort().split(size):
                end = int(frames[rows].max()) * FRAME
                said = tokens[rows, : int((tokens[rows] != NO_TOKEN).sum(1).max())]
                batches.append(Windows(heard[rows, :end], said))
        yield from (batches[at] for at in rng.permutation(len(batches)))


def _windows(
    tokens: Sequence[bytes], length: int, corpus: Corpus, rng: np.random.Generator
) -> Iterator[Row]:
    vocabulary, is_sentence = Vocabulary(tokens), length == SENTENCE_FRAMES
    kinds: dict[str, list[Alignment]] = {}
    for alignment in corpus.alignments.values():
        clip = corpus.clips[alignment.clip]
        if any(alignment.said) and not clip.held_out:
            kind = "synthetic" if clip.synthetic else clip.language
            kinds.setdefault(kind, []).append(alignment)
    samplers = [SpeechSampler(corpus, rng, each) for each in kinds.values() or [[]]]
    odds = np.array([SHARES.get(kind, SHARE_OF_OTHER_LANGUAGE) for kind in kinds])
    while True:
        count = int(rng.integers(5, 21) if is_sentence else rng.choice([1, 1, 1, 2, 2, 2, 3, 4]))
        sampler = samplers[rng.choice(len(samplers), p=odds / odds.sum())]
        alignment, first, count = sampler.pick_words(count, tries=3)
        before = min(first, 2) if rng.random() < 0.3 else 0
        after = 2 if rng.random() < 0.3 else 0
        speech = cut_words(corpus, alignment, first - before, before + count + after)
        vary(speech, rng, deliberate=not is_sentence)
        start, end = _margins(speech, before, before + count - 1, rng)
        text = " ".join(alignment.said[first : first + count])
        language = corpus.clips[alignment.clip].language
        written = [vocabulary.ids[token] for token in prompt(language)]
        written += [*vocabulary.encode(text, language), vocabulary.ids[END]]
        spare = length * FRAME - len(speech.samples)
        if (
            spare > max(-start, 0) + max(end - len(speech.samples), 0)
            and len(written) < MOST_TOKENS
        ):
            # What comes before the window goes round to the end, where its echo is still heard.
            samples = np.roll(np.pad(with_peak(speech.samples, 30000), (0, spare)), -start)
            padded = np.pad(written, (0, MOST_TOKENS - len(written)), constant_values=NO_TOKEN)
            yield samples, np.array((end - start) // FRAME), padded


def _margins(speech: Speech, first: int, last: int, rng: np.random.Generator) -> tuple[int, int]:
    """A candidate's window on the words from `first` to `last`, in samples."""
    starts, ends = speech.starts[speech.starts_word], speech.ends[speech.ends_word]
    lead_in = LEAD_IN * FRAME + _slip(ends[first] - starts[first], first == 0, rng)
    tail = TAIL * FRAME + _slip(ends[last] - starts[last], last == len(ends) - 1, rng)
    return starts[first] - lead_in, ends[last] + tail


def _slip(word_length: int, beside_silence: bool, rng: np.random.Generator) -> int:
    """How far a candidate's edge lies outside the word. The engine may take "lock" out of
    "unlock", or find a word in silence, and the judge must write what was really said."""
    chance = rng.random()
    if chance < 0.2:
        return -int(min(rng.uniform(0.1, 0.4) * word_length, 0.2 * SAMPLE_RATE))
    if chance < 0.4 and beside_silence:
        return int(rng.uniform(0, 0.3) * SAMPLE_RATE)
    return int(rng.normal(0, 0.025) * SAMPLE_RATE)
