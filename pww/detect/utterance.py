"""Following what is said after a phrase, until it is a sentence or cannot become one."""

import json
import statistics
import threading
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pww.audio import SAMPLE_RATE
from pww.detect.detector import Detection
from pww.detect.recogniser import LEAD_IN, MOST_FRAMES, TAIL
from pww.detect.sentence_search import Verdict, load_networks, recognise
from pww.engine import FRAME, FRAMES_PER_SECOND, lib
from pww.engine.stream import Stream
from pww.errors import ModelError
from pww.model.native import native_model
from pww.model.weights import load_model
from pww.phones import BLANK
from pww.text.grammar import Grammar

WAIT_SECONDS, SILENCE_SECONDS = 4.0, 1.0
CONTEXT_SECONDS = 2  # before the phrase's end, for the engine to learn the room

# The rest are in frames. A pause is tried as the sentence's end, and if the sentence could go on,
# as "twenty" could with "five", it must last longer.
TRIED_PAUSE, OPEN_PAUSE = 16, 30
LONGEST_KEPT_PAUSE = 30  # The decoder takes a longer one for the end.
PHRASE_ECHO = 6
SHORTEST_SOUND, SHORTEST_WORD, LONGEST_COUGH = 3, 6, 18
SOFT_ONSET, SOFT_END = 4, 8  # what the engine may miss of the first and last sounds
# Decibels below the speaker's level. Between these it may be a soft word, or someone else.
CLEAR_DB, FAINT_DB = 15, 30
STRANGER_DB = 10  # below the phrase
ONSET_DB = 6  # above a pause
# Voices are strongest from 100 to 1200 Hz. The chime lies above, so it counts for nothing.
_VOICE_BINS = slice(2, 24)
_TAPER = np.blackman(FRAME).astype(np.float32)


@dataclass(frozen=True)
class Understanding:
    """What followed one utterance of a phrase.

    Attributes:
        detection: The phrase itself.
        sentence: The template as it was said, with values as their lists write them and numbers
            as digits. None if what followed was none of the sentences.
        slots: The value of each list in the sentence, as text, by name.
        template: The one that matched, as it was given.
    """

    detection: Detection
    sentence: str | None = None
    slots: dict[str, str] = field(default_factory=dict, hash=False)
    template: str | None = None

    def to_json(self) -> str:
        """One line of JSON, as `pwwd --json` prints it."""
        usual = json.loads(self.detection.to_json())
        return json.dumps(usual | {"sentence": self.sentence, "slots": self.slots})


class Utterance:
    """The audio after one phrase. How it is cut into chunks changes no result.

    Speech is told from noise by the engine's phones, and the speaker from others by level.
    `before` is the 16 kHz audio up to the phrase's end. Speech must begin within `wait_seconds`.
    It is over after `silence_seconds`, or twice that in the middle of a sentence.
    """

    def __init__(
        self,
        grammar: Grammar,
        detection: Detection,
        before: NDArray[np.int16],
        wait_seconds: float = WAIT_SECONDS,
        silence_seconds: float = SILENCE_SECONDS,
    ) -> None:
        self.grammar, self.detection = grammar, detection
        self.result = Understanding(detection)  # with no sentence, until one is final
        threading.Thread(target=_prepare, args=[grammar], name="sentences").start()
        model = load_model()
        self._engine, self._delay = Stream(native_model(model)), model.delay_frames
        context = CONTEXT_SECONDS * SAMPLE_RATE
        self._samples = np.pad(before[-context:], (max(context - len(before), 0), 0))
        self._origin = self._now = context // FRAME  # Frames before `_now` have been judged.
        self._deadline = self._origin + round(wait_seconds * FRAMES_PER_SECOND)
        self._silence = max(round(silence_seconds * FRAMES_PER_SECOND), OPEN_PAUSE)
        self._levels: list[float] = []
        self._is_phone: list[bool] = []
        self._measure()
        phrase = self._levels[-max(1, round(detection.duration * FRAMES_PER_SECOND)) :]
        self._phrase_level = float(np.percentile(phrase, 90))
        self._forget_speech()

    @property
    def seconds(self) -> float:
        """Of audio after the phrase that it has needed."""
        return (self._now + self._delay - self._origin) / FRAMES_PER_SECOND

    def hear(self, samples: NDArray[np.int16]) -> Understanding | None:
        """The result, once there is one. It must be given no audio after that."""
        for start in range(0, len(samples), SAMPLE_RATE):
            self._samples = np.concatenate([self._samples, samples[start : start + SAMPLE_RATE]])
            self._measure()
            while self._now + self._delay < len(self._is_phone):
                if self._step():
                    return self.result
        return None

    def finish(self) -> Understanding:
        """The audio has ended, which is as good as silence."""
        while not (result := self.hear(np.zeros(SAMPLE_RATE, np.int16))):
            pass
        return result

    def yields_to(self, detection: Detection) -> bool:
        """Whether a later phrase starts over, or is a part, as in "computer, lock the computer"."""
        if not self.grammar.mentions(detection.phrase):
            return True
        began = (detection.time - detection.duration - self.detection.time) * FRAMES_PER_SECOND
        earlier = sum(frame < self._origin + began - SHORTEST_WORD for frame in self._speech)
        return earlier < SHORTEST_WORD and detection.phrase == self.detection.phrase

    def _measure(self) -> None:
        first, last = len(self._levels), len(self._samples) // FRAME
        frames = self._samples[first * FRAME : last * FRAME].reshape(-1, FRAME)
        power = np.abs(np.fft.rfft(frames * _TAPER)[:, _VOICE_BINS]) ** 2
        self._levels += (10 * np.log10(power.sum(1) + 1)).tolist()
        self._engine.process(frames.ravel())
        classes = self._engine.engine.best_class
        self._is_phone += (classes[at % lib.PWW_GATE_FRAMES] != BLANK for at in range(first, last))

    def _forget_speech(self) -> None:
        self._speech: list[int] = []  # the frames of anyone's speech
        self._clear: list[int] = []  # those of the loudest speaker's
        self._level = -np.inf
        self._verdict, self._tried_until = Verdict(None, False), 0

    def _note_speech(self, frame: int) -> None:
        late = frame + self._delay + 1
        if (
            frame < self._origin + PHRASE_ECHO
            or not all(self._is_phone[late - SHORTEST_SOUND : late])
            or self._levels[frame] < max(self._phrase_level, self._level) - FAINT_DB
        ):
            return
        self._speech.append(frame)
        levels = sorted(self._levels[at] for at in self._speech)
        self._level = levels[max(len(levels) - SHORTEST_WORD, len(levels) // 2)]
        self._clear = [at for at in self._speech if self._levels[at] > self._level - CLEAR_DB]

    def _step(self) -> bool:
        self._note_speech(self._now)
        self._now += 1
        if not self._speech:
            return self._now >= self._deadline
        if self._clear[-1] - self._clear[0] > MOST_FRAMES - 3 * LEAD_IN:
            return True
        pause, hush = (self._now - 1 - frames[-1] for frames in (self._clear, self._speech))
        # Quiet frames count before the engine has judged them, less a soft onset's length.
        ahead = self._delay - SHORTEST_SOUND if hush >= SOFT_END and self._stays_quiet() else 0
        if pause + ahead < TRIED_PAUSE:
            return False
        hush += ahead
        is_untried = self._speech[-1] >= self._tried_until
        if self._clear[-1] >= self._tried_until or (
            is_untried and (hush >= TRIED_PAUSE or pause == self._silence)
        ):
            self._try()
            is_untried = False
        sentence, can_go_on = self._verdict
        if sentence:
            if not can_go_on or pause >= self._silence or (hush >= OPEN_PAUSE and not is_untried):
                self.result = Understanding(
                    self.detection, sentence.text, sentence.slots, sentence.template
                )
            return self.result.sentence is not None
        is_cough = len(self._clear) <= LONGEST_COUGH and not can_go_on
        if not is_cough and pause < self._silence * (1 + can_go_on):
            return False
        if is_cough or self._level < self._phrase_level - STRANGER_DB:
            self._forget_speech()
            return self._now >= self._deadline
        return True

    def _stays_quiet(self) -> bool:
        """Through the frames that the engine has yet to judge."""
        floor = statistics.median(self._levels[self._now - SHORTEST_WORD : self._now])
        return max(self._levels[self._now : self._now + self._delay]) < floor + ONSET_DB

    def _try(self) -> None:
        self._tried_until = self._now
        if len(self._speech) < SHORTEST_WORD:
            return
        speech = [frame for frame in self._speech if frame > self._clear[0] - TRIED_PAUSE]
        onset = max(speech[0] - SHORTEST_SOUND - SOFT_ONSET, self._origin)
        kept = np.zeros(min(speech[-1] + SOFT_END + TAIL, self._now + self._delay), bool)
        kept[onset - LEAD_IN : speech[0]] = True
        for frame in speech:
            kept[max(frame - LONGEST_KEPT_PAUSE // 2, onset) : frame + LONGEST_KEPT_PAUSE // 2] = (
                True
            )
        window = self._samples[: len(kept) * FRAME].reshape(-1, FRAME)[kept].ravel()
        first = max(self._clear[0] - SHORTEST_SOUND - SOFT_ONSET, self._origin)
        clear = range(int(kept[:first].sum()), int(kept[: self._clear[-1] + SOFT_END].sum()))
        self._verdict = recognise(self.grammar, window, self.detection.phrase, clear)


def _prepare(grammar: Grammar) -> None:
    """While the sentence is being said. Nothing is loaded until a phrase has been heard."""
    with suppress(ModelError):  # The search raises it again, to someone who can be told.
        load_networks()
    grammar.prepare()
