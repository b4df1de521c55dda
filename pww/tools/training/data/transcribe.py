"""Gives text to speech that has none, so that it can be aligned and trained on."""

import tempfile
from collections.abc import Iterator

import ctranslate2
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from pww.audio import SAMPLE_RATE
from pww.audio.acoustics import without_hush
from pww.detect.whisper_features import whisper_features
from pww.tools.training.data.corpus import Clip, Corpus
from pww.tools.training.networks.whisper import WhisperPhones

PRETRAINED = WhisperPhones.pretrained
BATCH = 16
# Whisper learnt from windows padded to 30 s. A little padding does as well at a fifth of the cost.
PADDING, LONGEST = 5 * SAMPLE_RATE // 2, 27 * SAMPLE_RATE
PROMPT = ["<|startoftranscript|>", "<|notimestamps|>"]
MOST_TOKENS_PER_SECOND = 7
# Mean log probability of a token. Below it, the text is mostly guessed.
LEAST_CONFIDENCE = -0.75


def transcribe(corpus: Corpus, clips: list[Clip]) -> Iterator[tuple[Clip, str]]:
    """Each clip with its text, which is empty where Whisper was unsure."""
    with tempfile.TemporaryDirectory() as folder:
        converter = ctranslate2.converters.TransformersConverter(PRETRAINED)
        converter.convert(folder, quantization="int8", force=True)
        whisper = ctranslate2.models.Whisper(folder, compute_type="int8", intra_threads=1)
    tokenizer = Tokenizer.from_pretrained(PRETRAINED)

    spoken = [(clip, without_hush(corpus.samples(clip))) for clip in clips]
    yield from ((clip, "") for clip, samples in spoken if len(samples) > LONGEST)
    spoken = sorted((pair for pair in spoken if len(pair[1]) <= LONGEST), key=lambda p: len(p[1]))
    for at in range(0, len(spoken), BATCH):
        batch = spoken[at : at + BATCH]
        length = len(batch[-1][1]) + PADDING
        most_tokens = MOST_TOKENS_PER_SECOND * length // SAMPLE_RATE
        features = np.stack([_features(samples, length) for _, samples in batch])
        results = whisper.generate(
            ctranslate2.StorageView.from_array(features),
            [PROMPT] * len(batch),
            beam_size=1,
            max_length=2 * most_tokens,  # it generates up to half of this
            return_scores=True,
        )
        for (clip, _), result in zip(batch, results, strict=True):
            tokens = result.sequences_ids[0]
            is_sound = result.scores[0] >= LEAST_CONFIDENCE and len(tokens) < most_tokens
            yield clip, tokenizer.decode(tokens).strip() if is_sound else ""


def _features(samples: NDArray[np.int16], length: int) -> NDArray[np.float32]:
    return np.ascontiguousarray(whisper_features(np.pad(samples, (0, length - len(samples)))).T)
