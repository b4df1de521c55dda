"""Whisper's layers as an ONNX graph with 8-bit weights."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from pww.detect.onnx_network import sealed, weights_file
from pww.detect.whisper_features import BANDS

# Without VNNI, x86 adds pairs of 8-bit products in 16 bits. Weights this small cannot saturate it.
LARGEST_WEIGHT = 64
HEADS = 8
RUNTIME = "com.microsoft"
PAGE = 4096

type Peaks = dict[torch.nn.Module, torch.Tensor]


def input_peaks(network: torch.nn.Module, run: Callable[[], Any]) -> Peaks:
    """The largest input of each channel of each matrix, while `run` feeds it real audio."""
    peaks: Peaks = {}

    def note(layer: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        if isinstance(layer, torch.nn.Conv1d):  # as a matrix, with its taps side by side
            peak = inputs[0].abs().amax((0, 2)).repeat(layer.kernel_size[0])
        else:
            peak = inputs[0].abs().flatten(0, -2).amax(0)
        peaks[layer] = torch.maximum(peak, peaks.get(layer, peak))

    kinds = torch.nn.Linear | torch.nn.Conv1d
    layers = [layer for layer in network.modules() if isinstance(layer, kinds)]
    hooks = [layer.register_forward_pre_hook(note) for layer in layers]
    run()
    for hook in hooks:
        hook.remove()
    return peaks


class Graph:
    """Built by hand: an exporter's trace has three times the nodes and loads far more slowly."""

    def __init__(self, peaks: Peaks) -> None:
        self._peaks = peaks
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, *shape: int | str, kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        output = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def constant(self, values: Any) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def quantised(self, weight: torch.Tensor) -> tuple[str, str]:
        """The integers, as (input, output), and each output's scale."""
        scale = weight.abs().amax(1).clamp(min=1e-9) / LARGEST_WEIGHT
        integers = (weight / scale[:, None]).round().to(torch.int8).T.contiguous()
        return self.constant(integers), self.constant(scale)

    def multiply(self, x: str, weight: torch.Tensor, bias: torch.Tensor | None) -> str:
        offset = torch.zeros(len(weight)) if bias is None else bias
        matrix = self.quantised(weight)
        return self.op("DynamicQuantizeMatMul", x, *matrix, "", offset, domain=RUNTIME)

    def _smoothing(self, layer: torch.nn.Module, weight: torch.Tensor) -> torch.Tensor:
        """A few channels run far larger than the rest, and would use up all 8 bits. Dividing them
        by this moves part of their size into the weights (SmoothQuant)."""
        return (self._peaks[layer].clamp(min=1e-2) / weight.abs().amax(0).clamp(min=1e-4)).sqrt()

    def linear(self, x: str, layer: Any) -> str:
        weight = layer.weight.movedim(1, -1).flatten(1)
        factor = self._smoothing(layer, weight)
        return self.multiply(self.op("Mul", x, 1 / factor), weight * factor, layer.bias)

    def norm_then(self, x: str, norm: Any, *layers: Any) -> list[str]:
        factor = self._smoothing(layers[0], torch.cat([layer.weight for layer in layers]))
        x = self.op("LayerNormalization", x, norm.weight / factor, norm.bias / factor)
        return [self.multiply(x, layer.weight * factor, layer.bias) for layer in layers]

    def every(self, x: str, start: int, stop: int, step: int) -> str:
        return self.op("Slice", x, [start], [stop or 2**31], [1], [step])

    def stem(self, encoder: Any) -> str:
        """From the input `features`, through both convolutions, with the positions added."""
        x = self.input("features", 1, "hops", BANDS)
        for layer in (encoder.conv1, encoder.conv2):
            # Three neighbouring frames side by side, since only matrix products are fast in 8 bits.
            padded = self.op("Pad", x, [0, 1, 0, 0, 1, 0])
            taps = [self.every(padded, tap, tap - 2, layer.stride[0]) for tap in range(3)]
            x = self.linear(self.op("Concat", *taps, axis=2), layer)
            x = self.op("Gelu", x, domain=RUNTIME)
        positions = encoder.embed_positions.weight.half()
        used = self.op("Slice", positions, [0], self.op("Shape", x, start=1, end=2))
        return self.op("Add", x, self.op("Cast", used, to=TensorProto.FLOAT))

    def attend(self, x: str, attention: Any, *inputs: str) -> str:
        attended = self.op("MultiHeadAttention", *inputs, num_heads=HEADS, domain=RUNTIME)
        return self.op("Add", x, self.linear(attended, attention.out_proj))

    def projections(self, x: str, layer: Any) -> list[str]:
        """The query, key and value of a layer's self-attention."""
        own = layer.self_attn
        return self.norm_then(x, layer.self_attn_layer_norm, own.q_proj, own.k_proj, own.v_proj)

    def feed_forward(self, x: str, layer: Any) -> str:
        (hidden,) = self.norm_then(x, layer.final_layer_norm, layer.fc1)
        return self.op("Add", x, self.linear(self.op("Gelu", hidden, domain=RUNTIME), layer.fc2))

    def encoder_layer(self, x: str, layer: Any) -> str:
        return self.feed_forward(
            self.attend(x, layer.self_attn, *self.projections(x, layer)), layer
        )

    def write(self, path: Path, outputs: list[str], apart: bool = False, **metadata: str) -> None:
        """With `apart`, the weights go into a file of their own."""
        if apart:
            with weights_file(path).open("wb") as file:
                for tensor in (each for each in self._constants if len(each.raw_data) > 4 * PAGE):
                    place = file.name, file.tell(), len(tensor.raw_data)
                    file.write(tensor.raw_data + bytes(-len(tensor.raw_data) % PAGE))
                    onnx.external_data_helper.set_external_data(
                        tensor, Path(place[0]).name, *place[1:]
                    )
                    tensor.ClearField("raw_data")
        results = [helper.make_tensor_value_info(x, TensorProto.FLOAT, None) for x in outputs]
        body = helper.make_graph(self._nodes, path.stem, self._inputs, results, self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)]
        model = helper.make_model(body, opset_imports=versions, ir_version=8)
        helper.set_model_props(model, metadata)
        path.write_bytes(sealed(model.SerializeToString(), path))
