"""What else a candidate might have been, and when that explains the audio better."""

from functools import lru_cache
from typing import NamedTuple

from pww.model.calibration import TextScore
from pww.phones import phone_distance, spoken
from pww.text.phrase import Phrase
from pww.text.rivals import opposite_phrases, other_than, rival_phrases

# Of the other phrases that are listened for, this many of the nearest are rivals too.
MOST_CONFIGURED = 3
# The rest are in bits. Another command must lose clearly, since the wrong one is worse than none.
COMMAND_MARGIN, CONFIGURED_MARGIN, NEIGHBOUR_MARGIN = -1, 2, 7
# The judge's own transcript is the best of all texts, so it leads by more by chance.
TRANSCRIPT_MARGIN = 13
# The user chose the phrase, so this share of either's lead for being commoner is taken off.
NEIGHBOUR_PRIOR = 0.4
# In noise the judge's guesses stray, so a neighbour wins only where it is heard this clearly, and
# each bit of doubt about it counts this many times more.
CLEARLY_HEARD, DOUBT_WEIGHT = -4, 2
PHONE_WEIGHT = 0.7
MOST_PHONE_LEAD = 20


class Evidence(NamedTuple):
    """What both judges make of one text."""

    text: TextScore
    rarity: float
    phone_fit: float


class Rival(NamedTuple):
    said: Phrase
    margin: float = NEIGHBOUR_MARGIN  # by which it must lead the phrase to win
    prior_share: float = NEIGHBOUR_PRIOR
    is_neighbour: bool = False  # no other command, so it may be the phrase in someone's accent

    def is_heard(self, text: TextScore) -> bool:
        return not self.is_neighbour or text.log_prob >= CLEARLY_HEARD

    def lead(self, own: Evidence, phrase: Evidence) -> float:
        doubt = DOUBT_WEIGHT * own.text.log_prob if self.is_neighbour else 0
        by_text = own.text.log_prob - phrase.text.log_prob + doubt
        by_prior = self.prior_share * (own.rarity - phrase.rarity)
        by_phones = own.phone_fit - phrase.phone_fit
        # The phones cannot save a phrase from another command: they find "lock" in "unlock".
        least = -MOST_PHONE_LEAD if self.is_neighbour else 0
        return by_text + by_prior + PHONE_WEIGHT * min(max(by_phones, least), MOST_PHONE_LEAD)


@lru_cache(1024)
def commands_of(phrase: Phrase) -> list[Rival]:
    """Its opposites, and other numbers."""
    return [Rival(other, COMMAND_MARGIN, 0) for other in opposite_phrases(phrase)]


@lru_cache(1024)
def neighbours_of(phrase: Phrase, configured: tuple[Phrase, ...]) -> list[Rival]:
    """The nearest of the `configured` phrases, near words, and its own parts."""
    own = spoken(phrase.pronunciations[0])
    distances = (
        (phone_distance(own, spoken(other.pronunciations[0])), other.text)
        for other in configured
        if other.language == phrase.language and not other.phones
    )
    near = [text for edits, text in sorted(distances) if 0 < edits <= len(own) / 2]
    others = filter(None, (other_than(phrase, text) for text in near[:MOST_CONFIGURED]))
    found = {other.spellings[0]: Rival(other, CONFIGURED_MARGIN) for other in others}
    for other in rival_phrases(phrase):
        is_part = other.spellings[0].casefold() in phrase.spellings[0].casefold()
        rival = Rival(other, prior_share=0 if is_part else NEIGHBOUR_PRIOR, is_neighbour=True)
        found.setdefault(other.spellings[0], rival)
    vetoing = {command.said.spellings[0] for command in commands_of(phrase)}
    return [rival for text, rival in found.items() if text not in vetoing]
