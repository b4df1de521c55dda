"""The phone set, which text, the models and the engine share, and operations on pronunciations."""

from collections.abc import Iterable

from pww.errors import PhraseError

# CMUdict's phones. Class 0 of every model output is silence or blank; these follow in order.
PHONES = (
    "AA", "AE", "AH", "AO", "AW", "AY", "B", "CH", "D", "DH", "EH", "ER", "EY",
    "F", "G", "HH", "IH", "IY", "JH", "K", "L", "M", "N", "NG", "OW", "OY",
    "P", "R", "S", "SH", "T", "TH", "UH", "UW", "V", "W", "Y", "Z", "ZH",
)  # fmt: skip
VOWELS = frozenset(phone for phone in PHONES if phone[0] in "AEIOU")
FAINT = frozenset({"HH"})  # Many accents drop it, and any noise hides it.
BLANK = 0
CLASSES = len(PHONES) + 1
CLASS_OF = {phone: index + 1 for index, phone in enumerate(PHONES)}

# Stands between the words of a pronunciation, where a speaker may pause.
WORD_BREAK = "."

Pronunciation = tuple[str, ...]
MOST_PRONUNCIATIONS = 16

# Sounds that are easily heard for each other, as all vowels are.
_KIN = ("P B", "T D", "K G", "F V TH DH", "S Z", "SH ZH CH JH", "M N NG", "L R W ER", "Y IY")
ALIKE = frozenset(
    (one, other) for group in (VOWELS, *map(str.split, _KIN)) for one in group for other in group
)


def parse_phones(symbols: str | Iterable[str]) -> Pronunciation:
    """Read phones as a user writes them: any case, with or without stress digits."""
    phones: list[str] = []
    for symbol in symbols.replace(",", " ").split() if isinstance(symbols, str) else symbols:
        phone = str(symbol).upper()
        if phone[-1:] in ("0", "1", "2"):
            phone = phone[:-1]
        if phone == WORD_BREAK:
            if phones and phones[-1] != WORD_BREAK:
                phones.append(phone)
        elif phone in CLASS_OF:
            phones.append(phone)
        else:
            raise PhraseError(f"unknown phone {symbol!r}: use {' '.join(PHONES)}")
    return tuple(phones[:-1] if phones[-1:] == [WORD_BREAK] else phones)


def spoken(pronunciation: Pronunciation) -> Pronunciation:
    """The phones alone, without word breaks."""
    return tuple([phone for phone in pronunciation if phone != WORD_BREAK])


def distinct(pronunciations: list[Pronunciation]) -> list[Pronunciation]:
    """One of each sound, in order, in the form that allows the most pauses."""
    forms: dict[Pronunciation, Pronunciation] = {}
    for phones in pronunciations:
        sound = spoken(phones)
        forms[sound] = max(forms.get(sound, ()), phones, key=len)
    return list(forms.values())


def join(choices: Iterable[Iterable[Pronunciation]]) -> list[Pronunciation]:
    """The best ways to take one from each list, pruned at each step.

    Those that depart from the first choice in the fewest places come first, so that every
    variant of every word is in before any mixture of two.
    """
    best: list[tuple[int, int, Pronunciation]] = [(0, 0, ())]
    for options in choices:
        longer = [
            (departures + (rank > 0), ranks + rank, (*head, WORD_BREAK, *phones))
            for rank, phones in enumerate(dict.fromkeys(options))
            for departures, ranks, head in best
        ]
        best = sorted(longer, key=lambda item: item[:2])[:MOST_PRONUNCIATIONS]
    return list(dict.fromkeys(phones[1:] for _, _, phones in best))


def phone_distance(target: Pronunciation, other: Pronunciation, overhang: float = 1) -> float:
    """Edits, with like sounds at half price. `overhang` prices extra phones at `other`'s ends."""
    row = [overhang * at for at in range(len(other) + 1)]
    for phone in target:
        diagonal, row[0] = row[0], row[0] + 1
        for at, heard in enumerate(other, 1):
            swap = diagonal + (0 if phone == heard else 0.5 if (phone, heard) in ALIKE else 1)
            diagonal, row[at] = row[at], min(swap, row[at] + 1, row[at - 1] + 1)
    return min(cost + overhang * (len(other) - at) for at, cost in enumerate(row))
