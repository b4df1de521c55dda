"""The engine's network as plain matrices, with batch norm folded away."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from pww.engine import lib
from pww.model.weights import STREAM_LAYERS, layer_names
from pww.tools.reference import depthwise, fine_patches, inputs_of
from pww.tools.training.networks.tcn import BLOCKS, FEATURE_SCALE, Tcn

Array = NDArray[np.float64]
LAYER_NAMES = layer_names(BLOCKS)


@dataclass(frozen=True)
class Affine:
    weights: Array
    bias: Array


def fold(network: Tcn) -> list[Affine]:
    """In the order of `Model.layers`. The first takes features less their zero."""

    def linear(layer: torch.nn.Linear, scale: float = 1) -> Affine:
        return Affine(layer.weight.double().numpy() * scale, layer.bias.double().numpy())

    def normalised(weights: torch.Tensor, norm: Any) -> Affine:
        gain = (norm.weight / (norm.running_var + norm.eps).sqrt()).double()
        return Affine(
            (weights * gain[:, None]).numpy(), (norm.bias - norm.running_mean * gain).numpy()
        )

    layers = [linear(network.fine, FEATURE_SCALE), linear(network.coarse), linear(network.stem)]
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
    stream, values = np.zeros(1), fine_patches(features - np.float64(lib.PWW_FEATURE_ZERO), 0)
    for index, (name, layer) in enumerate(zip(LAYER_NAMES, layers, strict=True)):
        if name in ("depthwise", "requantise"):
            values = depthwise(stream, layer.weights) + layer.bias
        else:
            values = inputs_of(name, values) @ layer.weights.T + layer.bias
        if name in STREAM_LAYERS:
            stream = values = stream + values
        elif name in ("fine", "coarse", "expand"):
            values = np.maximum(values, 0)
        watch(index, values)
    return values
