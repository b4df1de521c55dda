"""Writes the fine-tuned encoder as an ONNX graph with 8-bit weights."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from pww.detect.verifier import Verifier, seal
from pww.detect.whisper_features import BANDS
from pww.errors import ModelError
from pww.outputs import FRAME_HEAD, OUTPUTS
from pww.tools.training.int8.quantize import LEAST_FRAME_AGREEMENT
from pww.tools.training.networks.train import load_network
from pww.tools.training.networks.whisper import FINE_LAYERS, HEADS, WIDTH, WhisperPhones

# Without VNNI, x86 adds pairs of 8-bit products in 16 bits. Weights this small cannot saturate it.
LARGEST_WEIGHT = 64
WINDOW_SAMPLES = 20_480
RUNTIME = "com.microsoft"


class _Graph:
    """Built by hand: an exporter's trace has three times the nodes and loads far more slowly."""

    def __init__(self, input_peaks: dict[torch.nn.Module, torch.Tensor]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self._input_peaks = input_peaks

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, values: Any) -> str:
        self.constants.append(
            numpy_helper.from_array(np.asarray(values), f"c{len(self.constants)}")
        )
        return self.constants[-1].name

    def multiply(self, x: str, weight: torch.Tensor, bias: torch.Tensor | None) -> str:
        scale = weight.abs().amax(1).clamp(min=1e-9) / LARGEST_WEIGHT
        integers = (weight / scale[:, None]).round().to(torch.int8).T.contiguous()
        offset = torch.zeros(len(weight)) if bias is None else bias
        return self.op("DynamicQuantizeMatMul", x, integers, scale, "", offset, domain=RUNTIME)

    def smoothing(self, layer: torch.nn.Module, weight: torch.Tensor) -> torch.Tensor:
        """A few channels run far larger than the rest, and would use up all 8 bits. Dividing them
        by this moves part of their size into the weights."""
        return (
            self._input_peaks[layer].clamp(min=1e-2) / weight.abs().amax(0).clamp(min=1e-4)
        ).sqrt()

    def linear(self, x: str, layer: Any) -> str:
        factor = self.smoothing(layer, layer.weight)
        return self.multiply(self.op("Mul", x, 1 / factor), layer.weight * factor, layer.bias)

    def norm_then(self, x: str, norm: Any, *layers: Any) -> list[str]:
        factor = self.smoothing(layers[0], torch.cat([layer.weight for layer in layers]))
        x = self.op("LayerNormalization", x, norm.weight / factor, norm.bias / factor)
        return [self.multiply(x, layer.weight * factor, layer.bias) for layer in layers]

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain=RUNTIME)

    def every(self, x: str, start: int, stop: int, step: int) -> str:
        return self.op("Slice", x, [start], [stop or 2**31], [1], [step])

    def convolution(self, x: str, layer: Any) -> str:
        """Three neighbouring frames side by side, since only matrix products are fast in 8 bits."""
        padded = self.op("Pad", x, [0, 1, 0, 0, 1, 0])
        taps = [self.every(padded, tap, tap - 2, layer.stride[0]) for tap in range(3)]
        weight = layer.weight.transpose(1, 2).flatten(1)
        return self.gelu(self.multiply(self.op("Concat", *taps, axis=2), weight, layer.bias))

    def transformer_layer(self, x: str, layer: Any) -> str:
        own = layer.self_attn
        parts = self.norm_then(x, layer.self_attn_layer_norm, own.q_proj, own.k_proj, own.v_proj)
        attended = self.op("MultiHeadAttention", *parts, num_heads=HEADS, domain=RUNTIME)
        x = self.op("Add", x, self.linear(attended, own.out_proj))
        (hidden,) = self.norm_then(x, layer.final_layer_norm, layer.fc1)
        return self.op("Add", x, self.linear(self.gelu(hidden), layer.fc2))


def export_verifier(checkpoint: Path, clips: list[NDArray[np.int16]], out: Path) -> float:
    """Returns the share of frames on which int8 and float agree. Below the mark, `out` is kept."""
    network = load_network(checkpoint, "verifier")
    assert isinstance(network, WhisperPhones)
    windows = [clip[-WINDOW_SAMPLES:] for clip in clips]
    features = torch.stack([network.featurise(window) for window in windows])
    partial = out.with_suffix(".partial")
    graph = _to_onnx(network, features[::2])
    partial.write_bytes(graph + seal(graph))
    verifier = Verifier(partial)
    integers = np.stack([verifier.logits(window) for window in windows[1::2]])
    floats = network(features[1::2]).numpy()
    same = integers[..., FRAME_HEAD].argmax(-1) == floats[..., FRAME_HEAD].argmax(-1)
    if same.mean() < LEAST_FRAME_AGREEMENT:
        partial.unlink()
        raise ModelError(
            f"int8 and float agree on only {same.mean():.1%} of frames: train for longer"
        )
    partial.replace(out)
    return float(same.mean())


def _to_onnx(network: WhisperPhones, features: torch.Tensor) -> bytes:
    """`features` is a batch of real audio, from which the sizes of activations are taken."""
    graph = _Graph(_input_peaks(network, lambda: network(features)))
    x = graph.convolution(graph.convolution("features", network.conv1), network.conv2)
    frames = graph.op("Shape", x, start=1, end=2)
    positions = graph.op("Slice", network.positions.half(), [0], frames)
    x = graph.op("Add", x, graph.op("Cast", positions, to=TensorProto.FLOAT))
    for index, layer in enumerate(network.layers):
        if index == FINE_LAYERS:
            first, second = graph.every(x, 0, 0, 2), graph.every(x, 1, 0, 2)
            mean = graph.op("Mul", graph.op("Add", first, second), np.float32(0.5))
            x = graph.op(
                "Add", mean, graph.linear(graph.op("Sub", first, second), network.pair_difference)
            )
        x = graph.transformer_layer(x, layer)
    logits = graph.op(
        "Reshape", *graph.norm_then(x, network.layer_norm, network.head), [1, -1, OUTPUTS]
    )

    describe = helper.make_tensor_value_info
    body = helper.make_graph(
        graph.nodes,
        f"pww verifier, width {WIDTH}",
        [describe("features", TensorProto.FLOAT, [1, "hops", BANDS])],
        [describe(logits, TensorProto.FLOAT, [1, "frames", OUTPUTS])],
        graph.constants,
    )
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
    return bytes(helper.make_model(body, opset_imports=versions, ir_version=8).SerializeToString())


def _input_peaks(
    network: WhisperPhones, run: Callable[[], Any]
) -> dict[torch.nn.Module, torch.Tensor]:
    peaks: dict[torch.nn.Module, torch.Tensor] = {}

    def note(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        peaks[layer] = inputs[0].abs().flatten(0, 1).amax(0)

    layers = [layer for layer in network.modules() if isinstance(layer, torch.nn.Linear)]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    run()
    for hook in hooks:
        hook.remove()
    return peaks
