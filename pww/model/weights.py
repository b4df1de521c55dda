"""The engine's model, and the file that holds it. All that the C code trusts is checked here."""

import hashlib
import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.engine import ffi, lib
from pww.errors import ModelError
from pww.model.calibration import Calibration
from pww.model.scoring import Scoring
from pww.resources import DATA

DEFAULT_MODEL = DATA / "engine.pww"
MAGIC, VERSION = b"PWWMODEL", 2
# Magic, version, and the SHA-256 of the rest: the length of a JSON header, the header, the arrays.
PREFIX = struct.Struct("<8sI32s")
LARGEST_FILE = 4_000_000
LONGEST_DELAY_FRAMES = 25
TABLE_SIZES = {name: field.type.length for name, field in ffi.typeof("pww_tables").fields}
FIRST_LAYERS, LAST_LAYERS = ("fine", "coarse", "stem"), ("requantise", "head")
BLOCK_LAYERS = ("depthwise", "expand", "project")
# These write to the residual stream.
STREAM_LAYERS = ("stem", "project")
FINE_INPUTS = lib.PWW_FINE_HOPS * lib.PWW_FINE_BANDS
COARSE_INPUTS = 2 * lib.PWW_COARSE_WIDTH * lib.PWW_FINE_FILTERS


def layer_names(block_count: int) -> tuple[str, ...]:
    """In the order that they run, by their fields in `pww_model` and `pww_block`."""
    return FIRST_LAYERS + BLOCK_LAYERS * block_count + LAST_LAYERS


@dataclass(frozen=True, eq=False)
class Layer:
    """As `pww_layer`. `weights` is (output, input), or (channel, tap) if depthwise."""

    weights: NDArray[np.int8]
    bias: NDArray[np.int32]
    multiplier: NDArray[np.uint8]
    shift: int

    def can_overflow(self, largest_input: int) -> bool:
        sums = largest_input * np.maximum(np.abs(self.weights.astype(np.int64)).sum(1), 1)
        largest = (sums + np.abs(self.bias.astype(np.int64))) * np.maximum(self.multiplier, 1)
        # The slack is for the rounding half, and for adding the result to the stream.
        return bool(largest.max() >= 2**31 - 2**self.shift - 2**15)


@dataclass(frozen=True, eq=False)
class Model:
    """`layers` are in the order of `layer_names`."""

    tables: dict[str, NDArray[np.int16]]
    layers: tuple[Layer, ...]
    delay_frames: int
    scoring: Scoring
    calibration: Calibration

    def __post_init__(self) -> None:
        _check_tables(self.tables)
        _check_layers(self)
        delay = self.delay_frames
        _require(isinstance(delay, int) and 0 <= delay <= LONGEST_DELAY_FRAMES, "its delay")

    @property
    def block_count(self) -> int:
        return (len(self.layers) - len(layer_names(0))) // len(BLOCK_LAYERS)

    def named_layers(self) -> Iterator[tuple[str, int | None, Layer]]:
        """Each layer with its name, and its block if it has one."""
        for at, name in enumerate(layer_names(self.block_count)):
            block = (at - len(FIRST_LAYERS)) // len(BLOCK_LAYERS) if name in BLOCK_LAYERS else None
            yield name, block, self.layers[at]

    @property
    def weight_bytes(self) -> int:
        return sum(len(part) for part in self._arrays())

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:12]

    def to_bytes(self) -> bytes:
        header = {
            "delay_frames": self.delay_frames,
            "layers": [[*layer.weights.shape, layer.shift] for layer in self.layers],
            "scoring": self.scoring.to_json(),
            "calibration": self.calibration.to_json(),
        }
        text = json.dumps(header, separators=(",", ":")).encode()
        body = b"".join([struct.pack("<I", len(text)), text, *self._arrays()])
        return PREFIX.pack(MAGIC, VERSION, hashlib.sha256(body).digest()) + body

    def _arrays(self) -> Iterator[bytes]:
        yield from (self.tables[name].astype("<i2").tobytes() for name in TABLE_SIZES)
        for layer in self.layers:
            yield layer.weights.tobytes()
            yield layer.bias.astype("<i4").tobytes()
            yield layer.multiplier.tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Model:
        if len(data) < PREFIX.size or not data.startswith(MAGIC):
            raise ModelError("it is not a pww model")
        _, version, digest = PREFIX.unpack_from(data)
        if version != VERSION:
            raise ModelError(f"its format is version {version}, and this pww reads {VERSION}")
        body = data[PREFIX.size :]
        if hashlib.sha256(body).digest() != digest:
            raise ModelError("it is damaged (wrong checksum)")
        try:
            return _parse(body)
        except ModelError:
            raise
        except (
            ValueError,
            TypeError,
            KeyError,
            OverflowError,
            RecursionError,
            struct.error,
        ) as error:
            raise ModelError(f"it is malformed ({error})") from error


def load_model(path: str | Path | None = None) -> Model:
    """The same object for the same bytes, so that all detectors share one copy of the weights."""
    if path is None:
        return _default_model()
    try:
        with Path(path).open("rb") as file:
            return _cached(file.read(LARGEST_FILE))
    except (OSError, ModelError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ModelError(
            f"cannot use the model {path}: {cause}; reinstall pwwd, or export the model again"
        ) from error


@lru_cache(1)
def _default_model() -> Model:
    return load_model(DEFAULT_MODEL)


@lru_cache(4)
def _cached(data: bytes) -> Model:
    return Model.from_bytes(data)


def _parse(body: bytes) -> Model:
    position = 4 + struct.unpack_from("<I", body)[0]
    header = json.loads(body[4:position])

    def take(dtype: str, count: int) -> NDArray[Any]:
        nonlocal position
        array = np.frombuffer(body, dtype, max(count, 0), position)
        position += array.nbytes
        return array

    tables = {name: take("<i2", size) for name, size in TABLE_SIZES.items()}
    layers = tuple(
        Layer(
            take("i1", rows * width).reshape(rows, width),
            take("<i4", rows),
            take("u1", rows),
            shift,
        )
        for rows, width, shift in header["layers"]
    )
    _require(position == len(body), "its length")
    scoring, calibration = (
        Scoring.from_json(header["scoring"]),
        Calibration.from_json(header["calibration"]),
    )
    return Model(tables, layers, header["delay_frames"], scoring, calibration)


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ModelError(f"the engine cannot take {what}")


def _check_tables(tables: dict[str, NDArray[np.int16]]) -> None:
    _require({name: len(table) for name, table in tables.items()} == TABLE_SIZES, "its tables")
    limits = {
        "window": 16383,
        "mel_weight": 256,
        "mel_edge": lib.PWW_BINS,
        "log2": 256,
        "exp2": 16384,
    }
    for name, most in limits.items():
        _require(0 <= tables[name].min() <= tables[name].max() <= most, f"its {name} table")
    _require((np.diff(tables["mel_edge"]) >= 0).all(), "its mel bands")


def _check_layers(model: Model) -> None:
    _require(1 <= model.block_count <= lib.PWW_MOST_BLOCKS, "its depth")
    _require(len(model.layers) == len(layer_names(model.block_count)), "its depth")
    outputs = {name: len(layer.weights) for name, _, layer in model.named_layers()}
    channels, hidden = outputs["stem"], outputs["expand"]
    _require(channels % 32 == 0 and 0 < channels <= lib.PWW_MOST_CHANNELS, f"{channels} channels")
    _require(hidden % 32 == 0 and 0 < hidden <= lib.PWW_MOST_HIDDEN, f"{hidden} hidden channels")
    shapes = {
        "fine": (lib.PWW_FINE_FILTERS, FINE_INPUTS),
        "coarse": (lib.PWW_COARSE_FILTERS, COARSE_INPUTS),
        "stem": (channels, lib.PWW_STEM_INPUTS),
        "depthwise": (channels, lib.PWW_TAPS),
        "expand": (hidden, channels),
        "project": (channels, hidden),
        "requantise": (channels, 0),
        "head": (lib.PWW_LOGITS, channels),
    }
    for name, _, layer in model.named_layers():
        largest_input = lib.PWW_STREAM_LIMIT if name in ("depthwise", "requantise") else 127
        _require(layer.weights.shape == shapes[name], f"the shape of its {name} layer")
        _require(layer.weights.min(initial=0) >= -127, f"the weights of its {name} layer")
        _require(isinstance(layer.shift, int) and 0 <= layer.shift <= 24, f"its {name} shift")
        _require(not layer.can_overflow(largest_input), f"its {name} layer, which could overflow")
