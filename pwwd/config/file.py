"""From a config file to `Settings`. The dataclasses' annotations are the schema.

It works on YAML's nodes and not on loaded values: nodes know their lines, and what `007` or `yes`
means depends on its key.
"""

import dataclasses
import difflib
import os
import re
import stat
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from ruamel.yaml import YAML, AliasEvent, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import Reader, ReaderError
from ruamel.yaml.scanner import Scanner

from pww.errors import PhraseError
from pww.text.languages import language_code
from pww.text.phrase import MOST_PHRASES
from pwwd.config.settings import (
    NOT_A_KEY,
    ListSettings,
    PhraseSettings,
    Range,
    SentenceSettings,
    Settings,
)
from pwwd.errors import ConfigError

MOST_BYTES = 256 * 1024
MOST_DEPTH = 16
# These two count every alias as all that it stands for.
MOST_VALUES = 20_000
MOST_CHARACTERS = 1_000_000

_OTHER_WORDS = {"run": "command", "threshold": "sensitivity", "microphone": "device"}
_ListBound = Annotated[int, Range(-1_000_000_000, 1_000_000_000)]


def read_settings(path: Path) -> Settings:
    """Raises ConfigError, with the line, for the file's first mistake."""
    return parse_settings(read_text(path)[0], path)


def parse_settings(text: str, path: Path) -> Settings:
    """`path` is only for messages."""
    try:
        root = compose(text)
        if root is None or is_empty(root):
            return Settings(path=path)
        return Settings(**_fields(Settings, root, "the config"), path=path)
    except Mistake as mistake:
        raise ConfigError(f"{path}, {mistake}") from None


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
        encoding = str(Reader(data).encoding)
        return data.decode(encoding), encoding
    except YAMLError, UnicodeDecodeError:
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
    """Something wrong at one place in the file: a node, an event or a line counted from 0."""

    def __init__(self, where: Any, problem: str) -> None:
        line = where if isinstance(where, int) else where.start_mark.line
        super().__init__(f"line {line + 1}: {problem}")


def compose(text: str) -> Node | None:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.Composer = _LimitedScanner, _LimitedComposer
    try:
        return yaml.compose(text)
    except MarkedYAMLError as error:
        mark = error.problem_mark
        if error.context_mark and "while scanning" in str(error.context):
            mark = error.context_mark
        cure = "indent with spaces, and quote text that holds : or starts with a symbol"
        if "\xa0" in text:
            cure = "the file has no-break spaces, as text pasted from the web does: retype them"
        raise Mistake(mark.line, f"not valid YAML ({error.problem}): {cure}") from None
    except AssertionError:  # How ruamel.yaml refuses a version that it does not know.
        raise Mistake(0, "its %YAML line names an unknown version: remove it") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position)
        raise Mistake(line, "holds a control character: remove it") from None


class _LimitedScanner(Scanner):
    def fetch_flow_collection_start(self, *args: Any, **kwargs: Any) -> None:
        # The scanner runs ahead of the composer, and slows with every open bracket.
        if self.flow_level >= MOST_DEPTH:
            raise Mistake(self.reader.line, f"nested more than {MOST_DEPTH} deep: flatten it")
        super().fetch_flow_collection_start(*args, **kwargs)


class _LimitedComposer(Composer):
    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False
        self._values = self._characters = 0
        self._sizes: dict[Node, tuple[int, int]] = {}

    def compose_node(self, parent: Node | None, index: Node | int | None) -> Node:
        event = self.parser.peek_event()
        if self.depth >= MOST_DEPTH:
            raise Mistake(event, f"nested more than {MOST_DEPTH} deep: flatten it")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise Mistake(event, "YAML tags mean nothing here: quote text that starts with !")
        values_before, characters_before = self._values, self._characters
        node = super().compose_node(parent, index)
        if isinstance(event, AliasEvent):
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


def is_empty(node: Node) -> bool:
    return str(node.tag).endswith(":null")


def entries(node: MappingNode) -> dict[str, tuple[Node, Node]]:
    """The key node and value node of each key, with those that `<<` merges in."""
    own: dict[str, tuple[Node, Node]] = {}
    for key, value in node.value:
        if not isinstance(key, ScalarNode):
            raise Mistake(key, "a key must be one word, such as `phrases`")
        if key.value in own:
            first = own[key.value][0].start_mark.line + 1
            raise Mistake(key, f"duplicate key {key.value!r}, first on line {first}: keep one")
        own[key.value] = key, value
    if "<<" in own:
        key, merged = own.pop("<<")
        for other in merged.value if isinstance(merged, SequenceNode) else [merged]:
            if not isinstance(other, MappingNode):
                raise Mistake(key, "'<<' must be followed by an alias of a mapping")
            own = entries(other) | own
    return own


def _fields(section: type, node: Node, name: str) -> dict[str, Any]:
    keys = (field for field in dataclasses.fields(section) if field.metadata != NOT_A_KEY)
    return _mapping({field.name: field.type for field in keys}, node, name)


def _mapping(kinds: dict[str, Any], node: Node, name: str) -> dict[str, Any]:
    if not isinstance(node, MappingNode):
        raise Mistake(node, f"{name} must hold keys, such as `{next(iter(kinds))}:`")
    values = {}
    for key, (key_node, value) in entries(node).items():
        if key not in kinds:
            raise Mistake(key_node, f"unknown key {key[:40]!r}: {_suggestion(key, list(kinds))}")
        if not is_empty(value) or (key in ("phrase", "say") and value.value):
            values[key] = _value(kinds[key], value, key)
    return values


def _suggestion(key: str, known: list[str]) -> str:
    word = _OTHER_WORDS.get(key.lower(), key.lower()[:40])
    if word not in known and word != "phrase" and word in PhraseSettings.__annotations__:
        return f"`{word}` belongs under one of the `phrases`"
    if word not in known and word != "path" and word in Settings.__annotations__:
        return f"`{word}` belongs at the top level, with no indent"
    if nearest := difflib.get_close_matches(word, known, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"use one of {', '.join(known)}"


def _value(kind: Any, node: Node, key: str) -> Any:
    if reader := {"phrases": _phrases, "sentences": _sentences, "lists": _lists}.get(key):
        return reader(node)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**_fields(kind, node, repr(key)))
    kinds = (kind,) if get_origin(kind) in (None, Annotated, tuple) else get_args(kind)
    takes_list = tuple[str, ...] in kinds
    if takes_list and isinstance(node, SequenceNode):
        return tuple(_value(str, item, key) for item in node.value)
    if kind is bool:
        answer = SafeConstructor.bool_values.get(str(node.value).lower())
        if answer is None:
            raise _wrong_type(node, key, "true or false")
        return answer
    if get_origin(kinds[0]) is Annotated:
        return _number(kinds[0], node, key)
    if not isinstance(node, ScalarNode):
        raise _wrong_type(node, key, "text or a list" if takes_list else "text")
    if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in node.value):
        raise Mistake(node, f"{key!r} holds an escape that is no character: remove it")
    if key == "language":
        try:
            language_code(node.value)
        except PhraseError as error:
            raise Mistake(node, str(error)) from None
    return node.value if str in kinds else (node.value,)


def _number(kind: Any, node: Node, key: str) -> Any:
    convert, (least, most) = get_args(kind)
    try:
        if least <= (number := convert(node.value)) <= most:
            return number
    except TypeError, ValueError:
        pass
    whole = "whole " if convert is int else ""
    raise _wrong_type(node, key, f"a {whole}number from {least} to {most}")


def _wrong_type(node: Node, key: str, wanted: str) -> Mistake:
    if isinstance(node, ScalarNode):
        return Mistake(node, f"{key!r} must be {wanted}, not {node.value[:40]!r}")
    found = "a list" if isinstance(node, SequenceNode) else "a mapping"
    if "text" in wanted:
        found += " (quote text that holds : or starts with a bracket)"
    return Mistake(node, f"{key!r} must be {wanted}, not {found}")


def _items(node: Node, key: str) -> list[Node]:
    if not isinstance(node, SequenceNode):
        raise Mistake(node, f"{key!r} must be a list: put each on its own line, after `- `")
    return node.value


def _item_fields(section: type, node: Node, key: str) -> dict[str, Any]:
    """The keys of an item in a list. Plain text is short for an item that has only `key`."""
    if isinstance(node, ScalarNode):
        return {key: _value(str, node, key)}
    fields = _fields(section, node, "each item of the list")
    if key not in fields:
        raise Mistake(node, f"the key {key!r} is missing: add the words to listen for")
    return fields


def _phrases(node: Node) -> tuple[PhraseSettings, ...]:
    if len(_items(node, "phrases")) > MOST_PHRASES:
        raise Mistake(node, f"'phrases' may hold {MOST_PHRASES} at most: remove some")
    found: dict[str, PhraseSettings] = {}
    for item in node.value:
        phrase = _phrase(item)
        # Not by `phrase_key`: a stored config may hold both Unicode forms of one text.
        if found.setdefault(" ".join(phrase.phrase.casefold().split()), phrase) is not phrase:
            raise Mistake(item, f"duplicate phrase {phrase.phrase!r}: keep one")
    return tuple(found.values())


def _phrase(node: Node) -> PhraseSettings:
    settings = PhraseSettings(**_item_fields(PhraseSettings, node, "phrase"))
    try:
        phrase = settings.to_phrase()
        if isinstance(node, MappingNode) and settings.phones is not None:
            node = entries(node)["phones"][0]
            _ = phrase.pronunciations
    except PhraseError as error:
        key = "'phones': " if getattr(node, "value", None) == "phones" else ""
        raise Mistake(node, f"{key}{error}") from None
    return settings


def _sentences(node: Node) -> tuple[SentenceSettings, ...]:
    sentences = []
    for item in _items(node, "sentences"):
        fields = _item_fields(SentenceSettings, item, "say")
        template = entries(item)["say"][1] if isinstance(item, MappingNode) else item
        if not fields["say"].strip():
            raise Mistake(template, "'say' is empty: add the words to listen for")
        sentences.append(SentenceSettings(**fields, line=template.start_mark.line + 1))
    return tuple(sentences)


def _lists(node: Node) -> tuple[ListSettings, ...]:
    if not isinstance(node, MappingNode):
        raise Mistake(node, "'lists' must hold names, such as `light: [desk light, bed light]`")
    found: dict[str, ListSettings] = {}
    for name, (key, values) in entries(node).items():
        # A command gets the value as $PWWD_SLOT_<NAME>.
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise Mistake(key, f"a list's name may hold only a-z, 0-9 and _, not {name[:40]!r}")
        if name.upper() in found:
            raise Mistake(key, f"duplicate list {name!r}, but for its case: rename one")
        line = key.start_mark.line + 1
        found[name.upper()] = ListSettings(name, _list_values(values, name), line)
    return tuple(found.values())


def _list_values(node: Node, name: str) -> tuple[str, ...] | range:
    if isinstance(node, MappingNode):
        ends = _mapping({"from": _ListBound, "to": _ListBound}, node, repr(name))
        if len(ends) < 2 or ends["from"] > ends["to"]:
            raise Mistake(node, f"{name!r} needs a `from`, and a `to` that is no smaller")
        return range(ends["from"], ends["to"] + 1)
    if not isinstance(node, SequenceNode) or not node.value:
        raise Mistake(node, f"{name!r} must be a list such as [a, b], or {{from: 1, to: 100}}")
    values = tuple(_value(str, item, f"each of {name}") for item in node.value)
    if not all(map(str.strip, values)):
        raise Mistake(node, f"{name!r} has an empty value: remove it")
    return values
