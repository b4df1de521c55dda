"""A model as the C structures that the engine reads."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.engine import ffi
from pww.model.scoring import Scoring
from pww.model.weights import TABLE_SIZES, Layer, Model

ALIGNMENT = 64


def engine_layout(name: str, layer: Layer) -> NDArray[np.int8]:
    """A layer's weights in the engine's order, with the padding that kernels may read."""
    weights = layer.weights.T if name == "depthwise" else layer.weights
    return np.concatenate([weights.ravel(), np.zeros(16, np.int8)])


class NativeModel:
    """Owns the memory that its `pww_model` points into."""

    def __init__(self, model: Model, scoring: Scoring, delay_frames: int) -> None:
        self._arrays: list[NDArray[np.uint8]] = []
        self._scoring = ffi.new("pww_scoring *", scoring.native_fields())
        self.pointer = ffi.new("pww_model *")
        tables = np.concatenate([model.tables[name] for name in TABLE_SIZES])
        self.pointer.tables = self._copy("pww_tables *", tables)
        self.pointer.scoring = self._scoring
        self.pointer.delay_frames = delay_frames
        self.pointer.block_count = model.block_count
        for name, block, layer in model.named_layers():
            target = getattr(self.pointer if block is None else self.pointer.blocks[block], name)
            target.outputs, target.inputs = layer.weights.shape
            target.shift = layer.shift
            target.weights = self._copy("int8_t *", engine_layout(name, layer))
            target.bias = self._copy("int32_t *", layer.bias)
            target.multiplier = self._copy("uint8_t *", layer.multiplier)

    def _copy(self, pointer_type: str, values: NDArray[Any]) -> Any:
        room = np.zeros(values.nbytes + ALIGNMENT, np.uint8)
        aligned = room[-room.ctypes.data % ALIGNMENT :]
        aligned[: values.nbytes] = np.frombuffer(values.tobytes(), np.uint8)
        self._arrays.append(room)
        return ffi.cast(pointer_type, aligned.ctypes.data)


@lru_cache(8)
def native_model(model: Model, scoring: Scoring | None = None) -> NativeModel:
    """With a `scoring`, for searching logits from elsewhere, which have no delay."""
    return NativeModel(model, scoring or model.scoring, 0 if scoring else model.delay_frames)
