"""From the YAML tree to `Settings`. The dataclasses' annotations are the schema."""

import dataclasses
import difflib
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from yaml import MappingNode, Node, SafeLoader, ScalarNode, SequenceNode

from pww.errors import PhraseError
from pww.text.phrase import MOST_PHRASES
from pwwd.config.document import Mistake, compose, read_text
from pwwd.config.settings import PhraseSettings, Settings, phrase_key
from pwwd.errors import ConfigError

_OTHER_WORDS = {"run": "command", "threshold": "sensitivity", "microphone": "device"}


def read_settings(path: Path) -> Settings:
    return parse_settings(read_text(path)[0], path)


def parse_settings(text: str, path: Path) -> Settings:
    try:
        root = compose(text)
        if root is None or is_empty(root):
            return Settings()
        return Settings(**_fields(Settings, root, "the config"))
    except Mistake as mistake:
        raise ConfigError(f"{path}, {mistake}") from None


def is_empty(node: Node) -> bool:
    return node.tag.endswith(":null")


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
    kinds = {field.name: field.type for field in dataclasses.fields(section)}
    if not isinstance(node, MappingNode):
        raise Mistake(node, f"{name} must hold keys, such as `{next(iter(kinds))}:`")
    values = {}
    for key, (key_node, value) in entries(node).items():
        if key not in kinds:
            raise Mistake(key_node, f"unknown key {key[:40]!r}: {_suggestion(key, list(kinds))}")
        if not is_empty(value) or (key == "phrase" and value.value):
            values[key] = _value(kinds[key], value, key)
    return values


def _suggestion(key: str, known: list[str]) -> str:
    word = _OTHER_WORDS.get(key.lower(), key.lower()[:40])
    if word not in known and word != "phrase" and word in PhraseSettings.__annotations__:
        return f"`{word}` belongs under one of the `phrases`"
    if nearest := difflib.get_close_matches(word, known, n=1):
        return f"did you mean {nearest[0]!r}?"
    return f"use one of {', '.join(known)}"


def _value(kind: Any, node: Node, key: str) -> Any:
    if key == "phrases":
        return _phrases(node)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**_fields(kind, node, repr(key)))
    kinds = (kind,) if get_origin(kind) in (None, Annotated, tuple) else get_args(kind)
    takes_list = tuple[str, ...] in kinds
    if takes_list and isinstance(node, SequenceNode):
        return tuple(_value(str, item, key) for item in node.value)
    if kind is bool:
        answer = SafeLoader.bool_values.get(str(node.value).lower())
        if answer is None:
            raise _wrong_type(node, key, "true or false")
        return answer
    if get_origin(kinds[0]) is Annotated:
        return _number(kinds[0], node, key)
    if not isinstance(node, ScalarNode):
        raise _wrong_type(node, key, "text or a list" if takes_list else "text")
    if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in node.value):
        raise Mistake(node, f"{key!r} holds an escape that is no character: remove it")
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
    found = "a list" if isinstance(node, SequenceNode) else "a mapping (quote text that holds :)"
    return Mistake(node, f"{key!r} must be {wanted}, not {found}")


def _phrases(node: Node) -> tuple[PhraseSettings, ...]:
    if not isinstance(node, SequenceNode):
        raise Mistake(node, "'phrases' must be a list: put each on its own line, after `- `")
    if len(node.value) > MOST_PHRASES:
        raise Mistake(node, f"'phrases' may hold {MOST_PHRASES} at most: remove some")
    found: dict[str, PhraseSettings] = {}
    for item in node.value:
        phrase = _phrase(item)
        if found.setdefault(phrase_key(phrase.phrase), phrase) is not phrase:
            raise Mistake(item, f"duplicate phrase {phrase.phrase!r}: keep one")
    return tuple(found.values())


def _phrase(node: Node) -> PhraseSettings:
    if isinstance(node, ScalarNode):
        fields = {"phrase": _value(str, node, "phrase")}
    else:
        fields = _fields(PhraseSettings, node, "each of the phrases")
    if "phrase" not in fields:
        raise Mistake(node, "the key 'phrase' is missing: add the words to listen for")
    settings = PhraseSettings(**fields)
    try:
        phrase = settings.to_phrase()
        if isinstance(node, MappingNode) and settings.phones is not None:
            node = entries(node)["phones"][0]
            _ = phrase.pronunciations
    except PhraseError as error:
        key = "'phones': " if getattr(node, "value", None) == "phones" else ""
        raise Mistake(node, f"{key}{error}") from None
    return settings
