import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pww import Phrase, PhraseError
from pww.phones import parse_phones
from pww.text.languages import JAPANESE, LANGUAGES, load_language
from pww.text.normalise import words
from pww.text.orthography import phonemes
from pww.text.rivals import MOST_RIVALS, rivals_of

fuzz = settings(derandomize=True, database=None, max_examples=25, deadline=None)


@pytest.mark.parametrize(("tag", "code"), [("ES", "es"), ("pt-BR", "pt"), (" de_AT ", "de")])
def test_a_code_may_have_any_case_and_a_region(tag, code):
    assert Phrase("abc", language=tag) == Phrase("abc", language=code)


@pytest.mark.parametrize("tag", ["nl", "", "spanish", None, 3])
def test_an_unknown_code_is_refused_with_the_known_ones(tag):
    with pytest.raises(PhraseError, match=r"unknown language .*es \(Spanish\).*ja \(Japanese\)"):
        Phrase("abc", language=tag)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("es", "jamón, queso y guitarra", "xamon keso i gitaRa"),
        ("es", "llave cigüeña hielo", "ʝaβe sigweɲa ʝelo"),
        ("it", "ciao gnocchi figlio scena", "ʧao ɲoki fiʎo ʃena"),
        ("pt", "coração, leite, trabalho", "korasãu leiʧɪ trabaʎʊ"),  # noqa: RUF001
        ("fr", "ouvrez les yeux", "uvre lez jø"),
        ("fr", "c'est l'oiseau de ma fille", "sɛ lwazo də ma fij"),
        ("fr", "éteins les lampes", "etẽ le lãp"),
        ("de", "Häuser verstehen Bücher", "hoizɐ fɐʃteən byçɐ"),
        ("de", "zwei Vögel", "ʦvai føgəl"),
        ("ja", "きょうは ちょっと", "kjOwa ʧoto"),
        ("ja", "ファン ティー しんぶん", "faN ti ʃimbuN"),
    ],
)
def test_spelling_gives_the_languages_own_sounds(language, text, expected):
    assert phonemes(" ".join(words(text, language)), language).split() == expected.split()


@pytest.mark.parametrize(
    ("language", "typed", "plain"),
    [
        ("es", "¡AÑO 21!", "año veintiuno"),
        ("es", "2ª planta, 50%", "segunda planta cincuenta por ciento"),
        ("es", "1.000 o 2,5", "mil o dos coma cinco"),
        ("fr", "l\u2019été à 7h30", "l'été à sept heures trente"),
        ("fr", "1er étage 80", "premier étage quatre-vingts"),
        ("de", "Tür 21", "tür einundzwanzig"),
        ("de", "€5 TV", "fünf Euro teh fau"),
        ("it", "più 23°", "più ventitré gradi"),
        ("it", "1° piano", "primo piano"),
        ("es", "a 22º", "a veintidós grados"),
        ("es", "2.º piso", "segundo piso"),
        ("de", "auf 5°", "auf fünf Grad"),
        ("de", "Lampe Nr. 2", "Lampe Nummer zwei"),
        ("fr", "lampe n°3", "lampe numéro trois"),
        ("es", "sala Nº 4", "sala número cuatro"),
        ("pt", "pagar R$ 5", "pagar cinco reais"),
        ("es", "2€ 3 veces", "dos euros tres veces"),
        ("de", "5 € 3 mal", "fünf Euro drei mal"),
        ("pt", "não 16", "não dezesseis"),
        ("ja", "ｶﾞｲﾄﾞ", "がいど"),
        ("ja", "Tōkyō", "トーキョー"),
        ("ja", "matcha wo kudasai", "まっちゃ を ください"),
        ("ja", "siti kon'ya", "しち こんや"),
        ("ja", "300", "さんびゃく"),
    ],
)
def test_the_way_of_typing_changes_nothing(language, typed, plain):
    expected = Phrase(plain, language=language).pronunciations[0]
    for form in ("NFC", "NFD"):
        phrase = Phrase(unicodedata.normalize(form, typed), language=language)
        assert phrase.pronunciations[0] == expected
        assert phrase.spellings == Phrase(typed, language=language).spellings
        assert phrase.warning is None


@pytest.mark.parametrize(
    ("language", "text", "message"),
    [
        ("en", "buenos días señor", "English has no í ñ.*--language es,"),
        ("es", "öffne", "Spanish has no ö.*--language de,"),
        ("en", "Łukasz", "read as 'lukasz'.*--language"),
        ("ja", "lights on", "'lights' .* is not romaji.*--language"),
    ],
)
def test_letters_of_another_language_get_a_warning(language, text, message):
    phrase = Phrase(text, language=language)
    assert phrase.pronunciations
    assert re.search(message, phrase.warning)


@pytest.mark.parametrize(
    ("language", "text", "message"),
    [
        ("fr", "サクラ", "as French: use --language ja"),
        ("de", "привет", "known --language.*--phones"),
        ("ja", "電気をつけて", "letters 電 気 .*in kana or romaji"),
    ],
)
def test_another_script_is_refused(language, text, message):
    with pytest.raises(PhraseError, match=message):
        _ = Phrase(text, language=language).pronunciations


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_listed_word_is_in_the_languages_own_letters(language):
    own = load_language(language)
    for word in f"{own.opposites} {own.greetings}".replace("/", " ").split():
        assert Phrase(f"{word} {word}", language=language).warning is None


@pytest.mark.parametrize("language", LANGUAGES)
@fuzz
@given(data=st.data())
def test_any_text_gives_phones_and_rivals_or_one_line(language, data):
    kana = "".join(map(chr, range(0x3041, 0x3097))) + "ー" if language == JAPANESE else ""
    letters = f"abcdefghijklmnopqrstuvwxyz{load_language(language).letters}{kana}"
    text = data.draw(st.text(letters + "    '-.,0129%€°", min_size=1, max_size=20) | st.text())
    try:
        phrase = Phrase(text, language=language)
        found = phrase.pronunciations
    except PhraseError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert len(found) <= 16
        assert all(parse_phones(phones) == phones for phones in found)
        assert 1 <= len(phrase.spellings) <= 4
        assert len(rivals_of(phrase)) <= MOST_RIVALS


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_sign_that_stands_alone_is_written_as_it_is_read(language):
    assert Phrase("°", language=language).spellings
    assert Phrase("20 °", language=language).spellings != Phrase("20", language=language).spellings


@pytest.mark.parametrize(
    ("language", "typed", "said"),
    [
        ("en", "set to -5", "set to minus five"),
        ("en", "rooms 5-6", "rooms five six"),
        ("es", "\u22125 grados", "menos cinco grados"),
        ("en", "-.5", "minus zero point five"),
        ("de", "lampe 2 100", "lampe zwei einhundert"),
        ("ja", "おんど-5ど", "おんど まいなす ご ど"),
        ("fr", "1\u202f000 merci", "mille merci"),
    ],
)
def test_a_numbers_sign_and_grouping_are_read(language, typed, said):
    assert words(typed, language) == said.split()
