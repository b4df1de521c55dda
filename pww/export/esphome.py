"""Every file of an ESPHome export: the external component, and a voice satellite that uses it."""

import base64
import hashlib
import json
import re
import secrets
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from pww.engine import FRAME, ffi, lib
from pww.errors import PhraseError
from pww.export.c_source import model_headers
from pww.export.project import (
    BOARDS,
    COMPONENT,
    DEFAULT_BOARD,
    Memory,
    Project,
    distinct,
    engine_files,
    memory_use,
    search_bytes,
)
from pww.model.thresholds import cautions, search_for
from pww.model.weights import Model, load_model
from pww.resources import bundled
from pww.text.phrase import Phrase

SATELLITE, SECRETS, TABLE = "satellite.yaml", "secrets.yaml", f"{COMPONENT}/phrases.json"
# The engine's state is one block, which must be found in the heap that Wi-Fi leaves.
MOST_STATE_BYTES = 120_000
# As wake_word.cpp has them: the backlog, one pass of samples, and the task's stack.
COMPONENT_RAM = 2 * (20 + lib.PWW_BATCH) * FRAME + 8192
# The ESP-IDF firmware's gains, 18 and 12 dB.
GAIN_FACTORS = {"inmp441": 8, "xiao-sense": 4}
SHARED_WITH_IDF = ("model.c", "kernel_esp_dsp.c", "include/pww_esp.h")
YAML_WORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


def make_esphome_project(
    phrases: Iterable[Phrase],
    *,
    board: str | None = None,
    energy_gate: bool = True,
    model: Model | None = None,
    folder: Path | None = None,
) -> Project:
    """A satellite that hears what `Detector(phrases, verify=False)` hears.

    Args:
        phrases: Those that the satellite's YAML will list.
        board: A key of `BOARDS`.
        energy_gate: As for `Detector`.
        model: In place of the bundled one.
        folder: Where it will be written. An earlier export there gives the default board, and the
            component goes on knowing its phrases, which other devices' YAML may list.

    Raises:
        PhraseError: There is no phrase, one cannot be pronounced, or they need too much RAM.
    """
    model, phrases = model or load_model(), distinct(phrases)
    earlier_board, earlier_phrases = _earlier_export(folder)
    board = board or earlier_board
    memory = memory_use(model, [search_for(phrase, False, model) for phrase in phrases])
    if (state := memory.ram["engine"] + memory.ram["phrases"]) > MOST_STATE_BYTES:
        raise PhraseError(
            f"these phrases need {state // 1000} KB of RAM, and the limit beside ESPHome is "
            f"{MOST_STATE_BYTES // 1000} KB: export fewer, or give each one pronunciation"
        )

    sources, idf = bundled("firmware") / "esphome", bundled("firmware") / COMPONENT
    engine = engine_files()
    paths = [*sources.glob("component/*.*"), *(idf / name for name in SHARED_WITH_IDF)]
    component = engine | {path.name: path.read_bytes() for path in paths}
    component |= {name: text.encode() for name, text in model_headers(model).items()}
    table = {
        # Phrases from another pww suit this component only if this is the same.
        "engine": hashlib.sha256(b"".join([model.id.encode(), *engine.values()])).hexdigest(),
        "python": _interpreter(),
        "board": board,
        "engine_bytes": memory.ram["engine"],
        "most_bytes": MOST_STATE_BYTES,
        "phrases": _entries(phrases, earlier_phrases, model),
    }
    files = {f"{COMPONENT}/{name}": data for name, data in component.items()}
    files[TABLE] = json.dumps(table).encode() + b"\n"
    files["packages/home-assistant-voice.yaml"] = (
        sources / "home-assistant-voice.yaml"
    ).read_bytes()
    template = jinja2.Template(
        (sources / "satellite.yaml.j2").read_text("utf-8"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    files[SATELLITE] = template.render(
        board=board,
        gain=GAIN_FACTORS[board],
        file_name=SATELLITE,
        phrases=_phrases_yaml(phrases, energy_gate),
    ).encode()
    ram = memory.ram | {"audio buffers and stacks": COMPONENT_RAM}
    return Project(
        dict(sorted(files.items())),
        Memory(memory.flash, ram, "ESPHome"),
        cautions(phrases, False, model),
        editable=(SATELLITE,),
        if_absent={SECRETS: _secrets()},
    )


def _earlier_export(folder: Path | None) -> tuple[str, list[Phrase]]:
    """A damaged table counts as none. Writing the project then finds that it was edited."""
    if folder:
        with suppress(OSError, ValueError, TypeError, KeyError, PhraseError):
            table = json.loads((folder / TABLE).read_bytes())
            phrases = [
                Phrase(entry["text"], entry["phones"] or None, language=entry["language"])
                for entry in table["phrases"]
            ]
            return table["board"] if table["board"] in BOARDS else DEFAULT_BOARD, phrases
    return DEFAULT_BOARD, []


def _interpreter() -> str:
    """Without the user's name, since people publish their ESPHome folders."""
    python = Path(sys.executable)
    if python.is_relative_to(Path.home()):
        return f"~/{python.relative_to(Path.home())}"
    return str(python)


def _given_phones(phrase: Phrase) -> list[str]:
    return [phrase.phones] if isinstance(phrase.phones, str) else list(phrase.phones or ())


def _entries(phrases: list[Phrase], earlier: list[Phrase], model: Model) -> list[dict[str, Any]]:
    by_key = {(p.text, p.language, *_given_phones(p)): p for p in (*earlier, *phrases)}
    entries = []
    for _, phrase in sorted(by_key.items()):
        # The new ones have been pronounced already. An earlier one may no longer be.
        with suppress(PhraseError):
            entries.append(_entry(phrase, model))
    return entries


def _entry(phrase: Phrase, model: Model) -> dict[str, Any]:
    """The search at the defaults, and the fields that differ at each sensitivity."""
    default = Phrase(phrase.text, phrase.phones, language=phrase.language)
    search = search_for(default, False, model)
    fields, by_sensitivity = search.native_fields(), {}
    for sensitivity in sorted({float(phrase.sensitivity), *(n / 100 for n in range(101))}):
        own = search_for(replace(default, sensitivity=sensitivity), False, model).native_fields()
        by_sensitivity[repr(sensitivity)] = {k: v for k, v in own.items() if v != fields[k]}
    # C++ wants designated initialisers in the order of the structure.
    order = [name for name, _ in ffi.typeof("pww_search").fields if name != "steps"]
    return {
        "text": phrase.text,
        "phones": _given_phones(phrase),
        "language": phrase.language,
        "warnings": cautions([phrase], False, model),
        "state_bytes": search_bytes(search),
        "steps": [list(map(int, step)) for step in search.steps()],
        "fields": {name: fields[name] for name in order},
        "by_sensitivity": by_sensitivity,
    }


def _phrases_yaml(phrases: list[Phrase], energy_gate: bool) -> str:
    def options(phrase: Phrase) -> list[str]:
        lines = [f"phrase: {_scalar(phrase.text)}", f"sensitivity: {phrase.sensitivity}"]
        if phrase.language != Phrase.language:
            lines.append(f"language: {_scalar(phrase.language)}")
        if phrase.phones:
            lines.append(f"phones: [{', '.join(map(_scalar, _given_phones(phrase)))}]")
        if phrase.refractory != Phrase.refractory:
            lines.append(f"refractory: {round(phrase.refractory * 1000)}ms")
        return lines

    if len(phrases) == 1:
        lines = options(phrases[0])
    else:
        lines = ["phrases:", *("  - " + "\n    ".join(options(phrase)) for phrase in phrases)]
    return "\n".join(lines if energy_gate else [*lines, "energy_gate: false"])


def _scalar(text: str) -> str:
    """`!literal` keeps ESPHome from reading a substitution or a Jinja expression in it."""
    if re.fullmatch(r"[A-Za-z]+( [A-Za-z]+)*", text) and text.lower() not in YAML_WORDS:
        return text
    letters = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in text)
    return f'{"!literal " if "$" in text or "<%" in text else ""}"{"".join(letters)}"'


def _secrets() -> bytes:
    """The key is random, since a placeholder would leave every such device with the same."""
    return (
        'wifi_ssid: "your network"\n'
        'wifi_password: "your password"\n'
        f'api_key: "{base64.b64encode(secrets.token_bytes(32)).decode()}"\n'
    ).encode()
