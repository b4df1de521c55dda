"""The phrases on offer, and the names by which clients ask for them."""

import re
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from loguru import logger
from wyoming.info import Attribution, Info, WakeModel, WakeProgram

from pww.text.phrase import Phrase
from pwwd.config import Settings
from pwwd.sources.wyoming.wire import encoded

MOST_UNKNOWN_NAMES_LOGGED = 100
_VERSION_SUFFIX = re.compile(r"[\s_.-]v\d[\d._]*(\.tflite|\.onnx)?\s*$", re.IGNORECASE)
# A number's sign and its point are part of it, or "-5" would be "5" and "1.5" would be "15".
_WORD = re.compile(r"[^\W_]+|(?<![^\W_])-(?=\d)|(?<=\d)[.,:](?=\d)")


def advertised_name(phrase: Phrase) -> str:
    return "_".join(phrase.text.casefold().split())


def _letters(name: str) -> str:
    """The same for `ok_nabu`, `Okay, Nabu!` and `OK-Nabu`."""
    words = _WORD.findall(unicodedata.normalize("NFKC", name).casefold())
    return "".join("ok" if word == "okay" else word for word in words)


class Catalogue:
    def __init__(self, settings: Settings, version: str) -> None:
        self.settings = settings
        self.phrases = settings.to_phrases()
        self.info = encoded(_info(self.phrases, version).event())
        self._unknown_names: set[str] = set()
        self.summary = textwrap.shorten(", ".join(map(advertised_name, self.phrases)), 300)
        self._by_letters: dict[str, list[Phrase]] = defaultdict(list)
        for phrase, item in zip(self.phrases, settings.phrases, strict=True):
            for name in (phrase.text, *(_VERSION_SUFFIX.sub("", alias) for alias in item.aliases)):
                self._by_letters[_letters(name)].append(phrase)

    def choose(self, names: Sequence[str], client: str) -> dict[Phrase, str]:
        """The phrases that a client asks for, each with its name for it. No names means all."""
        if not names:
            return {phrase: advertised_name(phrase) for phrase in self.phrases}
        chosen: dict[Phrase, str] = {}
        for name in names:
            found = self.find(name)
            for phrase in found:
                chosen.setdefault(phrase, name)
            if not found:
                self._warn_once(name[:80], client)
        return chosen

    def _warn_once(self, name: str, client: str) -> None:
        """Home Assistant asks again after each wake-up."""
        unknown = self._unknown_names
        if name not in unknown and len(unknown) < MOST_UNKNOWN_NAMES_LOGGED:
            unknown.add(name)
            logger.warning(
                "{} asked for the unknown wake word {!r}: add it to a phrase's aliases, "
                "or ask for one of {}",
                client,
                name,
                self.summary,
            )

    def find(self, name: str) -> Sequence[Phrase]:
        """Several phrases may share an alias. A phrase that itself ends in "v2" keeps its name."""
        unversioned = _VERSION_SUFFIX.sub("", name)
        return self._by_letters.get(_letters(name)) or self._by_letters.get(
            _letters(unversioned), []
        )


def _info(phrases: Iterable[Phrase], version: str) -> Info:
    maker = Attribution(name="pwwd", url="")
    models = [
        WakeModel(
            name=advertised_name(phrase),
            # Home Assistant shows the description, and merges wake-ups that share a phrase.
            description=phrase.text,
            phrase=phrase.text,
            languages=[phrase.language],
            attribution=maker,
            installed=True,
            version=version,
        )
        for phrase in phrases
    ]
    program = WakeProgram(
        name="pwwd",
        description="Wake words that you type",
        attribution=maker,
        installed=True,
        version=version,
        models=models,
    )
    return Info(wake=[program])
