"""The phrases on offer, and the names by which clients ask for them."""

import re
import textwrap
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from wyoming.info import Attribution, Info, WakeModel, WakeProgram

from pww.model.weights import load_model
from pww.text.phrase import Phrase
from pwwd.config import Settings

_VERSION_SUFFIX = re.compile(r"[\s_.-]v\d[\d._]*(\.tflite|\.onnx)?\s*$", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")


def advertised_name(phrase: Phrase) -> str:
    return "_".join(phrase.text.casefold().split())


def _letters(name: str) -> str:
    """The same for `ok_nabu`, `Okay, Nabu!` and `OK-Nabu`."""
    words = _WORD.findall(unicodedata.normalize("NFKC", name).casefold())
    return "".join("ok" if word == "okay" else word for word in words)


class Catalogue:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.phrases = settings.to_phrases()
        self.info = _info(self.phrases).event()
        self.summary = textwrap.shorten(", ".join(map(advertised_name, self.phrases)), 300)
        self._by_letters: dict[str, list[Phrase]] = defaultdict(list)
        for phrase, item in zip(self.phrases, settings.phrases, strict=True):
            for name in (phrase.text, *(_VERSION_SUFFIX.sub("", alias) for alias in item.aliases)):
                self._by_letters[_letters(name)].append(phrase)

    def find(self, name: str) -> Sequence[Phrase]:
        """Several phrases may share an alias. A phrase that itself ends in "v2" keeps its name."""
        unversioned = _VERSION_SUFFIX.sub("", name)
        return self._by_letters.get(_letters(name)) or self._by_letters.get(
            _letters(unversioned), []
        )


def _info(phrases: Iterable[Phrase]) -> Info:
    maker, release = Attribution(name="pwwd", url=""), load_model().id
    models = [
        WakeModel(
            name=advertised_name(phrase),
            # Home Assistant shows the description, and merges wake-ups that share a phrase.
            description=phrase.text,
            phrase=phrase.text,
            languages=["en"],
            attribution=maker,
            installed=True,
            version=release,
        )
        for phrase in phrases
    ]
    program = WakeProgram(
        name="pwwd",
        description="Wake words that you type",
        attribution=maker,
        installed=True,
        version=release,
        models=models,
    )
    return Info(wake=[program])
