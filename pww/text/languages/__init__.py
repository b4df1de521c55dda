"""What is particular to each language, which is data: one TOML file each, in this folder.

`en.toml` explains the keys that all have, and `pww.text.orthography` those that give the sounds.
"""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pww.errors import PhraseError

ENGLISH, JAPANESE = "en", "ja"
DEFAULT_LANGUAGE = ENGLISH
LANGUAGES = {
    "en": "English", "de": "German", "es": "Spanish", "fr": "French", "it": "Italian",
    "ja": "Japanese", "pt": "Portuguese",
}  # fmt: skip


@dataclass(frozen=True)
class Language:
    greetings: str
    opposites: str
    prefixes: str = ""
    articles: str = ""
    negations: list[str] = field(default_factory=list)
    letters: str = ""
    letter_names: str = ""
    signs: dict[str, str] = field(default_factory=dict)
    has_ordinal_ring: bool = False  # as in "1º"
    number_regions: str = ""  # CLDR's locales that have other names for some numbers
    classes: dict[str, str] = field(default_factory=dict)
    spelling: str = ""
    sounds: str = ""
    threshold_share: float = 0.95


def language_code(name: object) -> str:
    """The key in LANGUAGES for a tag in any case, with or without a region: "pt-BR" gives "pt".

    Raises PhraseError, which lists the known codes, for any other.
    """
    code = str(name).strip().lower().replace("_", "-").partition("-")[0]
    if code not in LANGUAGES:
        known = ", ".join(f"{code} ({english})" for code, english in LANGUAGES.items())
        raise PhraseError(f"unknown language {name!r}: use {known}")
    return code


@cache
def load_language(code: str) -> Language:
    with Path(__file__).with_name(f"{code}.toml").open("rb") as file:
        return Language(**tomllib.load(file))
