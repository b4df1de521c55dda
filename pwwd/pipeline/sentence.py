"""Understanding the sentence that is said after a phrase."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from pwwd.config import RecordingSettings, Settings
from pwwd.errors import ConfigError
from pwwd.pipeline.events import Ending, Recording, Understood, Wake
from pwwd.pipeline.raw_audio import size_of
from pwwd.pipeline.request import RUN_ON_LEAD_SECONDS

# Imported where they are used, so that a config without sentences pays nothing for them.
if TYPE_CHECKING:
    from pww.detect.utterance import Understanding
    from pww.text.grammar import Grammar


@lru_cache(2)
def grammars_of(settings: Settings) -> dict[str, Grammar]:
    """By phrase, for those that have sentences. Raises ConfigError, with the line at fault."""
    lists = {each.name: each.values for each in settings.lists}
    grammars = {}
    for phrase in (phrase for phrase in settings.phrases if phrase.sentences):
        from pww.text.grammar import Grammar, GrammarError

        templates = [sentence.say for sentence in phrase.sentences]
        try:
            grammars[phrase.phrase] = Grammar(templates, lists, phrase.to_phrase().language)
        except GrammarError as error:
            faulty = (each.line for each in settings.lists if each.name == error.list_name)
            line = next(faulty, phrase.sentences[error.template].line)
            raise ConfigError(f"{settings.path}, line {line}: {error}") from None
    return grammars


def sentence_warnings(settings: Settings) -> list[str]:
    return [line for grammar in grammars_of(settings).values() for line in grammar.warnings]


class SentenceFollower:
    """A `Follower`. With `records`, a sentence's command is given its audio too."""

    def __init__(
        self, wake: Wake, before: bytes, grammar: Grammar, limits: RecordingSettings, records: bool
    ) -> None:
        from pww.detect.utterance import Utterance

        self._wake = wake
        self._audio = bytearray(before[-size_of(RUN_ON_LEAD_SECONDS) :]) if records else None
        self.utterance = Utterance(
            grammar,
            wake.detection,
            np.frombuffer(before, np.int16),
            limits.wait_seconds,
            limits.silence_seconds,
        )

    @property
    def seconds(self) -> float:
        return self.utterance.seconds

    def hear(self, pcm: bytes) -> Understood | None:
        if self._audio is not None:
            self._audio += pcm
        result = self.utterance.hear(np.frombuffer(pcm, np.int16))
        return self._event(result) if result else None

    def end(self, ending: Ending) -> Understood:
        if ending is Ending.GAP:  # Half a sentence could be another one.
            return self._event(self.utterance.result)
        return self._event(self.utterance.finish())

    def _event(self, result: Understanding) -> Understood:
        sentences = self._wake.phrase.sentences
        matched = next((each for each in sentences if each.say == result.template), None)
        recording = None
        if matched and self._audio is not None:
            pcm = bytes(self._audio[: size_of(RUN_ON_LEAD_SECONDS + self.seconds)])
            recording = Recording(self._wake, pcm, Ending.SILENCE)
        return Understood(self._wake, result, matched, recording)
