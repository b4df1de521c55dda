"""Every setting, with its type, range and default. The fields are the config file's keys."""

import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pww.text.languages import DEFAULT_LANGUAGE
from pww.text.phrase import DEFAULT_REFRACTORY, DEFAULT_SENSITIVITY, LONGEST_REFRACTORY, Phrase

if TYPE_CHECKING:
    from pww import Detector


class Range(NamedTuple):
    least: float
    most: float


Sensitivity = Annotated[float, Range(0, 1)]
Megabytes = Annotated[float, Range(0.001, 1_000_000)]
Command = str | tuple[str, ...]
# Marks a field that says where a setting was read, for messages. It is no key of the file.
NOT_A_KEY = {"key": False}


@dataclass(frozen=True)
class SentenceSettings:
    """What may follow a phrase. `say` is a template in Home Assistant's syntax."""

    say: str
    command: Command | None = None
    line: int = field(default=0, compare=False, metadata=NOT_A_KEY)


@dataclass(frozen=True)
class ListSettings:
    """What `{name}` stands for in a template: texts, or whole numbers."""

    name: str
    values: tuple[str, ...] | range
    line: int = field(default=0, compare=False, metadata=NOT_A_KEY)


@dataclass(frozen=True)
class PhraseSettings:
    phrase: str
    command: Command | None = None
    sensitivity: Sensitivity = DEFAULT_SENSITIVITY
    phones: str | tuple[str, ...] | None = None
    refractory: Annotated[float, Range(0, LONGEST_REFRACTORY)] = DEFAULT_REFRACTORY
    when_locked: bool = False
    record: bool = False
    chime: bool = False
    aliases: tuple[str, ...] = ()
    language: str | None = None
    sentences: tuple[SentenceSettings, ...] = ()

    def to_phrase(self) -> Phrase:
        language = self.language or DEFAULT_LANGUAGE
        return Phrase(self.phrase, self.phones, self.sensitivity, self.refractory, language)


@dataclass(frozen=True)
class RecordingSettings:
    max_seconds: Annotated[float, Range(1, 1800)] = 120
    wait_seconds: Annotated[float, Range(0.5, 60)] = 4
    silence_seconds: Annotated[float, Range(0.2, 10)] = 1


@dataclass(frozen=True)
class JournalSettings:
    max_mb: Megabytes = 20


@dataclass(frozen=True)
class ClipSettings:
    save: bool = False
    max_mb: Megabytes = 100
    max_days: Annotated[float, Range(0.00001, 36_500)] = 30


@dataclass(frozen=True)
class ServeSettings:
    uri: str = "tcp://127.0.0.1:10400"
    zeroconf: bool = False
    max_connections: Annotated[int, Range(1, 10_000)] = 256


@dataclass(frozen=True)
class Settings:
    phrases: tuple[PhraseSettings, ...] = ()
    device: str | None = None
    channel: Annotated[int, Range(0, 255)] | None = None
    verify: bool = True
    energy_gate: bool = True
    recording: RecordingSettings = field(default_factory=RecordingSettings)
    journal: JournalSettings = field(default_factory=JournalSettings)
    clips: ClipSettings = field(default_factory=ClipSettings)
    serve: ServeSettings = field(default_factory=ServeSettings)
    language: str | None = None
    echo_cancellation: bool = True
    lists: tuple[ListSettings, ...] = ()
    path: Path | None = field(default=None, compare=False, metadata=NOT_A_KEY)

    def __post_init__(self) -> None:
        if self.language:
            phrases = (replace(p, language=p.language or self.language) for p in self.phrases)
            object.__setattr__(self, "phrases", tuple(phrases))

    def find(self, phrase: str) -> PhraseSettings | None:
        """The settings of the phrase with these words, whatever their case and spacing."""
        return self._by_key.get(phrase) or self._by_key.get(phrase_key(phrase))

    @cached_property
    def _by_key(self) -> dict[str, PhraseSettings]:
        return {key(item.phrase): item for key in (phrase_key, str) for item in self.phrases}

    def to_phrases(self) -> list[Phrase]:
        return [item.to_phrase() for item in self.phrases]

    def detector(self) -> Detector:
        from pww import Detector

        return Detector(self.to_phrases(), verify=self.verify, energy_gate=self.energy_gate)


def phrase_key(phrase: str) -> str:
    """Equal for two spellings that differ only in case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", phrase.casefold()).split())
