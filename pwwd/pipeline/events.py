"""What the pipeline says. Sinks `match` on these, and ignore the kinds that they do not need."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pww import Detection
    from pww.detect.utterance import Understanding
    from pww.text.phrase import Phrase
    from pwwd.config import PhraseSettings, SentenceSettings


class Listening(NamedTuple):
    """What a stretch of audio was searched with."""

    phrases: tuple[Phrase, ...]
    model_id: str
    verify: bool


@dataclass(frozen=True, slots=True)
class Audio:
    """A block as the detector heard it. It comes before the events that it caused."""

    pcm: bytes  # 16 kHz 16-bit mono, without the speakers' echo
    listening: Listening
    dead: bool = False  # The input is muted or gives no signal, so this is no listening time.


@dataclass(frozen=True, slots=True)
class Wake:
    """A phrase was said. `detection.time` counts all the stream's audio, across gaps."""

    detection: Detection
    phrase: PhraseSettings
    records: bool = False  # Exactly one `Recording` will follow for it, unless it is restarted.
    in_request: bool = False  # It is part of what follows an earlier phrase, and must not act.
    awaits_sentence: bool = False  # One `Understood` will follow, or a wake that starts over.


class Ending(Enum):
    SILENCE = auto()  # The speaker stopped, or never began.
    LIMIT = auto()  # `recording.max_seconds` passed while there was still speech.
    END_OF_AUDIO = auto()
    GAP = auto()  # Audio was lost or paused. Half a request could mean something else.


@dataclass(frozen=True, slots=True)
class Recording:
    """What was said after a phrase."""

    wake: Wake
    pcm: bytes
    ending: Ending


@dataclass(frozen=True, slots=True)
class Understood:
    """What followed a phrase that has sentences. `matched` is None if it was none of them."""

    wake: Wake
    result: Understanding
    matched: SentenceSettings | None
    recording: Recording | None = None  # Of the sentence, if the phrase has `record`.


@dataclass(frozen=True, slots=True)
class Gap:
    """The audio broke off or ended: what comes next does not continue it."""


type Event = Audio | Wake | Recording | Understood | Gap
