"""Keeps the ingredients of examples where the network is, since making one costs more than using
it. Each is drawn several times, and mixed anew each time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from pww.tools.training.data.corpus import Corpus

type Row = tuple[NDArray[Any], ...]
type Maker = Callable[[Corpus, np.random.Generator], Iterator[Row]]

DELIVERY = 16  # rows
ROWS_KEPT = {"cpu": 512, "cuda": 8192}


@dataclass(frozen=True)
class Supply:
    """Where rows come from, and where they go."""

    corpus: Path
    seed: int = 0
    workers: int = 0  # processes for each kind of row; with none, rows are made in this one
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))


class _Rows(IterableDataset[Row]):
    def __init__(self, make: Maker, supply: Supply) -> None:
        self._make, self._supply = make, supply

    def __iter__(self) -> Iterator[Row]:
        worker = get_worker_info()
        rng = np.random.default_rng([self._supply.seed, worker.id if worker else 0])
        return self._make(Corpus(self._supply.corpus), rng)


class Stock:
    def __init__(self, make: Maker, supply: Supply, uses: int) -> None:
        self._device, self._uses = supply.device, uses
        self._deliveries = iter(
            DataLoader(
                _Rows(make, supply),
                DELIVERY,
                num_workers=supply.workers,
                pin_memory=supply.device.type == "cuda",
            )
        )
        self._columns: list[torch.Tensor] = []
        self._capacity, self._made, self._drawn = ROWS_KEPT[supply.device.type], 0, 0

    def for_drawing(self, count: int) -> list[torch.Tensor]:
        """The columns, with enough of their rows renewed that `count` more may be picked."""
        self._drawn += count
        while self._made < max(self._drawn / self._uses, min(self._drawn, self._capacity / 8)):
            delivery, at = next(self._deliveries), self._made % self._capacity
            self._columns = self._columns or [
                new.new_empty((self._capacity, *new.shape[1:]), device=self._device)
                for new in delivery
            ]
            for column, new in zip(self._columns, delivery, strict=True):
                column[at : at + DELIVERY].copy_(new, non_blocking=True)
            self._made += DELIVERY
        return self._columns

    def pick(self, count: int) -> torch.Tensor:
        return torch.randint(min(self._made, self._capacity), (count,), device=self._device)

    def draw(self, count: int) -> list[torch.Tensor]:
        columns = self.for_drawing(count)
        rows = self.pick(count)
        return [column[rows] for column in columns]
