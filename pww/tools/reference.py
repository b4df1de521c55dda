"""The integer network over a whole clip, in NumPy: the independent check of the C engine."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pww.engine import lib
from pww.model.weights import STREAM_LAYERS, Model


def fine_patches(features: NDArray[Any], padding: int) -> NDArray[Any]:
    """(frame, place, input), as if `padding` had come before the first hop."""
    hops = np.pad(features, ((lib.PWW_FINE_HOPS - 2, 0), (0, 0)), constant_values=padding)
    patches = sliding_window_view(hops, (lib.PWW_FINE_HOPS, lib.PWW_FINE_BANDS))[::2, ::2]
    return patches.reshape(*patches.shape[:2], -1)


def inputs_of(name: str, values: NDArray[Any]) -> NDArray[Any]:
    """The output of the layer before, laid out for this layer's matrix."""
    if name == "coarse":
        padded = np.pad(values, ((1, 0), (0, 0), (0, 0)))
        shape = 2, lib.PWW_COARSE_WIDTH, lib.PWW_FINE_FILTERS
        patches = sliding_window_view(padded, shape)[:, ::2]
        return patches.reshape(*patches.shape[:2], -1)
    return values.reshape(len(values), -1) if name == "stem" else values


def depthwise(stream: NDArray[Any], taps: NDArray[Any]) -> NDArray[Any]:
    count = taps.shape[1]
    padded = np.pad(stream, ((count - 1, 0), (0, 0)))
    return np.asarray(sum(padded[tap : tap + len(stream)] * taps[:, tap] for tap in range(count)))


def integer_logits(model: Model, features: NDArray[np.int8]) -> NDArray[np.int16]:
    """In 64 bits throughout, so an overflow in the engine would show as a difference."""
    values = fine_patches(features.astype(np.int64), lib.PWW_FEATURE_ZERO)
    stream = np.zeros(1, np.int64)
    for name, _, layer in model.named_layers():
        if name == "depthwise":
            sums = depthwise(stream, layer.weights)
        elif name == "requantise":
            sums = stream
        else:  # doubles hold these sums exactly, and multiply far faster
            inputs = inputs_of(name, values).astype(float)
            sums = (inputs @ layer.weights.T.astype(float)).astype(np.int64)
        values = ((sums + layer.bias) * layer.multiplier + (1 << layer.shift >> 1)) >> layer.shift
        if name in STREAM_LAYERS:
            stream = (stream + values).clip(-lib.PWW_STREAM_LIMIT, lib.PWW_STREAM_LIMIT)
        elif name != "head":
            values = values.clip(0, 127)
    return values.clip(-lib.PWW_LOGIT_LIMIT, lib.PWW_LOGIT_LIMIT).astype(np.int16)
