import string
import subprocess
import sys
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pww.errors import PhraseError
from pww.phones import parse_phones, spoken
from pww.text.lexicon import in_dictionary
from pww.text.pronunciation import pronounce, pronounce_word

fuzz = settings(derandomize=True, database=None, max_examples=150, deadline=timedelta(seconds=10))


def lines(text):
    return [" ".join(phones) for phones in pronounce(text)]


def test_every_variant_of_every_word_is_kept_in_order():
    assert lines("the tomato") == [
        "DH AH . T AH M EY T OW",
        "DH IY . T AH M EY T OW",
        "DH AH . T AH M AA T OW",
        "DH IY . T AH M AA T OW",
    ]


def test_variants_do_not_multiply_and_none_is_crowded_out():
    found = lines("the " * 15)
    assert [line.count("DH IY") for line in found] == [0] + [1] * 15
    assert len(lines("the " * 200)) == 16


@pytest.mark.parametrize(
    ("word", "english", "native"),
    [
        ("sakura", "S AH K UH R AH", "S AA K UW R AA"),
        ("sakura", "S AA K UH R AH", "S AA K UW R AA"),
        ("hikari", "HH IY K AH R IY", "HH IY K AA R IY"),
        ("sasuke", "S AH S UW K EY", "S AA S UW K EY"),
        ("konnichiwa", "K OW N IY CH IY W AH", "K OW N IY CH IY W AA"),
    ],
)
def test_foreign_names_get_english_and_native_readings(word, english, native):
    assert {english, native} <= set(lines(word))


@pytest.mark.parametrize("word", ["mutate", "banana", "lemon"])
def test_english_words_get_no_foreign_reading(word):
    assert len(lines(word)) == 1


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("zorblax", "Z AO R B L AE K S"),
        ("snarfle", "S N AA R F AH L"),
        ("blick's", "B L IH K S"),
        ("zorb's", "Z AO R B Z"),
        ("zorblax's", "Z AO R B L AE K S IH Z"),
        ("pwwd", "P IY D AH B AH L Y UW D AH B AH L Y UW D IY"),
        ("hdmi", "EY CH D IY EH M AY"),
        ("heyorbit", "HH EY . AO R B AH T"),
        ("turnonthelights", "T ER N . AA N . DH AH . L AY T S"),
        ("heyyyy", "HH EY"),
    ],
)
def test_words_that_the_dictionary_lacks(word, expected):
    assert not in_dictionary(word)
    assert lines(word)[0] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hvac tv", "EY CH V IY EY S IY . T IY V IY"),
        ("hvac tv", "EY CH V AE K . T IY V IY"),
        ("C-3PO", "S IY . TH R IY . P IY OW"),
        ("wi-fi", "W AY F AY"),
        ("im home", "AY M . HH OW M"),
        ("rock 'n' roll", "R AA K . AH N . R OW L"),
        ("N.A.S.A.", "N AE S AH"),
    ],
)
def test_a_usual_reading_is_among_them(text, expected):
    assert expected in lines(text)


def test_an_abbreviation_has_its_everyday_meaning_first():
    assert lines("Dr. Who")[0] == "D AA K T ER . HH UW"


def test_one_word_has_no_breaks():
    assert in_dictionary("Orbit")
    assert pronounce_word("HeyOrbit")[0] == spoken(pronounce("hey orbit")[0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hey юля", "letters ю л я .*--phones"),
        ("さくら", "letters さ く ら .*--language ja.*--phones"),
        ("안녕", "letters 안 녕 .*--phones"),
        ("?!", "nothing to pronounce"),
        ("la" * 40, "64 letters at most"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(PhraseError, match=message):
        pronounce(text)


@fuzz
@given(st.text(max_size=200))
def test_any_text_gives_phones_or_one_line(text):
    try:
        found = pronounce(text)
    except PhraseError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert 1 <= len(found) <= 16
        assert all(phones and parse_phones(phones) == phones for phones in found)


@fuzz
@given(st.text(string.ascii_letters + string.digits + "éßøÆ  ''..,:-&$#", max_size=30))
def test_latin_text_is_always_pronounced_whatever_its_case(text):
    found = pronounce(f"{text}e")
    assert all(phones and parse_phones(phones) == phones for phones in found)
    assert len(set(map(spoken, found))) == len(found)
    assert pronounce(f"{text}e".swapcase()) == found


def test_no_training_library_is_loaded():
    code = (
        "import sys, pww.text.pronunciation as p; p.pronounce('hey zorblax'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pww.text.spelling" in loaded
    assert not {"torch", "pocketsphinx"} & set(loaded)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("water heater", "W AO T AH . HH IY T AH"),
        ("start the car", "S T AA T . DH AH . K AA"),
        ("turn here", "T ER N . HH IY AH"),
        ("carry your mirror", "K AE R IY . Y AO . M IH R AH"),
    ],
)
def test_an_accent_with_no_r_after_a_vowel_comes_last(text, expected):
    assert lines(text)[-1] == expected


def test_the_accent_is_never_crowded_out_nor_a_training_label():
    assert lines("the " * 20 + "car")[-1].endswith("K AA")
    assert pronounce_word("car") == [("K", "AA", "R")]


def test_a_stressed_u_in_a_loanword_may_be_read_as_you():
    assert ("T", "AH", "K", "Y", "UW", "M", "IY") in pronounce("takumi")
