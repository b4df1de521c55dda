"""From a config file to a YAML tree that knows its lines, within limits."""

import os
import stat
from pathlib import Path
from typing import Any

import yaml

from pwwd.errors import ConfigError

MOST_BYTES = 256 * 1024
MOST_DEPTH = 16
# These two count every alias as all that it stands for.
MOST_VALUES = 20_000
MOST_CHARACTERS = 1_000_000


def read_text(path: Path) -> tuple[str, str]:
    """The file's text, with any byte-order mark still in it, and its encoding."""
    try:
        with path.open("rb") as file:
            _refuse_if_public(path, os.fstat(file.fileno()).st_mode)
            data = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        raise ConfigError(f"{path} does not exist: check the name, or run `pwwd init`") from None
    except IsADirectoryError:
        raise ConfigError(f"{path} is a folder: name the YAML file itself") from None
    except OSError as error:
        cure = "check its path and permissions"
        raise ConfigError(f"cannot read {path} ({error.strerror}): {cure}") from None
    if len(data) > MOST_BYTES:
        raise ConfigError(f"{path} is over {MOST_BYTES // 1024} KB: is it the right file?")
    try:
        encoding = str(yaml.reader.Reader(data).encoding)
        return data.decode(encoding), encoding
    except yaml.YAMLError, UnicodeDecodeError:
        raise ConfigError(f"{path} is not plain text: save it as UTF-8") from None


def _refuse_if_public(path: Path, mode: int) -> None:
    """Whoever can change the file can run commands as this user."""
    if not stat.S_ISREG(mode):
        return
    folder = path.resolve().parent
    if mode & stat.S_IWOTH:
        raise ConfigError(f"anybody can write {path}, which holds commands: run `chmod o-w {path}`")
    if folder.stat().st_mode & (stat.S_IWOTH | stat.S_ISVTX) == stat.S_IWOTH:
        raise ConfigError(f"anybody can replace {path}: run `chmod o-w {folder}`")


class Mistake(Exception):
    """Something wrong at one place in the file."""

    def __init__(self, where: Any, problem: str) -> None:
        """`where` is a node or an event."""
        super().__init__(f"line {where.start_mark.line + 1}: {problem}")


def compose(text: str) -> yaml.Node | None:
    """Values stay as they were typed: what `007` or `yes` means depends on its key."""
    try:
        return yaml.compose(text, _LimitedLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        if error.context_mark and "while scanning" in str(error.context):
            mark = error.context_mark
        cure = "indent with spaces, and quote text that holds : or starts with a symbol"
        if "\xa0" in text:
            cure = "the file has no-break spaces, as text pasted from the web does: retype them"
        raise Mistake(yaml.Event(mark), f"not valid YAML ({error.problem}): {cure}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position)
        where = yaml.Event(yaml.Mark("", error.position, line, 0, None, 0))
        raise Mistake(where, "holds a control character: remove it") from None


class _LimitedLoader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._values = self._characters = 0
        self._sizes: dict[yaml.Node | None, tuple[int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        if self._depth >= MOST_DEPTH:
            raise Mistake(event, f"nested more than {MOST_DEPTH} deep: flatten it")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise Mistake(event, "YAML tags mean nothing here: quote text that starts with !")
        values_before, characters_before = self._values, self._characters
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            # An alias inside its own anchor has no size yet, and no end.
            values, characters = self._sizes.get(node, (MOST_VALUES + 1, 0))
        else:
            values, characters = 1, len(getattr(event, "value", ""))
        self._values += values
        self._characters += characters
        self._sizes[node] = self._values - values_before, self._characters - characters_before
        if self._values > MOST_VALUES:
            raise Mistake(event, f"more than {MOST_VALUES} values, aliases included: use fewer")
        if self._characters > MOST_CHARACTERS:
            raise Mistake(event, f"its aliases repeat over {MOST_CHARACTERS} characters: use fewer")
        return node

    def fetch_flow_collection_start(self, token_class: Any) -> None:
        # The scanner runs ahead of `compose_node`, and slows with every open bracket.
        if self.flow_level >= MOST_DEPTH:
            where = yaml.Event(self.get_mark())
            raise Mistake(where, f"nested more than {MOST_DEPTH} deep: flatten it")
        super().fetch_flow_collection_start(token_class)
