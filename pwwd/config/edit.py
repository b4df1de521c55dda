"""Writing the config file: the starter, and one key of some phrases."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq, MappingNode, YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from pww.resources import bundled
from pwwd.config.file import compose, entries, parse_settings, read_text
from pwwd.config.settings import PhraseSettings, phrase_key
from pwwd.errors import ConfigError
from pwwd.platform.files import write_atomically, write_new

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
    before = parse_settings(text, path)
    phrases = [*before.phrases, *(PhraseSettings(new) for new in values if not before.find(new))]
    places = {phrase_key(item.phrase): index for index, item in enumerate(phrases)}
    changes = {places[phrase_key(phrase)]: value for phrase, value in values.items()}
    for index, value in changes.items():
        change: dict[str, Any] = {key: value}
        phrases[index] = replace(phrases[index], **change)
        phrases[index].to_phrase()

    bom, newline = _BOM * text.startswith(_BOM), "\r\n" if "\r\n" in text else "\n"
    try:
        text = _edited(text.removeprefix(_BOM).replace("\r\n", "\n"), phrases, key, changes)
        as_meant = parse_settings(text, path) == replace(before, phrases=tuple(phrases))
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


def _edited(
    text: str, phrases: list[PhraseSettings], key: str, changes: Mapping[int, Value]
) -> str:
    """ruamel.yaml makes the change, and only the lines that it changed go into the user's text.

    Its own output would have one indent throughout, and a new key below the comments that follow.
    """
    lines = text.removesuffix("\n").split("\n") if text else []
    yaml = _in_the_style_of(text)
    document = yaml.load("".join(f"{line}\n" for line in lines if not _ASIDE.fullmatch(line)))
    before = _dumped(yaml, document) if document is not None else []
    document = document or CommentedMap()
    items = document["phrases"] = document.get("phrases") or CommentedSeq()
    items.extend(DoubleQuotedScalarString(phrase.phrase) for phrase in phrases[len(items) :])
    for index, value in changes.items():
        if not isinstance(items[index], dict):
            words = items[index] if isinstance(items[index], str) else phrases[index].phrase
            items[index] = CommentedMap(phrase=words)
            if comment := items.ca.items.pop(index, None):
                items[index].ca.items["phrase"] = [None, None, comment[0], None]
        if isinstance(value, tuple):
            items[index][key] = CommentedSeq(value)
            items[index][key].fa.set_flow_style()
        else:
            items[index][key] = value
    ending = "\n" if text.endswith("\n") or not before else ""
    return "\n".join(_patched(lines, before, _dumped(yaml, document))) + ending


def _in_the_style_of(text: str) -> YAML:
    """A writer that indents the list of phrases as `text` does."""
    dash, content, root = 2, 4, compose(text)
    if isinstance(root, MappingNode) and "phrases" in entries(root):
        items = entries(root)["phrases"][1]
        if items.value and not getattr(items, "flow_style", True):
            dash = items.start_mark.column
            content = max(items.value[0].start_mark.column, dash + 2)
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1_000_000
    yaml.indent(sequence=content, offset=dash)
    return yaml


def _dumped(yaml: YAML, document: Any) -> list[str]:
    yaml.dump(document, output := io.StringIO())
    return output.getvalue().removesuffix("\n").split("\n")


def _patched(lines: list[str], before: list[str], after: list[str]) -> list[str]:
    """Do to `lines` what turned `before`, which is they as ruamel.yaml writes them, to `after`."""
    content = [number for number, line in enumerate(lines) if not _ASIDE.fullmatch(line)]
    # For each count of lines of `before`, how many of `content` they stand for.
    reach = [0]
    unspaced = (
        ["".join(line.split()) for line in s] for s in (before, [lines[n] for n in content])
    )
    for _, start, end, first, last in SequenceMatcher(None, *unspaced).get_opcodes():
        reach += (min(first + count, last) for count in range(1, end - start + 1))
        reach[-1] = last
    lines = lines.copy()
    for tag, start, end, first, last in reversed(
        SequenceMatcher(None, before, after).get_opcodes()
    ):
        if tag != "equal":
            old, new = content[reach[start] : reach[end]], after[first:last]
            previous = content[reach[start] - 1] + 1 if reach[start] else len(lines)
            span = slice(old[0], old[-1] + 1) if old else slice(previous, previous)
            lines[span] = _with_comments(new, lines[span])
    return lines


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
