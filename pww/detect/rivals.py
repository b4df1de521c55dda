"""What else a candidate might have been, and when that explains the audio better."""

import math
from functools import lru_cache
from typing import NamedTuple

from pww.errors import PhraseError
from pww.model.calibration import TextScore
from pww.phones import phone_distance, spoken
from pww.text.lexicon import commonness
from pww.text.normalise import words
from pww.text.phrase import Phrase
from pww.text.pronunciation import pronounce
from pww.text.rivals import opposites_of, rivals_of

# Of the other phrases that are listened for, this many of the nearest are rivals too.
MOST_CONFIGURED = 3
COMMON_WORD = 3  # one in a million; see `Entry.commonness`
# The rest are in bits. Another command must lose clearly, since the wrong one is worse than none.
COMMAND_MARGIN, CONFIGURED_MARGIN, NEIGHBOUR_MARGIN = -3, 2, 7
# The user chose the phrase, so this share of a neighbour's lead for being commoner is taken off.
NEIGHBOUR_PRIOR = 0.4
# In noise the judge's guesses stray, so a neighbour wins only where it is heard this clearly.
CLEARLY_HEARD = -2


class Rival(NamedTuple):
    text: str
    margin: float = NEIGHBOUR_MARGIN  # by which it must lead the phrase to win
    prior_share: float = NEIGHBOUR_PRIOR
    least_log_prob: float = CLEARLY_HEARD

    def beats(self, own: TextScore, phrase: TextScore) -> bool:
        by_prior = self.prior_share * min(own.rarity - phrase.rarity, 0)
        lead = own.log_prob - phrase.log_prob + by_prior
        return lead > self.margin and own.log_prob > self.least_log_prob


@lru_cache(1024)
def commands_of(phrase: Phrase) -> list[Rival]:
    """Its opposites, and other numbers."""
    return [Rival(text, COMMAND_MARGIN, 0, -math.inf) for text in opposites_of(phrase)]


@lru_cache(1024)
def neighbours_of(phrase: Phrase, configured: tuple[Phrase, ...]) -> list[Rival]:
    """The nearest of the `configured` phrases, near words, and its own parts."""
    own = spoken(phrase.pronunciations[0])
    distances = (
        (phone_distance(own, spoken(other.pronunciations[0])), other.spellings[0])
        for other in configured
        if other.language == phrase.language and not other.phones
    )
    near = [text for edits, text in sorted(distances) if 0 < edits <= len(own) / 2]
    found = {
        text: Rival(text, CONFIGURED_MARGIN, least_log_prob=-math.inf)
        for text in near[:MOST_CONFIGURED]
    }
    for text in rivals_of(phrase):
        is_part = text.casefold() in phrase.spellings[0].casefold()
        found.setdefault(text, Rival(text, prior_share=0) if is_part else Rival(text))
    return [rival for text, rival in found.items() if text not in opposites_of(phrase)]


def transcript_as_rival(phrase: Phrase, text: str) -> list[Rival]:
    """What the judge would write, if it is real words: it garbles names that it does hear."""
    others = set(words(text)) - set(words(phrase.text))
    if not text or any(commonness(word) < COMMON_WORD for word in others):
        return []
    try:
        sounds = set(map(spoken, pronounce(text)))
    except PhraseError:
        return []
    return [Rival(text)] if sounds.isdisjoint(map(spoken, phrase.pronunciations)) else []
