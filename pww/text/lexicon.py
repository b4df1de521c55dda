"""The lexicon file, with the dictionary, the spelling model, and English and Japanese word lists.

It is a zip archive, so each part is compressed, checksummed and read only when it is needed.
The dictionary has one part for each initial letter, with a line for each word: the word, its
commonness and its pronunciations, at one character a phone. A look-up is a binary search of that
text, so no table is built at start.
"""

import re
import sys
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from string import ascii_letters, ascii_lowercase
from typing import NamedTuple

from pww.errors import ModelError
from pww.phones import CLASS_OF, PHONES, Pronunciation
from pww.resources import DATA

LEXICON = DATA / "lexicon.zip"
VERSION = b"pww lexicon 1"
COMMON = 3  # The `commonness` of one word in a million.

_CODE_OF = dict(zip(PHONES, ascii_letters, strict=False))
_PHONE_OF = {code: phone for phone, code in _CODE_OF.items()}
_CLASS_OF_CODE = bytes.maketrans("".join(_CODE_OF.values()).encode(), bytes(CLASS_OF.values()))


class Entry(NamedTuple):
    # The rounded log10 of uses in a billion words: 5 for "hey", 0 where it is not known.
    commonness: int
    pronunciations: tuple[Pronunciation, ...]


@lru_cache(maxsize=4096)
def look_up(word: str) -> Entry | None:
    """`word` is in lower case."""
    if not word or word[0] not in ascii_lowercase or " " in word:
        return None
    line = find_line(f"dictionary/{word[0]}", word)
    return _entry(line) if line else None


def find_line(part: str, word: str) -> str | None:
    """The line that begins with `word`, in a part whose lines are sorted."""
    lines = _lines(part)

    def line_after(at: int) -> str:
        start = lines.index("\n", at) + 1
        return lines[start : lines.find("\n", start)] or chr(sys.maxunicode)

    line = line_after(bisect_left(range(len(lines) - 1), f"{word} ", key=line_after))
    return line if line.startswith(f"{word} ") else None


def common_entries(least_commonness: int) -> Iterator[tuple[str, Entry]]:
    return ((line.split()[0], _entry(line)) for line in _common_lines(least_commonness))


def common_sounds(least_commonness: int) -> tuple[list[str], list[bytes]]:
    """The word and the classes of each pronunciation in `common_entries`, but faster."""
    rows = list(map(str.split, _common_lines(least_commonness)))
    return (
        [row[0] for row in rows for _ in row[2:]],
        [coded.encode().translate(_CLASS_OF_CODE) for row in rows for coded in row[2:]],
    )


def _common_lines(least_commonness: int) -> list[str]:
    lines = "".join(_lines(f"dictionary/{initial}") for initial in ascii_lowercase)
    return re.findall(rf"\n(\S+ [{least_commonness}-9] .*)", lines)


def _entry(line: str) -> Entry:
    _, commonness, *coded = line.split()
    return Entry(int(commonness), tuple(tuple(map(_PHONE_OF.__getitem__, c)) for c in coded))


def in_dictionary(word: str) -> bool:
    return look_up(word.lower()) is not None


def commonness(word: str) -> int:
    """See `Entry.commonness`. It is 0 for a word that the dictionary lacks."""
    entry = look_up(word.lower())
    return entry.commonness if entry else 0


@cache
def _lines(part: str) -> str:
    return read_part(part).decode()


def read_part(name: str, path: Path = LEXICON) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.comment != VERSION:
                raise ModelError(f"{path} is from another version: reinstall pwwd")
            return archive.read(name)
    except (OSError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(f"{path} is missing or damaged: reinstall pwwd") from error


def write_lexicon(path: Path, entries: Mapping[str, Entry], others: Mapping[str, bytes]) -> None:
    lines = {initial: [""] for initial in ascii_lowercase}
    for word, (commonness, pronunciations) in sorted(entries.items()):
        coded = ("".join(map(_CODE_OF.__getitem__, phones)) for phones in pronunciations)
        lines[word[0]].append(" ".join([word, str(commonness), *coded]))
    parts = {f"dictionary/{key}": "\n".join([*part, ""]).encode() for key, part in lines.items()}
    parts |= others
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = VERSION
        for name, part in parts.items():
            # A bare ZipInfo has a fixed date, so the same input gives the same file.
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED, 9)
