"""Forced alignment by PocketSphinx: it starts training off, and times the benchmark's phrases."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pocketsphinx import Decoder

from pww.phones import BLANK, CLASS_OF
from pww.text.normalise import words


class AlignedWord(NamedTuple):
    text: str  # empty for a silence
    classes: list[int]
    ends: list[int]  # in steps of 10 ms


class SphinxAligner:
    def __init__(self) -> None:
        # Wide beams cost little when the words are known, and lose far fewer clips.
        self._decoder = Decoder(
            lm=None, bestpath=False, loglevel="FATAL", topn=2, beam=1e-70, pbeam=1e-70, wbeam=1e-50
        )

    def align(self, samples: NDArray[np.int16], text: str) -> list[AlignedWord]:
        """Empty if its dictionary lacks a word, or if it cannot follow the text."""
        decoder, said = self._decoder, words(text)
        if not said or not all(decoder.lookup_word(word) for word in said):
            return []
        try:
            decoder.set_align_text(" ".join(said))
            self._decode(samples)
            decoder.set_alignment()
            self._decode(samples)
        except RuntimeError:
            return []
        aligned = []
        for word in decoder.get_alignment() or ():
            # Its frames are numbered by where their 25 ms window starts, not by its middle.
            phones = [(CLASS_OF.get(p.name, BLANK), p.start + p.duration + 1) for p in word]
            name = word.name.partition("(")[0] if phones[0][0] != BLANK else ""
            aligned.append(AlignedWord(name, [c for c, _ in phones], [end for _, end in phones]))
        return aligned if [word.text for word in aligned if word.text] == said else []

    def _decode(self, samples: NDArray[np.int16]) -> None:
        self._decoder.start_utt()
        self._decoder.process_raw(samples.tobytes(), full_utt=True)
        self._decoder.end_utt()
