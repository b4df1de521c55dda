"""Everyday speech as a chain of phones, and how the model confuses them."""

import base64
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pww.phones import CLASS_OF, CLASSES, Pronunciation, spoken
from pww.text.everyday import STEPS_PER_BIT

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class PhoneStatistics:
    """Two square tables over the classes, each a byte of negative log probability an entry.

    The first is how often one phone follows another, with row 0 for any place in speech. The
    second is how readily the model hears the row's phone when the column's is said.
    """

    packed: str

    def __post_init__(self) -> None:
        if len(base64.b64decode(self.packed, validate=True)) != 2 * CLASSES**2:
            raise ValueError("the phone statistics have the wrong size")

    @classmethod
    def of(cls, follows: Matrix, confusion: Matrix) -> PhoneStatistics:
        steps = -STEPS_PER_BIT * np.log2(np.stack([follows, confusion]).clip(1e-9, 1))
        return cls(base64.b64encode(np.rint(steps).astype(np.uint8).tobytes()).decode())

    @cached_property
    def _tables(self) -> Matrix:
        steps = np.frombuffer(base64.b64decode(self.packed), np.uint8)
        return np.exp2(steps / -STEPS_PER_BIT).reshape(2, CLASSES, CLASSES)

    @cached_property
    def confusion(self) -> NDArray[np.float32]:
        return self._tables[1].astype(np.float32)

    def chance(self, pronunciation: Pronunciation) -> float:
        """That the next few phones of any speech are heard as these."""
        follows, confusion = self._tables
        next_phone = follows[0]
        for phone in spoken(pronunciation):
            next_phone = (next_phone * confusion[CLASS_OF[phone]]) @ follows
        return float(next_phone.sum())
