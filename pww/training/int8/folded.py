"""The engine's network as plain matrices, with batch norm folded away."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pww.engine import lib
from pww.reference import mix_time, stem_inputs
from pww.training.networks.tcn import FEATURE_SCALE, Tcn

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Affine:
    weights: Array
    bias: Array


def fold(network: Tcn) -> list[Affine]:
    """In the order of `Model.layers`. The stem takes features less their zero."""

    def linear(layer: torch.nn.Linear, scale: float = 1) -> Affine:
        return Affine(layer.weight.double().numpy() * scale, layer.bias.double().numpy())

    def normalised(weights: torch.Tensor, norm: Any) -> Affine:
        gain = (norm.weight / (norm.running_var + norm.eps).sqrt()).double()
        return Affine(
            (weights * gain[:, None]).numpy(), (norm.bias - norm.running_mean * gain).numpy()
        )

    layers = [linear(network.stem, FEATURE_SCALE)]
    block: Any
    for block in network.blocks:
        layers += [normalised(block.taps, block.norm), linear(block.expand), linear(block.project)]
    return [
        *layers,
        normalised(torch.ones(network.head.in_features, 1), network.norm),
        linear(network.head),
    ]


def float_logits(
    layers: list[Affine],
    features: NDArray[np.int8],
    watch: Callable[[int, Array], None] = lambda index, values: None,
) -> Array:
    """`watch` sees each layer's output; that of a stem or projection is the stream after it."""
    stream = values = np.zeros(0)
    for index, layer in enumerate(layers):
        if index == 0:
            inputs = stem_inputs(features.astype(np.float64) - lib.PWW_FEATURE_ZERO, 0)
            stream = values = inputs @ layer.weights.T + layer.bias
        elif index % 3 == 1:
            values = mix_time(stream, layer.weights) + layer.bias
        else:
            values = values @ layer.weights.T + layer.bias
            if index % 3 == 0:
                stream = values = stream + values
            elif index < len(layers) - 1:
                values = np.maximum(values, 0)
        watch(index, values)
    return values
