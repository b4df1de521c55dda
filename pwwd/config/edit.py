"""Changing one key of some phrases, and no other character of the user's file."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from pwwd.config.document import Mistake, compose, read_text
from pwwd.config.schema import entries, is_empty, parse_settings
from pwwd.config.settings import PhraseSettings, phrase_key
from pwwd.errors import ConfigError
from pwwd.platform.files import write_atomically

Value = float | str | tuple[str, ...]


def set_key_of_phrases(path: Path, key: str, values: Mapping[str, Value]) -> None:
    """Atomic. A phrase is added if the file lacks it, and the file is made if there is none."""
    text, encoding = read_text(path) if path.exists() else ("", "utf-8")
    before = parse_settings(text, path)
    added = [phrase for phrase in values if not before.find(phrase)]
    phrases = [*before.phrases, *map(PhraseSettings, added)]
    places = {phrase_key(item.phrase): index for index, item in enumerate(phrases)}
    changes = {places[phrase_key(phrase)]: value for phrase, value in values.items()}
    for index, value in changes.items():
        change: dict[str, Any] = {key: value}
        phrases[index] = replace(phrases[index], **change)
        phrases[index].to_phrase()

    newline = "\r\n" if "\r\n" in text else "\n"
    try:
        text = _edited(text.replace("\r\n", "\n"), added, key, changes)
        as_meant = parse_settings(text, path) == replace(before, phrases=tuple(phrases))
    except ConfigError, Mistake, IndexError:
        as_meant = False
    if not as_meant:  # An anchor, say, would have carried the change to other phrases.
        lines = (f"{phrase!r} `{key}: {_written(value)}`" for phrase, value in values.items())
        raise ConfigError(f"cannot edit {path} safely: give {', '.join(lines)} yourself")
    try:
        write_atomically(path, text.replace("\n", newline).encode(encoding))
    except OSError as error:
        cure = "make its folder writable, or edit it yourself"
        raise ConfigError(f"cannot write {path} ({error.strerror}): {cure}") from None


def _edited(text: str, added: list[str], key: str, changes: Mapping[int, Value]) -> str:
    if added:
        text = _with_phrases(text, list(map(_written, added)))
    root = compose(text)
    assert isinstance(root, MappingNode)
    items = entries(root)["phrases"][1]
    for index in sorted(changes, reverse=True):  # So that the marks still to be used stay true.
        text = _with_key(text, items, items.value[index], key, _written(changes[index]))
    return text


def _written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON is YAML, and always on one line.


def _with_phrases(text: str, phrases: list[str]) -> str:
    def lines(column: int) -> str:
        return "\n".join(f"{' ' * column}- {phrase}" for phrase in phrases)

    root, in_brackets = compose(text), ", ".join(phrases)
    if not isinstance(root, MappingNode):
        return _after_line(text, len(text.rstrip("\n")), f"phrases:\n{lines(2)}").lstrip("\n")
    if "phrases" not in entries(root):
        if root.flow_style:
            return _first_in_brackets(text, root, f"phrases: [{in_brackets}]")
        column = root.start_mark.column
        return _after_line(text, _end(text, root), f"{' ' * column}phrases:\n{lines(column + 2)}")
    key, items = entries(root)["phrases"]
    if is_empty(items) or not items.value:
        if root.flow_style:
            return _replaced(text, items, f" [{in_brackets}]")
        below = lines(key.start_mark.column + 2)
        return _after_line(_replaced(text, items, ""), key.end_mark.index, below)
    end = _end(text, items.value[-1])
    if isinstance(items, SequenceNode) and items.flow_style:
        return f"{text[:end]}, {in_brackets}{text[end:]}"
    return _after_line(text, end, lines(items.start_mark.column))


def _with_key(text: str, items: Node, item: Node, key: str, value: str) -> str:
    line = f"{' ' * item.start_mark.column}{key}: {value}"
    if isinstance(item, ScalarNode):
        start, end = item.start_mark.index, _end(text, item)
        if isinstance(items, SequenceNode) and items.flow_style:
            return _replaced(text, item, f"{{phrase: {text[start:end]}, {key}: {value}}}")
        text = _after_line(text, end, line)
        return f"{text[:start]}phrase: {text[start:]}"
    for name, old in item.value:
        if name.value == key:
            return _with_value(text, name, old, value)
    if isinstance(item, MappingNode) and item.flow_style:
        return _first_in_brackets(text, item, f"{key}: {value}")
    indent = " " * item.value[0][0].start_mark.column
    return _after_line(text, _end(text, item), indent + line.lstrip())


def _with_value(text: str, key: Node, old: Node, value: str) -> str:
    if isinstance(old, ScalarNode):
        return _replaced(text, old, value if old.value or old.style else f" {value}")
    # A list may have comments between its items. They stay, below the new value.
    start, end = text.index(":", key.end_mark.index) + 1, _end(text, old)
    first, *others = (line.partition("#") for line in text[start:end].split("\n"))
    indent = " " * key.start_mark.column
    comments = f"  #{first[2]}" if first[1] else ""
    comments += "".join(f"\n{indent}#{comment}" for _, mark, comment in others if mark)
    return f"{text[:start]} {value}{comments}{text[end:]}"


def _end(text: str, node: Node) -> int:
    """Just after a node's last character. YAML's own marks run on over comments and blanks."""
    if isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
        last = node.value[-1]
        parts = last if isinstance(node, MappingNode) else [last]
        return max(_end(text, part) for part in parts)  # An alias's marks are its anchor's.
    return len(text[: node.end_mark.index].rstrip("\n"))


def _replaced(text: str, node: Node, new: str) -> str:
    return text[: node.start_mark.index] + new + text[_end(text, node) :]


def _after_line(text: str, index: int, line: str) -> str:
    rest_of_line, _, below = text[index:].partition("\n")
    return f"{text[:index]}{rest_of_line}\n{line}\n{below}"


def _first_in_brackets(text: str, node: Node, entry: str) -> str:
    inside = text.index("{", node.start_mark.index) + 1
    return f"{text[:inside]}{entry}, {text[inside:]}"
