"""Writing the config file: the starter, and one key of some phrases."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, SequenceNode
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, ScalarEvent
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted

from pww.resources import bundled
from pwwd.config.file import compose, entries, parse_settings, read_text
from pwwd.config.settings import PhraseSettings, Settings, phrase_key
from pwwd.errors import ConfigError
from pwwd.platform.paths import write_atomically, write_new

type Value = float | str | tuple[str, ...]
_BOM = "\ufeff"
# A line with no key or value on it.
_ASIDE = re.compile(r"\s*(#.*)?|(---|\.\.\.)(\s+#.*|\s*)|%.*")


def write_starter(path: Path) -> None:
    """Write the commented config that a new user starts from. It never overwrites one."""
    if path.is_dir():
        raise ConfigError(f"{path} is a folder: name a file, such as {path / 'config.yaml'}")
    try:
        is_written = write_new(path, bundled("config.yaml").read_bytes())
    except OSError as error:
        cause = "its folder is a file" if isinstance(error, FileExistsError) else error.strerror
        raise ConfigError(f"cannot write {path} ({cause}): choose another with --config") from None
    if not is_written:
        raise ConfigError(f"{path} exists already: edit it, or move it away first")


def set_key_of_phrases(path: Path, key: str, values: Mapping[str, Value]) -> None:
    """Give each phrase in `values` its value for `key`, atomically. Other lines stay as they are.

    A phrase is added if the file lacks it, and the file is made if there is none.
    """
    text, encoding = read_text(path) if path.exists() else ("", "utf-8")
    before = _settings(text, path)
    phrases = [*before.phrases, *(PhraseSettings(new) for new in values if not before.find(new))]
    places = {phrase_key(item.phrase): index for index, item in enumerate(phrases)}
    changes = {places[phrase_key(phrase)]: value for phrase, value in values.items()}
    for index, value in changes.items():
        change: dict[str, Any] = {key: value}
        phrases[index] = replace(phrases[index], **change)
        phrases[index].to_phrase()

    bom = _BOM * text.startswith(_BOM)
    newline = next((ending for ending in ("\r\n", "\r") if ending in text), "\n")
    try:
        text = _edited(text.removeprefix(_BOM).replace(newline, "\n"), phrases, key, changes)
        as_meant = _settings(text, path) == replace(before, phrases=tuple(phrases))
    except ConfigError, YAMLError, ValueError:
        as_meant = False
    if not as_meant:  # An anchor, say, would have carried the change to other phrases.
        lines = (
            f"{phrase!r} `{key}: {json.dumps(value, ensure_ascii=False)}`"
            for phrase, value in values.items()
        )
        raise ConfigError(f"cannot edit {path} safely: give {', '.join(lines)} yourself")
    try:
        write_atomically(path, (bom + text.replace("\n", newline)).encode(encoding))
    except OSError as error:
        cure = "make its folder writable, or edit it yourself"
        raise ConfigError(f"cannot write {path} ({error.strerror}): {cure}") from None


def _settings(text: str, path: Path) -> Settings:
    """With the last line ended, since a block there gains a line break once anything follows."""
    return parse_settings(text if text.endswith(("\n", "\r")) else text + "\n", path)


def _edited(
    text: str, phrases: list[PhraseSettings], key: str, changes: Mapping[int, Value]
) -> str:
    """ruamel.yaml makes the change, and only what it changed goes into the user's text.

    Its own output would have one indent throughout, each pair of brackets on one line, and a new
    key below the comments that follow its phrase.
    """

    def changed(item: Any, index: int) -> Any:
        if not isinstance(item, dict):
            words = item if isinstance(item, str) else Quoted(phrases[index].phrase)
            item = CommentedMap(phrase=words)
        item[key] = _bracketed(value) if isinstance(value := changes[index], tuple) else value
        return item

    yaml, root = YAML(), compose(text)
    yaml.preserve_quotes, yaml.width = True, 1_000_000
    keys = entries(root) if isinstance(root, MappingNode) else {}
    listed: Any = keys["phrases"][1] if "phrases" in keys else None
    nodes = listed.value if isinstance(listed, SequenceNode) else []
    if nodes and listed.flow_style:
        for index in sorted(changes, reverse=True):  # So that the marks still to be used hold.
            node, is_new = nodes[min(index, len(nodes) - 1)], index >= len(nodes)
            end = node.end_mark.index
            start = end if is_new else node.start_mark.index
            item = "\n".join(
                _dumped(yaml, _bracketed([changed(yaml.load(text[start:end]), index)]))
            )
            text = text[:start] + ", " * is_new + item[1:-1] + text[end:]
        return text

    dash = listed.start_mark.column if nodes else 2
    yaml.indent(offset=dash, sequence=max(nodes[0].start_mark.column if nodes else 0, dash + 2))
    lines = text.removesuffix("\n").split("\n") if text else []
    document = yaml.load("".join(f"{line}\n" for line in lines if not _ASIDE.fullmatch(line)))
    before = _dumped(yaml, document) if document is not None else []
    document = document or CommentedMap()
    items = document["phrases"] = document.get("phrases") or CommentedSeq()
    items.extend([None] * (len(phrases) - len(items)))
    for index in changes:
        items[index] = item = changed(items[index], index)
        if comment := items.ca.items.pop(index, None):
            item.ca.items["phrase"] = [None, None, comment[0], None]
    ending = "\n" if text.endswith("\n") or not before else ""
    return "\n".join(_patched(lines, before, _dumped(yaml, document))) + ending


def _bracketed(values: Iterable[Any]) -> CommentedSeq:
    sequence = CommentedSeq(values)
    sequence.fa.set_flow_style()
    return sequence


def _dumped(yaml: YAML, document: Any) -> list[str]:
    yaml.dump(document, output := io.StringIO())
    return output.getvalue().removesuffix("\n").split("\n")


def _patched(lines: list[str], before: list[str], after: list[str]) -> list[str]:
    """Do to `lines` what turned `before`, which is ruamel.yaml's layout of them, into `after`."""
    # For a number of lines of `before`, the number of `lines` that hold the same values.
    same = dict(filter(all, zip(_value_ends(before), _value_ends(lines), strict=False)))
    reach = list(accumulate((same.get(count, 0) for count in range(len(before) + 1)), max))
    lines = lines.copy()
    changes = SequenceMatcher(None, before, after).get_opcodes()
    for tag, start, end, first, last in reversed(changes):
        if tag != "equal":
            top, bottom = (reach[start], reach[end]) if before else (len(lines), len(lines))
            while top < bottom and _ASIDE.fullmatch(lines[top]):
                top += 1
            lines[top:bottom] = _with_comments(after[first:last], lines[top:bottom])
    return lines


def _value_ends(lines: list[str]) -> Iterator[int]:
    """The line, counted from 1, on which each key, value and collection ends; 0 if none."""
    text = "\n".join(lines)
    for event in YAML(typ="safe", pure=True).parse(text):
        if isinstance(event, ScalarEvent | AliasEvent | CollectionEndEvent):
            source = text[event.start_mark.index : event.end_mark.index].rstrip()
            yield event.start_mark.line + source.count("\n") + 1 if source else 0


def _with_comments(new: list[str], old: list[str]) -> list[str]:
    """Each comment of `old` keeps its spacing, or goes below if its line has gone."""
    for comment in re.findall(r"(?m)(?:^|[ \t])[ \t]*#.*", "\n".join(old)):
        bare = comment.strip()
        place = next((place for place, line in enumerate(new) if bare in line), None)
        if place is None:
            new.append(comment)
        elif new[place].rstrip().endswith(f" {bare}"):
            new[place] = new[place].rstrip().removesuffix(bare).rstrip() + comment
    return new
