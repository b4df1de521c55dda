"""The generated headers, which hold just what the desktop's engine is given, as C99."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pww.engine import FRAME, lib
from pww.engine.stream import Search, engine_logits
from pww.model.native import engine_layout, native_model
from pww.model.weights import Model

# One pass of every size.
SELF_TEST_FRAMES = sum(range(lib.PWW_BATCH + 1))
INDENT = "    "
NUMBERS_PER_LINE = 16


class Code(str):
    """A name or an expression, which is written as it is. Any other string is quoted."""


@lru_cache(1)
def model_headers(model: Model) -> dict[str, str]:
    """The text of each header that model.c includes, by file name."""
    tables = definition("static const pww_tables tables", dict(sorted(model.tables.items())))
    contents = {
        "frontend_data.h": ("The front end's tables.", [tables]),
        "model_int8.h": ("The network's weights, and how its output is scored.", _model(model)),
        "self_test_data.h": ("A made-up sound, and the CRC of its logits.", _self_test(model)),
    }
    return {name: header(name, purpose, parts) for name, (purpose, parts) in contents.items()}


def phrases_header(searches: Mapping[str, Search], energy_gate: bool) -> str:
    """The text of phrases.h. `searches` is by the text of the phrase."""
    parts = [
        "extern const pww_model pww_exported_model;",
        f"#define USE_ENERGY_GATE {int(energy_gate)}",
        f"#define PHRASE_COUNT {len(searches)}",
        f"#define STEP_COUNT {sum(len(search.steps()) for search in searches.values())}",
    ]
    fields = []
    for index, search in enumerate(searches.values()):
        steps = Code(f"steps{index}")
        sounds = "".join(f"/* {' '.join(phones)} */\n" for phones in search.pronunciations)
        parts.append(sounds + definition(f"static const pww_step {steps}[]", search.steps()))
        fields.append({"steps": steps, **search.native_fields()})
    names = [{"text": text, "json": json.dumps(text)} for text in searches]
    parts += [
        definition("static const pww_search searches[]", fields),
        definition("const pww_phrase_name pww_phrase_names[]", names),
    ]
    return header("phrases.h", "The phones and thresholds of each phrase.", parts)


def _model(model: Model) -> list[str]:
    parts = ['#include "frontend_data.h"', f"#define MODEL_ID {string(model.id)}"]
    fields: dict[str, Any] = {
        "tables": Code("&tables"),
        "scoring": Code("&scoring"),
        "delay_frames": model.delay_frames,
        "block_count": model.block_count,
        "blocks": [{} for _ in range(model.block_count)],
    }
    for name, block, layer in model.named_layers():
        prefix = name if block is None else f"block{block}_{name}"
        parts += [
            array(f"{prefix}_weights", engine_layout(name, layer), "__attribute__((aligned(16)))"),
            array(f"{prefix}_bias", layer.bias),
            array(f"{prefix}_multiplier", layer.multiplier),
        ]
        outputs, inputs = layer.weights.shape
        (fields if block is None else fields["blocks"][block])[name] = {
            "inputs": inputs,
            "outputs": outputs,
            "shift": layer.shift,
            **{part: Code(f"{prefix}_{part}") for part in ("weights", "bias", "multiplier")},
        }
    return [
        *parts,
        definition("static const pww_scoring scoring", model.scoring.native_fields()),
        definition("const pww_model pww_exported_model", fields),
    ]


def _self_test(model: Model) -> list[str]:
    samples = self_test_samples()
    checksum = zlib.crc32(engine_logits(native_model(model), samples).astype("<i2").tobytes())
    return [f"#define SELF_TEST_CHECKSUM 0x{checksum:08X}u", array("self_test_samples", samples)]


def self_test_samples() -> NDArray[np.int16]:
    """A rising buzz with hiss, from faint to full scale. Integers keep it the same everywhere."""
    n = np.arange(SELF_TEST_FRAMES * FRAME, dtype=np.int64)
    buzz = (400 * n + n * n // 16) % 65536 - 32768
    hiss = np.frombuffer(hashlib.shake_128(b"pww").digest(2 * len(n)), "<i2").astype(np.int64)
    hiss_quarters, quieter_bits = n // 1500 % 5, 5 * (n // 1100) % 11
    mixed = (buzz * (4 - hiss_quarters) + hiss * hiss_quarters) // 4
    return np.asarray(mixed >> quieter_bits, np.int16)


def string(text: str) -> str:
    """In ASCII. Octal escapes cannot run on into the next character, and `?` starts trigraphs."""
    letters = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="backslashreplace")
    )
    return f'"{"".join(letters)}"'


def initialiser(value: Any) -> str:
    """A mapping becomes a structure with named fields, and a sequence an array."""
    if isinstance(value, str):
        return value if isinstance(value, Code) else string(value)
    if isinstance(value, Mapping):
        return _braced([f".{name} = {initialiser(field)}" for name, field in value.items()])
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        return str(int(value))
    if not all(isinstance(item, int) for item in value):
        return _braced([initialiser(item) for item in value])
    numbers = [str(int(item)) for item in value]
    lines = [
        ", ".join(numbers[at : at + NUMBERS_PER_LINE])
        for at in range(0, len(numbers), NUMBERS_PER_LINE)
    ]
    return _braced(lines) if len(lines) > 1 else f"{{{lines[0]}}}"


def definition(declaration: str, value: Any) -> str:
    return f"{declaration} = {initialiser(value)};"


def array(name: str, values: NDArray[Any], attribute: str = "") -> str:
    """A constant of the C type that matches the array's."""
    declaration = f"static const {values.dtype.name}_t {name}[{values.size}] {attribute}"
    return definition(declaration.rstrip(), values)


def header(name: str, purpose: str, parts: list[str]) -> str:
    """C++ sees nothing in it, since ESPHome includes all of a component's headers everywhere."""
    guard = "PWW_" + name.upper().replace(".", "_")
    top = (
        f"/* {purpose} Written by `pww export`. */\n"
        f"#if !defined({guard}) && !defined(__cplusplus)\n#define {guard}"
    )
    return "\n\n".join([top, '#include "pww_private.h"', *parts, "#endif\n"])


def _braced(items: list[str]) -> str:
    body = "".join(f"\n{item}," for item in items).replace("\n", "\n" + INDENT)
    return f"{{{body}\n}}"
