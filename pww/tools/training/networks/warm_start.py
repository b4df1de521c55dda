"""Turns the shipped 8-bit weights back into networks, so that training can go on from them."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from pww.detect.verifier import DEFAULT_VERIFIER
from pww.engine import LOGIT_STEP, lib
from pww.model.weights import Layer, load_model
from pww.outputs import OUTPUTS
from pww.tools.training.networks.tcn import FEATURE_SCALE, Tcn
from pww.tools.training.networks.whisper import FINE_LAYERS, WhisperPhones

# The file keeps no scales, and any would give the same function. These give the sizes that
# training arrives at, which the learning rates suit.
STREAM_STEP, ACTIVATION_STEP, MIDDLE = 0.012, 0.08, 64


@torch.no_grad()
def engine_from_shipped(network: Tcn, features: torch.Tensor) -> None:
    """`features` is a batch of real audio, to give the batch norms their statistics."""
    fine, coarse, stem, *middle, requantise, head = load_model().layers
    _set(network.fine, *_floats(fine, FEATURE_SCALE, lib.PWW_FEATURE_ZERO, ACTIVATION_STEP, 0))
    _set(network.coarse, *_floats(coarse, ACTIVATION_STEP, 0, ACTIVATION_STEP, 0))
    _set(network.stem, *_floats(stem, ACTIVATION_STEP, 0, STREAM_STEP, 0))
    norms: list[tuple[Any, torch.Tensor, torch.Tensor]] = []
    block: Any
    for at, block in enumerate(network.blocks):
        depthwise, expand, project = middle[3 * at : 3 * at + 3]
        taps, bias = _floats(depthwise, STREAM_STEP, 0, ACTIVATION_STEP, MIDDLE)
        lengths = taps.norm(dim=1).clamp(min=1e-6)
        block.taps.copy_(taps / lengths[:, None])
        norms.append((block.norm, lengths, bias))
        _set(block.expand, *_floats(expand, ACTIVATION_STEP, MIDDLE, ACTIVATION_STEP, 0))
        _set(block.project, *_floats(project, ACTIVATION_STEP, 0, STREAM_STEP, 0))
    as_taps = Layer(
        np.ones((len(requantise.bias), 1), np.int8),
        requantise.bias,
        requantise.multiplier,
        requantise.shift,
    )
    gain, bias = _floats(as_taps, STREAM_STEP, 0, ACTIVATION_STEP, MIDDLE)
    norms.append((network.norm, gain[:, 0], bias))
    weight, bias = _floats(head, ACTIVATION_STEP, MIDDLE, LOGIT_STEP, 0)
    _set(network.head, weight[:OUTPUTS], bias[:OUTPUTS])

    hooks = [norm.register_forward_pre_hook(_become(gain, bias)) for norm, gain, bias in norms]
    network.eval()(features)
    for hook in hooks:
        hook.remove()
    network.train()


def _floats(
    layer: Layer, step: float, zero: int, out_step: float, out_zero: int
) -> tuple[torch.Tensor, torch.Tensor]:
    gain = layer.multiplier / 2**layer.shift * out_step
    weights = layer.weights.astype(float)
    bias = (layer.bias + zero * weights.sum(1)) * gain - out_zero * out_step
    return torch.tensor(weights * gain[:, None] / step).float(), torch.tensor(bias).float()


def _become(gain: torch.Tensor, bias: torch.Tensor) -> Any:
    """A hook that makes a batch norm compute gain x input + bias, given the input that it sees."""

    def hook(norm: Any, inputs: tuple[torch.Tensor]) -> None:
        variance, mean = torch.var_mean(inputs[0], 0)
        norm.running_var.copy_(variance)
        norm.running_mean.copy_(mean)
        _set(norm, gain * (variance + norm.eps).sqrt(), bias + gain * mean)

    return hook


@torch.no_grad()
def _set(layer: Any, weight: torch.Tensor, bias: torch.Tensor) -> None:
    layer.weight.copy_(weight)
    if layer.bias is not None:
        layer.bias.copy_(bias)


# A norm, if there is one, and the matrices that it feeds.
type Group = tuple[Any, list[Any]]


def verifier_from_shipped(network: WhisperPhones) -> None:
    """Into a network that holds the pretrained weights."""
    layers: list[Any] = list(network.layers)
    groups: list[Group] = [(None, [network.conv1]), (None, [network.conv2])]
    groups += [*_groups(layers[:FINE_LAYERS]), (None, [network.pair_difference])]
    groups += [*_groups(layers[FINE_LAYERS:]), (network.layer_norm, [network.head])]
    _load(groups)


def _groups(layers: list[Any]) -> Iterator[Group]:
    """In the order in which export writes them."""
    for layer in layers:
        own = layer.self_attn
        yield layer.self_attn_layer_norm, [own.q_proj, own.k_proj, own.v_proj]
        yield None, [own.out_proj]
        yield layer.final_layer_norm, [layer.fc1]
        yield None, [layer.fc2]


def _load(groups: Iterable[Group]) -> None:
    stored = _shipped_products()
    for norm, layers in groups:
        products = list(islice(stored, len(layers)))
        gain, *offset = products[0][2:] or [torch.ones(())]
        if norm:
            # Export moved scale from the norm into the weights. The pretrained norm says how much.
            moved = (gain / norm.weight).abs().clamp(1e-3, 1e3).detach()
            _set(norm, gain / moved, offset[0] / moved)
            gain = moved
        for layer, (weight, bias, *_) in zip(layers, products, strict=True):
            is_convolution, scaled = layer.weight.dim() == 3, weight * gain
            _set(layer, scaled.unflatten(1, (3, -1)).mT if is_convolution else scaled, bias)


def _shipped_products() -> Iterator[list[Any]]:
    """Each matrix and its bias, then the constants of the step that scales its input."""
    graph = onnx.load(DEFAULT_VERIFIER).graph
    constants = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}
    for node in graph.node:
        if node.op_type == "DynamicQuantizeMatMul":
            (source, integers, scale), bias = node.input[:3], node.input[-1]
            before = [constants[name] for name in makers[source].input if name in constants]
            yield [(constants[integers] * constants[scale]).T, constants[bias], *before]
