"""From a phrase in the YAML to what the engine searches for.

Pronunciation and thresholds need pww itself, which ESPHome's Python does not have. So the export
leaves its results in phrases.json, for every sensitivity, and any other phrase is put to
`pww export` where that is installed. Nothing is worked out here, so nothing can differ.
"""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

TABLE = Path(__file__).with_name("phrases.json")
DEFAULT_LANGUAGE, DEFAULT_SENSITIVITY = "en", 0.5
FRAME_MS = 20


class PhraseError(Exception):
    """Its text is for the user."""


@dataclass(frozen=True)
class Request:
    text: str
    phones: tuple[str, ...]
    language: str
    sensitivity: float

    def matches(self, entry):
        language = self.language.lower().replace("_", "-").partition("-")[0]
        own = self.text, list(self.phones), language
        return own == (entry["text"], entry["phones"], entry["language"])

    def flags(self):
        flags = [f"--phrase={self.text}", *(f"--phones={phones}" for phones in self.phones)]
        if self.language != DEFAULT_LANGUAGE:
            flags.append(f"--language={self.language}")
        if self.sensitivity != DEFAULT_SENSITIVITY:
            flags.append(f"--sensitivity={self.sensitivity}")
        return flags


@dataclass
class Search:
    """A `pww_search`: its steps, and its other fields in their order."""

    steps: list[list[int]]
    fields: dict[str, int]
    state_bytes: int
    warnings: list[str]

    def set_refractory(self, milliseconds):
        self.fields["refractory_frames"] = round(milliseconds / FRAME_MS)


def search_for(request):
    """Raises PhraseError, which says what to do, if there is none."""
    table = _read(TABLE)
    return _look_up(request, table["phrases"]) or _ask_pww(request, table)


def memory_problem(searches):
    table = _read(TABLE)
    needed = table["engine_bytes"] + sum(search.state_bytes for search in searches)
    if needed <= table["most_bytes"]:
        return None
    return (
        f"these phrases need {needed // 1000} KB of RAM, and the limit is "
        f"{table['most_bytes'] // 1000} KB: list fewer, or give each one pronunciation with phones"
    )


def to_cpp(searches, energy_gate):
    """The definition of `pww_exported_config`. It holds only numbers."""
    lines, initialisers = ['extern "C" const pww_model pww_exported_model;'], []
    for index, search in enumerate(searches):
        steps = _braced(map(_braced, search.steps))
        lines.append(f"static const pww_step pww_steps_{index}[] = {steps};")
        fields = {"steps": f"pww_steps_{index}", **search.fields}
        initialisers.append(_braced(f".{name} = {value}" for name, value in fields.items()))
    config = _braced(["&pww_exported_model", "pww_searches", len(initialisers), int(energy_gate)])
    lines.append(f"static const pww_search pww_searches[] = {_braced(initialisers)};")
    lines.append(f"const pww_config pww_exported_config = {config};")
    return "\n".join(lines)


def _braced(items):
    return "{" + ", ".join(map(str, items)) + "}"


def _read(path):
    return json.loads(path.read_bytes())


def _look_up(request, entries):
    for entry in filter(request.matches, entries):
        changes = entry["by_sensitivity"].get(repr(float(request.sensitivity)))
        if changes is not None:
            fields = entry["fields"] | changes
            return Search(entry["steps"], fields, entry["state_bytes"], entry["warnings"])
    return None


def _pww_command(table):
    """The pww that wrote this component, or else the one on the PATH."""
    if python := shutil.which(os.path.expanduser(table["python"])):  # noqa: PTH111
        return [python, "-P", "-m", "pww"]
    return [found] if (found := shutil.which("pww")) else None


def _ask_pww(request, table):
    if "\0" in "".join(request.flags()):
        raise PhraseError("a phrase cannot hold a NUL character")
    export = ["export", "--esphome", *request.flags(), "--out"]
    advice = (
        f"run `{shlex.join(['pww', *export, 'DIR'])}` on a computer that has pwwd, with the "
        f"same DIR each time, and put DIR/components/pww in place of {TABLE.parent}"
    )
    command = _pww_command(table)
    if not command:
        raise PhraseError(f"{request.text!r} has not been exported, and pww is not here: {advice}")
    with tempfile.TemporaryDirectory() as folder:
        # Away from the daemon's config, whose settings would apply, and from ESPHome's packages.
        env = os.environ | {"XDG_CONFIG_HOME": folder, "PYTHONPATH": ""}
        done = subprocess.run(
            [*command, *export, folder], capture_output=True, errors="replace", env=env
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            if cause.startswith("pww: "):
                raise PhraseError(cause.removeprefix("pww: "))
            raise PhraseError(f"pww failed ({cause or done.returncode}): {advice}")
        answer = _read(Path(folder, "components", "pww", TABLE.name))
    if answer["engine"] != table["engine"]:
        raise PhraseError(f"this component is from another version of pww: {advice}")
    (entry,) = answer["phrases"]
    return _look_up(
        Request(entry["text"], tuple(entry["phones"]), entry["language"], request.sensitivity),
        [entry],
    )
