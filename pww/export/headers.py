"""The generated headers. Each holds just what the desktop's engine is given."""

import json
from collections.abc import Mapping
from typing import Any

from pww.engine.stream import Search
from pww.export import self_test
from pww.export.c_source import Code, array, definition, header, string
from pww.model.native import engine_layout
from pww.model.weights import Model


def generated_headers(
    model: Model, searches: Mapping[str, Search], energy_gate: bool
) -> dict[str, str]:
    """The text of each, by file name. `searches` is by the text of the phrase."""
    contents = {
        "frontend_data.h": ("The front end's tables.", _tables(model)),
        "model_int8.h": ("The network's weights, and how its output is scored.", _model(model)),
        "phrases.h": ("The phones and thresholds of each phrase.", _phrases(searches, energy_gate)),
        "self_test_data.h": ("A made-up sound, and the CRC of its logits.", _self_test(model)),
    }
    return {name: header(name, purpose, parts) for name, (purpose, parts) in contents.items()}


def _tables(model: Model) -> list[str]:
    return [definition("static const pww_tables tables", dict(sorted(model.tables.items())))]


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
        definition("static const pww_model model", fields),
    ]


def _phrases(searches: Mapping[str, Search], energy_gate: bool) -> list[str]:
    parts, phrases = [f"#define USE_ENERGY_GATE {int(energy_gate)}"], []
    for index, search in enumerate(searches.values()):
        steps, paths = Code(f"steps{index}"), Code(f"paths{index}")
        sounds = "".join(f"/* {' '.join(phones)} */\n" for phones in search.pronunciations)
        parts += [
            sounds + definition(f"static const pww_step {steps}[]", search.steps()),
            f"static pww_paths {paths}[{len(search.steps())}];",
        ]
        phrases.append({"steps": steps, "paths": paths, **search.native_fields()})
    names = [{"text": text, "json": json.dumps(text)} for text in searches]
    return [
        *parts,
        definition("static pww_phrase phrases[]", phrases),
        definition("const pww_phrase_name pww_phrase_names[]", names),
    ]


def _self_test(model: Model) -> list[str]:
    return [
        f"#define SELF_TEST_CHECKSUM 0x{self_test.checksum(model):08X}u",
        array("self_test_samples", self_test.samples()),
    ]
