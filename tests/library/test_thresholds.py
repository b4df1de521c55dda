import numpy as np
import pytest

import pww
from pww.model.thresholds import DEFAULT_RATE, threshold, thresholds_of
from pww.phones import CLASSES, parse_phones
from pww.text.everyday import everyday_words

PERFECT_HEARING = np.eye(CLASSES, dtype=np.float32)


def chance(phones, own=""):
    return everyday_words().chance(parse_phones(phones), PERFECT_HEARING, own)


def test_the_chance_of_a_word_is_its_share_of_talk():
    assert 1e-3 < chance("P IY P AH L") < 5e-3  # "people" is about one word in 400
    assert chance("P IY P AH L", own="people") < chance("P IY P AH L") / 100


def test_a_run_of_words_is_as_likely_as_its_parts():
    both = chance("P IY P AH L") * chance("G AH V ER N M AH N T")
    assert chance("P IY P AH L G AH V ER N M AH N T") == pytest.approx(both, rel=0.2)


@pytest.mark.parametrize("verify", [False, True])
def test_a_name_that_a_common_word_holds_gets_a_stricter_threshold(verify):
    # The same phones, which say "government" by chance under one name and on purpose under another.
    phones = "G AH V ER M AH N T"
    unrelated, meant = pww.Phrase("x", phones), pww.Phrase("government", phones)
    assert thresholds_of(unrelated, verify).wanted_default > (
        thresholds_of(meant, verify).wanted_default + 1
    )


def test_a_short_common_phrase_gets_a_warning():
    assert [
        line.split()[0] for line in pww.Detector(["the", "purple zebra", "and then"]).warnings
    ] == ["'the'", "'and"]


def test_giving_an_everyday_phrase_its_own_phones_keeps_it_strict():
    spelt = pww.Phrase("of course")
    given = pww.Phrase("of course", tuple(map(" ".join, spelt.pronunciations)))
    assert threshold(given, False) == threshold(spelt, False)
    assert threshold(given, True) >= threshold(spelt, True)  # which has terms for its text too
    assert not pww.Detector([pww.Phrase("of course", "Z AO R B L AE K S")]).warnings


@pytest.mark.parametrize(
    ("text", "language"), [("kangaroo", "en"), ("ventana", "es"), ("さくら", "ja")]
)
def test_the_estimate_of_false_accepts_is_on_the_scale_of_the_threshold(text, language):
    found = thresholds_of(pww.Phrase(text, language=language), True)
    assert found.false_accepts_per_hour(0.5) - found.said_per_hour == pytest.approx(
        DEFAULT_RATE, rel=0.5
    )
