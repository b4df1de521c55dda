import pytest

from pww import Phrase
from pww.phones import spoken
from pww.text.rivals import MOST_RIVALS, opposites_of, rivals_of


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "hey nova", ["Hey, Nova", "Hey Nova"]),
        ("en", "turn on the tv!", ["Turn on the TV"]),
        ("en", "wait 20 seconds", ["Wait 20 seconds", "Wait twenty seconds"]),
        ("en", "wait twenty five seconds", ["Wait twenty five seconds", "Wait 25 seconds"]),
        ("en", "good night", ["Good night", "Goodnight"]),
        ("en", "call McCoy", ["Call McCoy"]),
        ("es", "¡oye, espera quince minutos!", ["Oye, espera quince minutos"]),
        ("es", "espera quince minutos", ["Espera quince minutos", "Espera 15 minutos"]),
        ("de", "öffne die tür", ["Öffne die Tür"]),
        ("ja", "rāmen", ["ラーメン"]),
        ("ja", "Tōkyō", ["とうきょう", "トーキョー"]),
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
    assert Phrase("tomato", "T OW M AA T AH").spellings == ("Tomato",)


@pytest.mark.parametrize(
    ("language", "text", "opposite"),
    [
        ("en", "fan on", "Fan off"),
        ("en", "arm the system", "Disarm the system"),
        ("en", "deactivate shields", "Activate shields"),
        ("en", "enable wifi", "Disable wifi"),
        ("en", "dock the robot", "Undock the robot"),
        ("en", "channel sixteen", "Channel sixty"),
        ("en", "channel 40", "Channel 14"),
        ("es", "abre la puerta", "Cierra la puerta"),
        ("es", "activa la alarma", "Desactiva la alarma"),
        ("fr", "verrouille la porte", "Déverrouille la porte"),
        ("fr", "désactive l'alarme", "Active l'alarme"),
        ("de", "Radio einschalten", "Radio ausschalten"),
        ("it", "alza il volume", "Abbassa il volume"),
        ("pt", "desliga a luz", "Liga a luz"),
        ("ja", "でんきをつけて", "でんきをけして"),
    ],
)
def test_the_opposite_is_the_first_rival(language, text, opposite):
    phrase = Phrase(text, language=language)
    assert rivals_of(phrase)[0] == opposites_of(phrase)[0] == opposite


def test_near_words_and_parts_of_the_phrase_are_rivals():
    assert {"Hey, Alexis", "Hey", "Alexa"} <= set(rivals_of(Phrase("hey alexa")))


@pytest.mark.parametrize("text", ["night", "write two", "red flower", "sea 4", "hi there", "x 0"])
def test_no_rival_sounds_the_same(text):
    own = set(map(spoken, Phrase(text).pronunciations))
    rivals = rivals_of(Phrase(text))
    assert 0 < len(rivals) <= MOST_RIVALS
    for rival in rivals:
        assert own.isdisjoint(map(spoken, Phrase(rival).pronunciations))
