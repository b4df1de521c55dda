from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pww.text.alike import changes_meaning, differences, sounding_alike
from pww.text.grammar import Grammar, GrammarError
from pww.text.languages import LANGUAGES
from pww.text.numbers import number_name

LISTS = {"light": ["Desk light", "$(lamp); 2"], "count": range(1, 101), "hour": range(24)}
HOME = Grammar(
    [
        "Turn (on|off) [the] {light}",
        "set a timer for {count} minute[s]",
        "volume {count}%",
        "volume to {count}",
        "[un]lock (the door;now)",
        "wake me at {hour} [{0..59:minute}]",
    ],
    LISTS,
)


@pytest.mark.parametrize(
    ("said", "text", "slots"),
    [
        ("turn off the desk-light.", "Turn off the Desk light", {"light": "Desk light"}),
        ("turn on lamp two", "Turn on $(lamp); 2", {"light": "$(lamp); 2"}),
        ("set a timer for fifteen minutes", "set a timer for 15 minutes", {"count": "15"}),
        ("set a timer for a minute", "set a timer for 1 minute", {"count": "1"}),
        ("volume a hundred percent", "volume 100%", {"count": "100"}),
        ("unlock now the door", "unlock now the door", {}),
        ("wake me at twenty one", "wake me at 21", {"hour": "21"}),
        ("wake me at seven oh five", "wake me at 7 5", {"hour": "7", "minute": "5"}),
        ("wake me at 1 15", "wake me at 1 15", {"hour": "1", "minute": "15"}),
        ("wake me at 11 5", "wake me at 11 5", {"hour": "11", "minute": "5"}),
    ],
)
def test_a_sentence_is_given_as_the_config_writes_it_with_numbers_as_digits(said, text, slots):
    sentence = HOME.parse(said)
    assert (sentence.text, sentence.slots) == (text, slots)


@pytest.mark.parametrize(
    "said",
    [
        "",
        "turn on the",
        "turn on the bed light",
        "turn on the desk light tomorrow",
        "volume to a",
        "volume to 101",
        "volume to -5",
        "volume to zero",
        "volume to two hundred",
        "volume to three four",
        "lock the door",
    ],
)
def test_anything_else_is_no_sentence(said):
    assert HOME.parse(said) is None


MILLION = {code: Grammar(["{n}"], {"n": range(-(10**6), 10**6 + 1)}, code) for code in LANGUAGES}


@settings(max_examples=40, deadline=None)
@given(st.integers(-(10**6), 10**6) | st.integers(0, 3000))
def test_any_number_of_a_million_is_understood_in_every_language(number):
    for language, grammar in MILLION.items():
        assert grammar.parse(number_name(number, language)).text == str(number), language


@pytest.mark.parametrize(
    ("said", "number"),
    [
        ("nineteen eighty four", 1984),
        ("fifteen hundred", 1500),
        ("a thousand and one", 1001),
        ("hundred and five", 105),
        ("one oh five", 105),
        ("four two oh seven", 4207),
        ("two hundred and ten thousand", 210_000),
        ("54321", 54_321),
        ("twenty third", 23),
        ("negative four", -4),
    ],
)
def test_english_numbers_are_understood_however_they_are_spoken(said, number):
    assert MILLION["en"].parse(said).text == str(number)


def test_a_grammar_far_too_large_to_expand_is_walked():
    grammar = Grammar(["go " + "([a]|[b]|c) " * 60 + "to {n}"], {"n": range(10**6)})
    assert grammar.parse("go a c b b to twelve thousand").text == "go a c b b to 12000"
    assert len(set(islice(grammar.examples(0), 500))) > 1


@pytest.mark.parametrize(
    ("template", "complaint"),
    [
        ("turn (on|off the light", r"bracket \( in .* is not closed"),
        ("turn (on|off] it", r"bracket \( in .* is not closed"),
        ("turn on] it", "bracket ] in .* closes nothing"),
        ("turn [] on", "are empty"),
        ("turn on {lamp}", "unknown list {lamp}: .* light, count"),
        ("turn on <lamp>", "rules"),
        ("{count} to {count}", "{count:other}"),
        ("{count:a-b}", "slot's name"),
        ("volume {1..10}", "a name under `lists`"),
        ("volume {-5..5:n}", "a name under `lists`"),
        ("(a|b;c)", "cannot read"),
        ("?!", "nothing to say"),
        ("включи свет", "Latin"),
        ("a " * 501, "1000 characters"),
        ("(" * 21 + "a" + ")" * 21, "nest"),
        ("(" + ";".join("abcdefghijklmnopqrstuvwxyz") + ")", "use fewer"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_template_is_named_with_its_fault(template, complaint):
    with pytest.raises(GrammarError, match=complaint) as caught:
        Grammar(["hello", template], LISTS)
    assert (caught.value.template, caught.value.list_name) == (1, None)


@pytest.mark.parametrize(
    "values", [[], "abc", ["..."], [{"in": "a"}], ["a"] * 10_001, range(10**6 + 2), range(0)]
)
def test_a_bad_list_is_named(values):
    with pytest.raises(GrammarError, match="the list 'x'") as caught:
        Grammar(["say {x}"], {"x": values})
    assert caught.value.list_name == "x"


def test_sentences_that_sound_alike_are_found_within_and_between_templates():
    grammar = Grammar(
        ["write [a|the] note[s]", "right a note", "{colour} light", "wait {count}", "wait ten"],
        LISTS | {"colour": ["red", "bed", "green"]},
    )
    found = {(*sorted(t for _, t in p.sentences), p.is_same) for p in sounding_alike(grammar)}
    assert found >= {
        ("right a note", "write a note", True),
        ("bed light", "red light", False),
        ("wait 10", "wait ten", True),
    }
    assert not {("wait 15", "wait 50", False), ("write a note", "write a notes", False)} & found
    assert not sounding_alike(Grammar(["turn (on|off) [the] {light}"], LISTS))


@pytest.mark.parametrize(
    ("heard", "is_other"),
    [
        ("lock the door in fifty minutes", True),
        ("unlock the door in 15 minutes", True),
        ("don't lock the door in 15 minutes", True),
        ("lock the door in 15 hours", True),
        ("Lock the door in fifteen minutes.", False),
        ("uh lock the door in 15 minutes", False),
        ("loch the door inn fifteen minutes", False),
        ("look the door in 15 minutes", False),
    ],
)
def test_another_command_is_told_from_a_mishearing(heard, is_other):
    changes = differences("lock the door in 15 minutes", heard, "en")
    assert changes_meaning(changes, "en") == is_other


def test_another_spelling_of_a_name_is_no_difference_but_another_name_is():
    assert not differences("call Nyx", "call Nicks", "en")
    assert differences("call Nyx", "call Nick", "en") == [(["nyx"], ["nick"])]


@pytest.mark.parametrize("values", [["-18", "18"], ["18", "\u221218"], range(-30, 31)])
def test_a_number_keeps_its_sign(values):
    grammar = Grammar(["set it to {t}"], {"t": values})
    said = ("eighteen", "18", "minus eighteen", "minus 18", "-18")
    found = [grammar.parse(f"set it to {each}").slots["t"] for each in said]
    assert [value[:-2] != "" for value in found] == [False, False, True, True, True]
    assert Grammar(["{t}"], {"t": ["-18"]}).parse("eighteen") is None
    assert not differences("set it to -18", "set it to minus eighteen", "en")
    assert changes_meaning(differences("set it to 18", "set it to -18", "en"), "en")


@pytest.mark.parametrize(
    ("language", "said", "number"),
    [("fr", "septante-deux", 72), ("fr", "nonante", 90), ("pt", "dezasseis", 16)],
)
def test_another_regions_numbers_are_understood(language, said, number):
    assert MILLION[language].parse(said).slots == {"n": str(number)}


def test_text_that_would_be_misread_is_warned_of_or_refused():
    assert not HOME.warnings
    assert not Grammar(["öffne die Tür"], language="de").warnings
    (line,) = Grammar(["öffne die Tür"]).warnings
    assert "--language de" in line
    (line,) = Grammar(["turn on {x}"], {"x": ["(desk|table) light"]}).warnings
    assert "plain text" in line
    with pytest.raises(GrammarError, match="kana, kanji or romaji"):
        Grammar(["привет"], language="ja")


def test_is_may_be_contracted_or_not():
    grammar = Grammar(["what's the time", "where is my phone"])
    assert grammar.parse("what is the time").text == "what's the time"
    assert grammar.parse("where's my phone").text == "where is my phone"


def test_a_hyphen_beside_a_bracket_is_read_in_its_place():
    grammar = Grammar(["(lamp|light)-2 on", "set it to -{count}"], LISTS)
    said = ("lamp two on", "lamp minus two on", "set it to minus five", "set it to five")
    assert [bool(grammar.parse(text)) for text in said] == [True, False, True, False]
