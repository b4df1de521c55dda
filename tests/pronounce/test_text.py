import pytest

from pww.text.normalise import readings, words
from pww.text.pronunciation import pronounce


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("Hey, R2-D2!", "hey r two d two"),
        ("  HEY\t\n_orbit... ", "hey orbit"),
        ("\ufeffhey\u00a0or\u00adbit\u2122 \U0001f642\ufe0f", "hey orbit"),
        ("\uff28\uff45\uff59 \U0001d40erbit \uff12", "hey orbit two"),
        ("CAFÉ cafe\u0301", "cafe cafe"),
        ("Straße STRAẞE", "strasse strasse"),
        ("Łódź Ærø İzmir Þór", "lodz aero izmir thor"),
        ("\u201cwhat\u2019s up\u201d", "what's up"),
        ("'orbit'", "orbit"),
        ("OK Google", "okay google"),
        ("o.k.", "okay"),
        ("T.V.", "tv"),
        ("I.T.", "i t"),
        ("Dr. Who", "dr who"),
        ("Mr. Robot", "mister robot"),
        ("rock & roll", "rock and roll"),
        ("wake-up", "wake up"),
        ("Wi-Fi", "wi fi"),
        ("hal9000", "hal 9,000"),
        ("2nd 21ST 12th 40th", "second twenty first twelfth fortieth"),
        ("the 80s", "the eighties"),
        ("$1 £5 50%", "one dollar five pounds fifty percent"),
        ("#1", "number one"),
        ("\u0663", "three"),
    ],
)
def test_the_way_of_typing_changes_nothing(typed, plain):
    assert words(typed) == words(plain)
    assert pronounce(typed) == pronounce(plain)


@pytest.mark.parametrize(
    ("digits", "expected"),
    [
        ("0", ["zero", "oh"]),
        ("42", ["forty two"]),
        ("9000", ["nine thousand"]),
        ("100", ["one hundred", "a hundred"]),
        ("007", ["zero zero seven", "oh oh seven", "double oh seven"]),
        ("101", ["one hundred one", "one hundred and one", "one oh one"]),
        ("747", ["seven hundred forty seven", "seven forty seven", "seven four seven"]),
        ("1984", ["nineteen eighty four", "one thousand nine hundred eighty four"]),
        ("2001", ["two thousand one", "two thousand and one"]),
        ("1,200,000", ["one million two hundred thousand"]),
        ("2.0", ["two point zero", "two point oh"]),
        ("7:00", ["seven", "seven o'clock"]),
    ],
)
def test_digits_are_read_in_the_usual_ways(digits, expected):
    (found,) = readings(digits)
    assert found[0] == expected[0]
    assert set(expected) <= set(found)


def test_words_has_no_limit_on_length():
    assert words("Go on. " * 2000) == ["go", "on"] * 2000
    assert words("7" * 5000) == ["seven"] * 5000


def test_phrases_in_other_scripts_can_be_compared():
    assert words("Привет, мир!") == ["привет", "мир"]
    assert words("काम") != words("कम")
