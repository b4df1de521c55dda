"""Writes the verifier and the text judge in 8 bits, and checks each against its floats."""

import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import TensorProto

from pww.detect.recogniser import TOKEN_SEPARATOR, Recogniser
from pww.detect.tokens import prompt
from pww.detect.verifier import Verifier
from pww.errors import ModelError
from pww.outputs import FRAME_HEAD, OUTPUTS
from pww.tools.training.data.stock import Supply
from pww.tools.training.data.windows import text_windows
from pww.tools.training.int8.graph import RUNTIME, Graph, Peaks, input_peaks
from pww.tools.training.int8.quantize import LEAST_FRAME_AGREEMENT
from pww.tools.training.networks.recogniser import (
    LANGUAGES,
    PROMPT_LENGTH,
    WIDTH,
    WhisperText,
    tokens_said,
)
from pww.tools.training.networks.train import load_network
from pww.tools.training.networks.whisper import FINE_LAYERS, WhisperPhones

WINDOW_SAMPLES = 20_480
WINDOWS = 120  # half to measure the judge's ranges, and half to check it
MOST_TOKEN_ERROR = 0.25  # nats, the mean over the tokens that were said


def export_verifier(checkpoint: Path, clips: list[NDArray[np.int16]], out: Path) -> float:
    """Returns the share of frames on which int8 and float agree. Below the mark, `out` is kept."""
    network = load_network(checkpoint, "verifier")
    assert isinstance(network, WhisperPhones)
    windows = [clip[-WINDOW_SAMPLES:] for clip in clips]
    samples = torch.tensor(np.array(windows)).float()
    partial = out.with_suffix(".partial")
    _write_verifier(network, input_peaks(network, lambda: network.hear(samples[::2])), partial)
    verifier = Verifier(partial)
    integers = np.stack([verifier.logits(window) for window in windows[1::2]])
    floats = network.hear(samples[1::2]).numpy()
    same = integers[..., FRAME_HEAD].argmax(-1) == floats[..., FRAME_HEAD].argmax(-1)
    if same.mean() < LEAST_FRAME_AGREEMENT:
        partial.unlink()
        raise ModelError(
            f"int8 and float agree on only {same.mean():.1%} of frames: train for longer"
        )
    partial.replace(out)
    return float(same.mean())


def _write_verifier(network: WhisperPhones, peaks: Peaks, path: Path) -> None:
    graph = Graph(peaks)
    x = graph.stem(network)
    for index, layer in enumerate(network.layers):
        if index == FINE_LAYERS:
            first, second = graph.every(x, 0, 0, 2), graph.every(x, 1, 0, 2)
            mean = graph.op("Mul", graph.op("Add", first, second), np.float32(0.5))
            difference = graph.linear(graph.op("Sub", first, second), network.pair_difference)
            x = graph.op("Add", mean, difference)
        x = graph.encoder_layer(x, layer)
    (logits,) = graph.norm_then(x, network.layer_norm, network.head)
    graph.write(path, [graph.op("Reshape", logits, [1, -1, OUTPUTS])])


def export_judge(checkpoint: Path, corpus: Path, out: Path) -> float:
    """Returns the mean error of a token's log probability. Above the mark, `out` is kept."""
    network = load_network(checkpoint, "judge")
    assert isinstance(network, WhisperText)
    ids = network.vocabulary.ids
    languages = {tuple(ids[token] for token in prompt(code)): code for code in LANGUAGES}
    torch.manual_seed(1)
    source = text_windows(Supply(corpus, 1), network.vocabulary, 1)
    windows = list(islice(source, WINDOWS))
    peaks = input_peaks(network, lambda: [network(w.heard, w.tokens) for w in windows[::2]])
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as name:
        folder = Path(name)
        _write_encoder(network, peaks, folder / "encoder.onnx")
        _write_decoder(network, peaks, folder / "decoder.onnx")
        recogniser, errors = Recogniser(folder), []
        for heard, tokens in windows[1::2]:
            said = tokens_said(tokens).tolist()
            floats = network(heard, tokens).log_softmax(-1)[range(len(said)), said]
            language = languages[tuple(tokens[0, :PROMPT_LENGTH].tolist())]
            decoding = recogniser.encode(heard[0].short().numpy(), language)
            (integers,) = decoding.score([tuple(said[:-1])])
            errors += np.abs(integers[:, 0] - floats.numpy()).tolist()
        if np.mean(errors) > MOST_TOKEN_ERROR:
            raise ModelError(f"int8 and float differ by {np.mean(errors):.2f} nats a token")
        for path in list(folder.iterdir()):
            path.move_into(out)
    return float(np.mean(errors))


def _write_encoder(network: WhisperText, peaks: Peaks, path: Path) -> None:
    """Its outputs are the keys and values that each layer of the decoder attends to."""
    graph, encoder = Graph(peaks), network.encoder
    x = graph.stem(encoder)
    for layer in encoder.layers:
        x = graph.encoder_layer(x, layer)
    attentions: list[Any] = [layer.encoder_attn for layer in network.decoder.layers]
    matrices = [matrix for each in attentions for matrix in (each.k_proj, each.v_proj)]
    graph.write(path, graph.norm_then(x, encoder.layer_norm, *matrices), apart=True)


def _write_decoder(network: WhisperText, peaks: Peaks, path: Path) -> None:
    """It takes any set of a tree's nodes, with a mask that shows each its ancestors."""
    graph, decoder = Graph(peaks), network.decoder
    tokens = graph.input("tokens", "nodes", kind=TensorProto.INT64)
    positions = graph.input("positions", "nodes", kind=TensorProto.INT64)
    wanted = graph.input("wanted", "rows", kind=TensorProto.INT64)
    mask = graph.input("mask", 1, 1, "nodes", "slots")

    # One matrix embeds the tokens and scores them. Its channels are evened out as weights are.
    spread = decoder.embed_tokens.weight.std(0)
    integers, scales = graph.quantised(decoder.embed_tokens.weight / spread)
    x = graph.op("Cast", graph.op("Gather", integers, tokens, axis=1), to=TensorProto.FLOAT)
    x = graph.op("Transpose", graph.op("Mul", x, graph.op("Gather", scales, tokens)))
    x = graph.op("Mul", x, spread[None, None])
    x = graph.op("Add", x, graph.op("Gather", decoder.embed_positions.weight, positions))

    kept: list[str] = []
    layer: Any
    for layer in decoder.layers:
        slots = len(kept), len(kept) + 1
        query, *new = graph.projections(x, layer)
        past = [graph.input(f"past{at}", 1, "past", WIDTH) for at in slots]
        kept += [graph.op("Concat", *pair, axis=1) for pair in zip(past, new, strict=True)]
        x = graph.attend(x, layer.self_attn, query, *kept[-2:], "", "", mask)
        (query,) = graph.norm_then(x, layer.encoder_attn_layer_norm, layer.encoder_attn.q_proj)
        audio = [graph.input(f"audio{at}", 1, "frames", WIDTH) for at in slots]
        x = graph.feed_forward(graph.attend(x, layer.encoder_attn, query, *audio), layer)

    norm, x = decoder.layer_norm, graph.op("Gather", x, wanted, axis=1)
    x = graph.op("LayerNormalization", x, norm.weight * spread, norm.bias * spread)
    logits = graph.op("DynamicQuantizeMatMul", x, integers, scales, domain=RUNTIME)
    written = TOKEN_SEPARATOR.join(token.decode("latin-1") for token in network.vocabulary.tokens)
    graph.write(path, [graph.op("LogSoftmax", logits), *kept], apart=True, tokens=written)
