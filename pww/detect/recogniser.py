"""Whisper as a scorer of given texts: how likely is it that this audio says these words?"""

from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE
from pww.detect.onnx_network import OnnxNetwork
from pww.detect.tokens import END, Vocabulary, prompt
from pww.detect.whisper_features import whisper_features
from pww.engine import FRAME
from pww.resources import DATA

DEFAULT_JUDGE = DATA / "judge"
MOST_FRAMES, MOST_TOKENS = 750, 128
# The frames before and after the words, in the windows that it was trained on.
LEAD_IN, TAIL = 14, 8
# Between tokens in the decoder's metadata, where each byte is the character of that number.
TOKEN_SEPARATOR = "\u0100"

type Tokens = tuple[int, ...]


class Recogniser:
    """Safe to share between threads. `folder` is what `pww quantize judge` wrote."""

    def __init__(self, folder: Path) -> None:
        self.encoder = OnnxNetwork(folder / "encoder.onnx")
        self.decoder = OnnxNetwork(folder / "decoder.onnx")

    @property
    def id(self) -> str:
        return self.encoder.id + self.decoder.id

    @cached_property
    def vocabulary(self) -> Vocabulary:
        stored = self.decoder.session.get_modelmeta().custom_metadata_map["tokens"]
        return Vocabulary([token.encode("latin-1") for token in stored.split(TOKEN_SEPARATOR)])

    def load(self) -> None:
        """Done on first use. Call it on another thread to have it ready sooner."""
        _ = self.encoder.session, self.vocabulary.ids

    def encode(self, samples: NDArray[np.int16], language: str) -> Decoding:
        """`samples` are at 16 kHz. Only the first `MOST_FRAMES` frames, 15 s, are heard."""
        return Decoding(self, self._audio_of(samples), language)

    def prior(self, language: str) -> Decoding:
        """Scores texts on silence, which leaves the decoder's own language model."""
        return Decoding(self, self._silence, language)

    @cached_property
    def _silence(self) -> list[NDArray[np.float32]]:
        return self._audio_of(np.zeros(SAMPLE_RATE, np.int16))

    def _audio_of(self, samples: NDArray[np.int16]) -> list[NDArray[np.float32]]:
        features = whisper_features(samples[: MOST_FRAMES * FRAME])
        return self.encoder.session.run(None, {"features": features[None]})


@cache
def shared_recogniser() -> Recogniser:
    return Recogniser(DEFAULT_JUDGE)


class Decoding:
    """Texts scored against one stretch of audio. They form a tree, in which a shared beginning is
    decoded once: one call with many texts costs far less than a call for each."""

    def __init__(
        self, recogniser: Recogniser, audio: list[NDArray[np.float32]], language: str
    ) -> None:
        self.vocabulary = recogniser.vocabulary
        self._session, ids = recogniser.decoder.session, self.vocabulary.ids
        self._audio = {f"audio{at}": values for at, values in enumerate(audio)}
        self._past = {f"past{at}": values[:, :0] for at, values in enumerate(audio)}
        self._prompt = tuple(ids[token] for token in prompt(language))
        self._slots: dict[Tokens, int] = {}  # where each node's keys and values are
        self.end = ids[END]

    def next_tokens(self, prefixes: Sequence[Tokens]) -> NDArray[np.float32]:
        """(prefix, token): the natural log probability that each token follows each prefix."""
        wanted = [self._prompt + prefix for prefix in prefixes]
        ancestors = (node[:length] for node in wanted for length in range(1, len(node)))
        nodes = list(dict.fromkeys([*(n for n in ancestors if n not in self._slots), *wanted]))
        used = self._past["past0"].shape[1]
        self._slots |= {node: used + at for at, node in enumerate(nodes)}
        mask = np.full((len(nodes), used + len(nodes)), -1e4, np.float32)
        for row, node in zip(mask, nodes, strict=True):
            row[[self._slots[node[:length]] for length in range(1, len(node) + 1)]] = 0
        inputs = {
            "tokens": np.array([node[-1] for node in nodes]),
            "positions": np.array([len(node) - 1 for node in nodes]),
            "mask": mask[None, None],
            "wanted": np.array([self._slots[node] - used for node in wanted]),
        }
        log_probs, *past = self._session.run(None, inputs | self._audio | self._past)
        self._past = dict(zip(self._past, past, strict=True))
        return log_probs[0]

    def score(self, texts: Sequence[Tokens]) -> list[NDArray[np.float32]]:
        """For each text, (token, 2), with its end as a last token: the natural log probability of
        that token, and of the likeliest one in its place."""
        prefixes = list(dict.fromkeys(text[:at] for text in texts for at in range(len(text) + 1)))
        log_probs = self.next_tokens(prefixes)
        best, row_of = log_probs.max(1), {prefix: row for row, prefix in enumerate(prefixes)}
        scores = []
        for text in texts:
            rows = [row_of[text[:at]] for at in range(len(text) + 1)]
            scores.append(np.c_[log_probs[rows, [*text, self.end]], best[rows]])
        return scores

    def likeliest_text(self, most_tokens: int) -> str:
        """By greedy search."""
        tokens: Tokens = ()
        while len(tokens) < most_tokens:
            if (best := int(self.next_tokens([tokens]).argmax())) == self.end:
                break
            tokens += (best,)
        return self.vocabulary.decode(tokens)
