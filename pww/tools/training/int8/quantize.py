"""From a trained checkpoint to the engine's integers: sanity, calibrate, verify, export."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from pww.engine import LOGIT_STEP, lib
from pww.engine.frontend import features, make_tables
from pww.engine.stream import Search, Stream, engine_logits, to_native_logits
from pww.errors import ModelError
from pww.model.calibration import Calibration
from pww.model.native import native_model
from pww.model.scoring import Scoring
from pww.model.thresholds import LOWEST_SCORE
from pww.model.weights import STREAM_LAYERS, Layer, Model
from pww.outputs import FRAME_HEAD
from pww.phones import PHONES
from pww.tools.reference import integer_logits
from pww.tools.training.data.examples import examples
from pww.tools.training.data.stock import Supply
from pww.tools.training.int8.folded import LAYER_NAMES, Affine, Array, float_logits, fold
from pww.tools.training.networks.tcn import Tcn

PERCENTILE = 99.98
# Clipping the stream would harm every later layer, and it has bits to spare.
STREAM_HEADROOM = 1.5

MOST_FOLDING_ERROR = 1e-3
LEAST_FRAME_AGREEMENT = 0.95
MOST_SCORE_ERROR = 0.5  # bits, the mean over eight-phone phrases

# For each layer, the lowest and highest output that it must represent.
Ranges = list[tuple[float, float]]
Example = tuple[list[int], NDArray[np.int16]]  # the class of each frame, and the audio


@dataclass(frozen=True)
class Agreement:
    frames: float
    score_error: float

    def describe(self) -> str:
        return (
            f"int8 and float agree on {self.frames:.1%} of frames (the mark is "
            f"{LEAST_FRAME_AGREEMENT:.0%}), and scores differ by {self.score_error:.2f} bits (the "
            f"mark is {MOST_SCORE_ERROR})"
        )


def sample_audio(folder: Path, count: int, seed: int) -> list[Example]:
    """Speech as training hears it: from clean to very noisy."""
    torch.manual_seed(seed)
    samples, targets = next(examples(Supply(folder, seed), count))
    return list(zip(targets.classes.tolist(), samples.short().numpy(), strict=True))


def sanity(network: Tcn, audio: list[Example]) -> float:
    """The largest difference between torch and the folded network."""
    layers, worst = fold(network), 0.0
    for _, samples in audio:
        expected = network(torch.tensor(features(samples))[None])[0].numpy()
        worst = max(worst, np.abs(float_logits(layers, features(samples)) - expected).max())
    if not worst <= MOST_FOLDING_ERROR:
        raise ModelError(
            f"folding changed a logit by {worst:.2g}; the mark is {MOST_FOLDING_ERROR}"
        )
    return worst


def calibrate(network: Tcn, audio: list[Example]) -> Ranges:
    layers = fold(network)
    seen: list[list[NDArray[np.float32]]] = [[] for _ in layers]
    for _, samples in audio:
        float_logits(
            layers, features(samples), lambda i, x: seen[i].append(x[::3].astype(np.float32))
        )
    ranges = (np.percentile(np.concatenate(x), [100 - PERCENTILE, PERCENTILE]) for x in seen)
    return [(float(low), float(high)) for low, high in ranges]


def quantize(network: Tcn, ranges: Ranges) -> Model:
    named = list(zip(LAYER_NAMES, fold(network), ranges, strict=True))
    stream_ranges = [extent for name, _, extent in named if name in STREAM_LAYERS]
    stream_scale = STREAM_HEADROOM * np.abs(stream_ranges).max() / lib.PWW_STREAM_LIMIT
    layers = []
    # A value is scale x (integer - zero).
    scale, zero = 1.0, float(lib.PWW_FEATURE_ZERO)
    for name, affine, (low, high) in named:
        if name == "head":
            padding = lib.PWW_LOGITS - len(affine.bias)
            affine = Affine(
                np.pad(affine.weights, ((0, padding), (0, 0))), np.pad(affine.bias, (0, padding))
            )
            out_scale, out_zero = LOGIT_STEP, 0.0
        elif name in STREAM_LAYERS:
            out_scale, out_zero = stream_scale, 0.0
        else:
            out_scale = max(high - low, 1e-6) / 127
            out_zero = round(-low / out_scale)
        gains = affine.weights * scale / out_scale
        offsets = affine.bias / out_scale + out_zero
        if name == "requantise":
            layers.append(_narrow_layer(gains[:, 0], offsets))
        else:
            layers.append(_layer(gains, offsets, zero))
        scale, zero = out_scale, out_zero
    return Model(make_tables(), tuple(layers), network.delay_frames, Scoring(), Calibration())


def _largest_shift(steps: Array) -> int:
    return int(np.clip(np.floor(np.log2(255 / np.abs(steps).max())), 0, 24))


def _layer(gains: Array, offsets: Array, input_zero: float) -> Layer:
    """The multiplier is rounded first and the weights are fitted to it, so 8 bits lose nothing."""
    steps = np.abs(gains).max(1) / 127
    shift = _largest_shift(steps)
    multiplier = np.ceil(steps * 2**shift).clip(1, 255)
    weights = np.rint(gains * (2**shift / multiplier)[:, None]).clip(-127, 127)
    bias = np.rint(offsets * 2**shift / multiplier - input_zero * weights.sum(1))
    return Layer(weights.astype(np.int8), bias.astype(np.int32), multiplier.astype(np.uint8), shift)


def _narrow_layer(gains: Array, offsets: Array) -> Layer:
    shift = _largest_shift(gains)
    multiplier = np.rint(gains * 2**shift).clip(1, 255)
    bias = np.rint(offsets * 2**shift / multiplier).astype(np.int32)
    return Layer(np.zeros((len(gains), 0), np.int8), bias, multiplier.astype(np.uint8), shift)


def verify(network: Tcn, model: Model, audio: list[Example]) -> Agreement:
    """Integers against floats, on the likeliest phone and on the scores of what was said."""
    layers, same, errors = fold(network), [], []
    for classes, samples in audio:
        inputs = features(samples)
        integers = integer_logits(model, inputs)
        if not np.array_equal(integers, engine_logits(native_model(model), samples)):
            raise ModelError("the C engine and the NumPy pass disagree: rebuild the engine")
        floats = to_native_logits(float_logits(layers, inputs))
        same.append(np.mean(integers[:, FRAME_HEAD].argmax(1) == floats[:, FRAME_HEAD].argmax(1)))
        phones = tuple(PHONES[c - 1] for c, _ in groupby(classes) if c)[:8]
        stream = Stream(native_model(model), [Search((phones,), LOWEST_SCORE, 0)])
        scores = []
        for rows in (integers, floats):
            stream.reset()
            stream.search(rows)
            scores.append(stream.take_best_score())
        if np.isfinite(scores).all():
            errors.append(abs(scores[0] - scores[1]))
    found = Agreement(float(np.mean(same)), float(np.mean(errors)) if errors else np.inf)
    if found.frames < LEAST_FRAME_AGREEMENT or found.score_error > MOST_SCORE_ERROR:
        raise ModelError(f"{found.describe()}: train for longer, or calibrate again")
    return found
