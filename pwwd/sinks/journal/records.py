"""The things that the journal holds."""

from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from pww.errors import PwwError
from pww.text.phrase import Phrase
from pwwd.config import ClipSettings, JournalSettings, Settings

Verdict = Literal["true", "false"]
MEGABYTE = 1_000_000
PHONES_SEPARATOR = " | "


class JournalError(PwwError):
    """The journal cannot be used, or does not hold what was asked for."""


@dataclass(frozen=True)
class Limits:
    """How much is kept."""

    journal_mb: float = JournalSettings.max_mb
    save_clips: bool = ClipSettings.save
    clips_mb: float = ClipSettings.max_mb
    clips_days: float = ClipSettings.max_days

    @classmethod
    def of(cls, settings: Settings) -> Limits:
        clips = settings.clips
        return cls(settings.journal.max_mb, clips.save, clips.max_mb, clips.max_days)


class Setup(NamedTuple):
    """Everything that a false-accept rate depends on. Time and detections are counted by it."""

    phrase: str
    phones: str
    sensitivity: float
    model: str
    mode: str
    client: str
    soak: bool

    def to_phrase(self) -> Phrase:
        phones = tuple(self.phones.split(PHONES_SEPARATOR)) if self.phones else None
        return Phrase(self.phrase, phones, self.sensitivity)


class Entry(NamedTuple):
    """One detection. `at` is Unix time, and `outcome` says how its command ended."""

    setup: Setup
    at: float
    score: float
    engine_score: float
    duration: float
    level_db: float
    verdict: Verdict | None = None
    outcome: str = ""
    id: int = 0


def mode_name(verify: bool) -> str:
    return "verifier" if verify else "engine"


def phones_of(phrase: Phrase) -> str:
    """The pronunciations that the user gave, or nothing where the spelling decides."""
    given = phrase.phones or ()
    return given if isinstance(given, str) else PHONES_SEPARATOR.join(given)


def day_of(at: float) -> int:
    """The local date, as a number."""
    return date.fromtimestamp(at).toordinal()
