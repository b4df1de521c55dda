"""A phrase and its settings, as a user gives them."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

from pww.errors import PhraseError
from pww.phones import MOST_PRONUNCIATIONS, Pronunciation, parse_phones, phone_distance, spoken
from pww.text.languages import DEFAULT_LANGUAGE, language_code
from pww.text.pronunciation import misreading, pronounce
from pww.text.transcripts import transcripts

DEFAULT_SENSITIVITY = 0.5
DEFAULT_REFRACTORY = 1.0
MOST_PHRASES = 500
MOST_CHARACTERS = 200
MOST_PHONES = 48
LONGEST_REFRACTORY = 3600
# In edits a phone: given phones this far from all of the spelling's are of some other word.
_UNLIKE_THE_TEXT = 0.35


@dataclass(frozen=True)
class Phrase:
    """`phones` overrides the spelling: one pronunciation, such as "S AH K UH R AH", or several.

    `sensitivity` runs from 0 to 1. `refractory` is the seconds after a detection in which this
    phrase cannot fire again. `language` is the text's, as a code such as "es" or "pt-BR", and is
    kept without its region.
    """

    text: str
    phones: str | tuple[str, ...] | None = None
    sensitivity: float = DEFAULT_SENSITIVITY
    refractory: float = DEFAULT_REFRACTORY
    language: str = DEFAULT_LANGUAGE

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not self.text.strip():
            raise PhraseError(f"a phrase must be text, such as 'hey orbit', not {self.text!r}")
        if len(self.text) > MOST_CHARACTERS:
            raise PhraseError(f"a phrase may have {MOST_CHARACTERS} characters at most: shorten it")
        object.__setattr__(self, "language", language_code(self.language))
        if isinstance(self.phones, list):
            object.__setattr__(self, "phones", tuple(self.phones))
        for name, most in (("sensitivity", 1), ("refractory", LONGEST_REFRACTORY)):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 <= float(value) <= most:
                raise PhraseError(f"{name} must be a number from 0 to {most}, not {value!r}")

    @cached_property
    def pronunciations(self) -> tuple[Pronunciation, ...]:
        """Every way of saying it that will be listened for, the likeliest first."""
        found = tuple(dict.fromkeys(self._given_phones() or pronounce(self.text, self.language)))
        lengths = [len(spoken(pronunciation)) for pronunciation in found]
        if max(lengths) < 2:
            raise PhraseError(f"{self.text!r} has fewer than two phones: choose a longer phrase")
        if min(lengths) > MOST_PHONES:
            raise PhraseError(f"{self.text!r} has more than {MOST_PHONES} phones: shorten it")
        usable = tuple(phones for phones in found if 2 <= len(spoken(phones)) <= MOST_PHONES)
        if not usable:
            raise PhraseError(f"give {self.text!r} from 2 to {MOST_PHONES} phones")
        return usable

    @cached_property
    def spellings(self) -> tuple[str, ...]:
        """Up to four ways to write it, in lower case, a transcriber's likeliest first.

        There are none if the text is only a label, for `phones` that do not sound like it.
        """
        if self.phones is not None and not self._sounds_like_its_text():
            return ()
        return transcripts(self.text, self.language)

    @cached_property
    def warning(self) -> str | None:
        """One line for the user, if the text's letters suggest that it is being misread."""
        line = misreading(self.text, self.language) if self.phones is None else None
        return line and f"{line}, or give --phones"

    def _sounds_like_its_text(self) -> bool:
        try:
            spelt = pronounce(self.text, self.language)
        except PhraseError:
            return False
        return any(
            phone_distance(own, given) <= _UNLIKE_THE_TEXT * len(own)
            for own in map(spoken, spelt)
            for given in map(spoken, self.pronunciations)
        )

    def _given_phones(self) -> list[Pronunciation]:
        if self.phones is None:
            return []
        given = [self.phones] if isinstance(self.phones, str) else list(self.phones)
        # No pronunciation is one phone long, so ("S", "AA", "K") can only be a single one.
        if all(len(str(item).replace(",", " ").split()) == 1 for item in given):
            given = [" ".join(map(str, given))]
        if len(given) > MOST_PRONUNCIATIONS:
            raise PhraseError(f"give {self.text!r} {MOST_PRONUNCIATIONS} pronunciations at most")
        return [parse_phones(item) for item in given]
