"""Whisper's byte-pair vocabulary, less the scripts that no supported language writes."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property, lru_cache

END = b"<|endoftext|>"
# Whisper's own split of a word, for text without punctuation.
_PIECE = re.compile(r"'(?:s|t|re|ve|m|ll|d)| ?[^\W\d_]+| ?\d+| ?[^\s\w]+")
# A word is a name or an acronym if it is this much commoner with capitals.
CAPITAL_BITS = 3
_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")


def prompt(language: str) -> list[bytes]:
    names = ("startoftranscript", language, "transcribe", "notimestamps")
    return [f"<|{name}|>".encode() for name in names]


class Vocabulary:
    """A token's id is its place in `tokens`, which are in the order of their merges."""

    def __init__(self, tokens: Sequence[bytes]) -> None:
        self.tokens = tokens
        self._word = lru_cache(4096)(self._encode_word)

    @cached_property
    def ids(self) -> dict[bytes, int]:
        return dict(zip(self.tokens, range(len(self.tokens)), strict=True))

    def encode(self, text: str, language: str = "en") -> tuple[int, ...]:
        """The one form that the decoder is taught: no punctuation, and each word in the case that
        Whisper knows best, as in "hey Alexa". So neither the user's case nor commas matter."""
        words = _WORD.findall(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'"))
        space = "" if language == "ja" else " "
        return tuple(token for word in words for token in self._word(space, word))

    def decode(self, ids: Sequence[int]) -> str:
        return b"".join(self.tokens[at] for at in ids).decode(errors="replace").strip()

    def _encode_word(self, space: str, word: str) -> list[int]:
        forms = (word, word.capitalize(), word.upper())
        lower, *others = (self._merged(space + form) for form in forms)
        best = min(others, key=rarity)
        return best if rarity(best) + CAPITAL_BITS < rarity(lower) else lower

    def _merged(self, word: str) -> list[int]:
        encoded = []
        for piece in _PIECE.findall(word):
            parts = [bytes([byte]) for byte in piece.encode()]
            while len(parts) > 1:
                pairs = range(len(parts) - 1)
                rank, at = min((self.ids.get(parts[i] + parts[i + 1], math.inf), i) for i in pairs)
                if rank == math.inf:
                    break
                parts[at : at + 2] = [parts[at] + parts[at + 1]]
            encoded += [self.ids[part] for part in parts]
        return encoded


def rarity(ids: Sequence[int]) -> float:
    """Bits, by Zipf's law: merges were made in order of frequency, after the 256 single bytes."""
    return sum(math.log2(10 * (at - 255 if at > 255 else 1000)) for at in ids)
