"""One stream of audio, through every stage."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from numpy.typing import NDArray

from pww import Detection, Detector
from pww.text.phrase import Phrase
from pwwd.config import PhraseSettings, Settings
from pwwd.pipeline.condition import Conditioner
from pwwd.pipeline.echo.canceller import WORKING_DB
from pwwd.pipeline.echo.guard import speakers_said
from pwwd.pipeline.events import Audio, Ending, Event, Gap, Listening, Wake
from pwwd.pipeline.health import Health
from pwwd.pipeline.quiet import QuietRoom, seconds_to_hear
from pwwd.pipeline.raw_audio import SAMPLE_RATE, History, Samples, size_of
from pwwd.pipeline.request import RequestRecorder
from pwwd.pipeline.sentence import SentenceFollower, grammars_of

# A new detector hears this much of the past, so that it catches a phrase that is half said.
CATCH_UP_SECONDS = 4
# A follower is given this much from before the phrase's end, to learn the voice and the room.
CONTEXT_SECONDS = 4
# The most that the end of what follows a phrase may be noticed late.
FOLLOWING_SLACK_SECONDS = 0.1
# Each block costs far more while an echo is cancelled, so then a detection may be a little late.
CANCELLING_SLACK_SECONDS = 0.28


class Follower(Protocol):
    """A stage that takes the audio after one phrase, and ends with one event."""

    @property
    def seconds(self) -> float:
        """How much audio it has taken since the phrase's end."""

    def hear(self, pcm: bytes) -> Event | None:
        """Its event, once the speaker has stopped. It is given no audio after that."""

    def end(self, ending: Ending) -> Event:
        """Its event, now, because the audio has stopped."""


class Pipeline:
    """Audio in, events out, for one thread at a time.

    `phrases` replaces those of `settings`. Without `requests`, nothing after a phrase is kept.
    Without `sentences`, those of the settings are not listened for.
    """

    def __init__(
        self,
        settings: Settings,
        phrases: Sequence[Phrase] | None = None,
        *,
        requests: bool = True,
        sentences: bool = False,
    ) -> None:
        self.settings = settings
        self.requests = requests
        self._grammars = grammars_of(settings) if sentences else None
        self.detector = _detector(settings, phrases)
        self.health = Health()
        self.samples_heard = 0
        self._conditioner = Conditioner()
        self._room = QuietRoom()
        self._quiet_slack = seconds_to_hear(self.detector.phrases)
        self._history = History()
        self._followers: list[Follower] = []
        self._followed_from = self._followed_until = 0.0
        self._unfollowed = b""  # The end of the latest block, which they have yet to be given.

    @property
    def time(self) -> float:
        """Seconds of audio since the stream began."""
        return self.samples_heard / SAMPLE_RATE

    @property
    def channel(self) -> int:
        """The one being heard, counting from 0."""
        return self._conditioner.channel

    @property
    def echo_removed_db(self) -> float | None:
        """By how much cancelling has lately lowered the level. None while nothing plays."""
        canceller = self._conditioner.canceller
        return canceller.removed_db if canceller else None

    @property
    def slack(self) -> float:
        """Seconds of audio that a source may gather before it would delay a detection."""
        slack, removed_db = self.detector.seconds_to_detection, self.echo_removed_db
        if removed_db is None:
            slack = max(slack, self._quiet_slack) if self._room.is_quiet else slack
        elif removed_db > WORKING_DB and not self.detector.is_deciding:
            slack = max(slack, CANCELLING_SLACK_SECONDS)
        return min(slack, FOLLOWING_SLACK_SECONDS) if self._followers else slack

    def process(
        self,
        frames: NDArray[Any],
        rate: int = SAMPLE_RATE,
        channel: int | None = None,
        reference: Samples | None = None,
    ) -> list[Event]:
        """Takes any amount of int16 or float audio, as (frames,) or (frames, channels).

        `rate` is in Hz. `channel` counts from 0, and None chooses the one with speech.
        `reference` is what the speakers played meanwhile, as 16 kHz (frames, 2) int16, which may
        be empty. With it, their echo is taken out, and a phrase that they say is ignored.
        """
        self._room.hear(frames, rate)
        return self._hear(self._conditioner.process(frames, rate, channel, reference))

    def interrupt(self) -> list[Event]:
        """Audio was lost or paused: sounds on either side must not join up. Time goes on."""
        self._conditioner.flush()
        if not self.detector.time:
            return []
        self.detector.reset()
        return self._break_off(Ending.GAP)

    def change_output(self, seconds: float) -> None:
        """The speakers have changed, and the next `seconds` have no reference of the new ones."""
        if canceller := self._conditioner.canceller:
            canceller.change_output(seconds)

    def finish(self) -> list[Event]:
        """Ends the stream, so that a phrase at its very end is heard. The next starts at time 0."""
        events = self._hear(self._conditioner.flush())
        began = self.time - self.detector.time
        if self.detector.time:
            for detection in self.detector.flush():
                events += self._wake(detection, began)
        events += self._follow() + self._break_off(Ending.END_OF_AUDIO)
        self.samples_heard, self._followed_until = 0, 0.0
        return events

    def change(self, settings: Settings, phrases: Sequence[Phrase] | None = None) -> None:
        """Takes new settings between two blocks. Phrases that stay go on with their search."""
        old = self.settings
        if self._grammars is not None:
            self._grammars = grammars_of(settings)
        if (settings.verify, settings.energy_gate) == (old.verify, old.energy_gate):
            self.detector.set_phrases(settings.to_phrases() if phrases is None else phrases)
        else:
            detector = _detector(settings, phrases)
            detector.process(self._history.last(CATCH_UP_SECONDS))  # What it finds is old news.
            self.detector = detector
        self.settings = settings
        self._quiet_slack = seconds_to_hear(self.detector.phrases)

    def _hear(self, samples: Samples) -> list[Event]:
        if not len(samples):
            return []
        detector, pcm = self.detector, samples.tobytes()
        self.samples_heard += len(samples)
        self.health.hear(samples)
        self._history.add(pcm)
        listening = Listening(detector.phrases, detector.model_id, detector.verify)
        events: list[Event] = [Audio(pcm, listening, self.health.dead)]
        self._unfollowed = pcm
        for detection in detector.process(samples):
            events += self._wake(detection, self.time - detector.time)
        return events + self._follow()

    def _wake(self, detection: Detection, detector_began: float) -> list[Event]:
        detection = replace(detection, time=round(detector_began + detection.time, 3))
        if self._is_echo(detection):
            return []
        phrase = self.settings.find(detection.phrase) or PhraseSettings(detection.phrase)
        # By where the phrase ended, not by when it was found, which depends on the blocks.
        events = self._follow(less=self.time - detection.time)
        is_busy = self._followers or detection.time < self._followed_until
        if is_busy and not (phrase.sentences and self._starts_over(detection)):
            return [*events, Wake(detection, phrase, in_request=True)]
        records = self.requests and phrase.record and bool(phrase.command)
        awaits_sentence = phrase.phrase in (self._grammars or ())
        wake = Wake(detection, phrase, records, awaits_sentence=awaits_sentence)
        before, self._unfollowed = self._history.split(self.time - detection.time)
        self._followers = self._followers_of(wake, before[-size_of(CONTEXT_SECONDS) :])
        self._followed_from = detection.time
        return [*events, wake]

    def _starts_over(self, detection: Detection) -> bool:
        return any(
            isinstance(follower, SentenceFollower) and follower.utterance.yields_to(detection)
            for follower in self._followers
        )

    def _is_echo(self, detection: Detection) -> bool:
        if not (canceller := self._conditioner.canceller):
            return False
        return speakers_said(detection, self.time - detection.time, self.detector, canceller)

    def _followers_of(self, wake: Wake, before: bytes) -> list[Follower]:
        """The stages that take what is said next. `before` is the audio up to the phrase's end."""
        followers: list[Follower] = []
        if wake.records:
            followers.append(RequestRecorder(wake, before, self.settings.recording))
        if self._grammars and wake.awaits_sentence:
            grammar, limits = self._grammars[wake.phrase.phrase], self.settings.recording
            records = self.requests and wake.phrase.record
            followers.append(SentenceFollower(wake, before, grammar, limits, records))
        return followers

    def _follow(self, less: float = 0) -> list[Event]:
        """Gives the followers the audio that they have not had, `less` its last seconds."""
        cut = max(len(self._unfollowed) - size_of(max(less, 0)), 0)
        pcm, self._unfollowed = self._unfollowed[:cut], self._unfollowed[cut:]
        events = []
        for follower in tuple(self._followers):
            if event := follower.hear(pcm):
                events.append(event)
                self._followers.remove(follower)
                ended = self._followed_from + follower.seconds
                self._followed_until = max(self._followed_until, ended)
        return events

    def _break_off(self, ending: Ending) -> list[Event]:
        followers, self._followers = self._followers, []
        self._history.clear()
        return [*(follower.end(ending) for follower in followers), Gap()]


def _detector(settings: Settings, phrases: Sequence[Phrase] | None) -> Detector:
    return Detector(
        settings.to_phrases() if phrases is None else phrases,
        verify=settings.verify,
        energy_gate=settings.energy_gate,
    )
