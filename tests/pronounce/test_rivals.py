import pytest

from pww import Phrase
from pww.phones import spoken
from pww.text.context import is_overruled
from pww.text.rivals import MOST_RIVALS, opposites_of, rivals_of


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "hey nova", ["hey nova"]),
        ("en", "turn on the tv!", ["turn on the tv"]),
        ("en", "wait 20 seconds", ["wait 20 seconds", "wait twenty seconds"]),
        ("en", "wait twenty five seconds", ["wait twenty five seconds", "wait 25 seconds"]),
        ("en", "good night", ["good night", "goodnight"]),
        ("en", "rock & roll", ["rock & roll", "rock and roll"]),
        ("es", "¡oye, espera quince minutos!", ["oye espera quince minutos"]),
        ("es", "espera quince minutos", ["espera quince minutos", "espera 15 minutos"]),
        ("de", "öffne die tür", ["öffne die tür"]),
        ("ja", "rāmen", ["ラーメン"]),
        ("ja", "Tōkyō", ["東京", "とうきょう", "トーキョー"]),
        ("ja", "ｻｸﾗ", ["サクラ", "さくら"]),
    ],
)
def test_a_phrase_is_spelt_as_a_transcriber_would(language, text, expected):
    spellings = Phrase(text, language=language).spellings
    assert len(spellings) <= 4
    assert [each for each in spellings if each in expected] == expected


@pytest.mark.parametrize("text", ["OPEN THE GATE", "Open The Gate.", "\ufeff open  the gate 🙂"])
def test_the_way_of_typing_changes_no_spelling_or_rival(text):
    assert Phrase(text).spellings == Phrase("open the gate").spellings
    assert rivals_of(Phrase(text)) == rivals_of(Phrase("open the gate"))


def test_a_label_has_no_spellings_and_no_rivals():
    for label in ("lamp", "さくら"):
        phrase = Phrase(label, "S AA K UW R AA")
        assert phrase.spellings == rivals_of(phrase) == ()
    assert Phrase("tomato", "T OW M AA T AH").spellings == ("tomato",)


@pytest.mark.parametrize(
    ("language", "text", "opposite"),
    [
        ("en", "fan on", "fan off"),
        ("en", "arm the system", "disarm the system"),
        ("en", "deactivate shields", "activate shields"),
        ("en", "enable wifi", "disable wifi"),
        ("en", "dock the robot", "undock the robot"),
        ("en", "channel sixteen", "channel sixty"),
        ("en", "de-activate shields", "activate shields"),
        ("en", "fan-on", "fan off"),
        ("en", "brightness 60%", "brightness sixteen percent"),
        ("en", "channel 40", "channel 14"),
        ("es", "abre la puerta", "cierra la puerta"),
        ("es", "activa la alarma", "desactiva la alarma"),
        ("fr", "verrouille la porte", "déverrouille la porte"),
        ("fr", "désactive l'alarme", "active l'alarme"),
        ("de", "radio einschalten", "radio ausschalten"),
        ("it", "alza il volume", "abbassa il volume"),
        ("pt", "desliga a luz", "liga a luz"),
        ("ja", "おんがくをかけて", "音楽を止めて"),
    ],
)
def test_the_opposite_is_the_first_rival(language, text, opposite):
    phrase = Phrase(text, language=language)
    assert rivals_of(phrase)[0] == opposites_of(phrase)[0] == opposite


def test_a_noun_takes_no_prefix():
    assert opposites_of(Phrase("mute the sound")) == ("unmute the sound",)


def test_near_words_and_parts_of_the_phrase_are_rivals():
    assert {"hey alexis", "hey", "alexa"} <= set(rivals_of(Phrase("hey alexa")))


@pytest.mark.parametrize("text", ["night", "write two", "red flower", "sea 4", "hi there", "x 0"])
def test_no_rival_sounds_the_same(text):
    own = set(map(spoken, Phrase(text).pronunciations))
    rivals = rivals_of(Phrase(text))
    assert 0 < len(rivals) <= MOST_RIVALS
    for rival in rivals:
        assert own.isdisjoint(map(spoken, Phrase(rival).pronunciations))


@pytest.mark.parametrize(
    ("text", "heard", "is_other"),
    [
        ("light to one hundred and twenty", "light to 120", False),
        ("room one oh one", "room 101", False),
        ("timer one", "timer one five minutes", False),
        ("channel 4.5", "channel four point five", False),
        ("unlock it", "now unlock it", False),
        ("don't stop", "oh don't stop", False),
        ("heat to twenty", "heat to twenty point", True),
        ("volume a hundred", "volume 120", True),
        ("volume 100", "volume one hundred and", True),
        ("five degrees", "minus five degrees", True),
        ("alarm at 7", "alarm at seven thirty", True),
        ("open it", "don't ever open it", True),
    ],
)
def test_the_words_around_a_phrase_may_make_it_another_command(text, heard, is_other):
    assert is_overruled(Phrase(text), heard) == is_other
