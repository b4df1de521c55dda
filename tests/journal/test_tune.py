from functools import cache

import numpy as np
import pytest

from pww import Detector
from pww.model.thresholds import thresholds_of
from pww.text.phrase import Phrase
from pwwd.config import Flags
from tests.journal.support import PHRASE, fill, spoken

CONFIG = f"# Mine.\r\nphrases:\r\n  - phrase: {PHRASE}  # hall\r\n    sensitivity: 0.8  # loose\r\n"


@cache
def thresholds(verify):
    return thresholds_of(Phrase(PHRASE), verify)


def score(sensitivity, verify=True):
    """One that just passes at this sensitivity."""
    return thresholds(verify).at(sensitivity)


def heard(verdict, *sensitivities):
    return [(score(at), verdict) for at in sensitivities]


def tuned(home, sensitivity):
    """What `tune --apply` says, and the sensitivity that it leaves."""
    home.configure(CONFIG.replace("0.8", str(sensitivity)))
    return home.invoke("tune", "--apply"), Flags(home.config).load().phrases[0].sensitivity


TAKES = np.linspace(0.02, 0.48, 32).tolist()


def test_it_proposes_the_highest_cure_and_applies_it_only_on_request(home):
    home.configure(CONFIG)
    likely_true = heard("true", 0.1, 0.2, 0.6) + heard(None, *[0.3] * 7)
    fill(home.state, heard("false", 0.4, 0.7) + likely_true)
    others = {"model": "old", "mode": "engine", "phones": "S M AA T", "language": "de"}
    for name, value in (others | {"phrase": "hi"}).items():
        fill(home.state, heard("false", 0.35), **{name: value})

    assert (
        "0.8 -> 0.39 removes 2 of 2 false accepts, and loses 1 of 3 true detections"
        " and 0 of 7 unjudged. Left out: 4 verdicts from another model"
    ) in home.invoke("tune")
    assert home.config.read_bytes().decode() == CONFIG
    home.invoke("tune", "--apply")
    assert home.config.read_bytes().decode() == CONFIG.replace("0.8", "0.39")
    assert "keep sensitivity 0.39" in home.invoke("tune")


@pytest.mark.parametrize("mistakes", [1, 20])
def test_mistaken_verdicts_cannot_make_it_deaf(home, mistakes):
    fill(home.state, heard(None, *TAKES) + heard("false", *[0.03] * mistakes))
    said, sensitivity = tuned(home, 0.5)
    assert sensitivity == 0.5
    assert "would take 0.02, and lose 31 of 32 unjudged" in said


def test_it_removes_the_false_accepts_that_are_worth_it_and_repeating_it_loses_no_more(home):
    fill(home.state, heard(None, *TAKES) + heard("false", *np.linspace(0.05, 0.5, 200)))
    assert tuned(home, 0.5)[1] == tuned(home, 0.44)[1] == 0.44
    assert sum(take > 0.44 for take in TAKES) == 3


def test_it_goes_low_only_if_true_detections_show_that_it_will_still_hear(home):
    fill(home.state, heard("false", 0.2, 0.45), hours=0.5, soak=True)
    said, sensitivity = tuned(home, 0.5)
    assert sensitivity == 0.44
    assert "nearly deaf" in said
    fill(home.state, heard(None, *[0.1] * 10))
    assert tuned(home, 0.44)[1] == 0.19


def test_it_says_when_no_sensitivity_is_low_enough(home):
    fill(home.state, [(score(0) + 1, "false")])
    said, sensitivity = tuned(home, 0.5)
    assert "no sensitivity removes it" in said
    assert sensitivity == 0.5


@pytest.mark.parametrize(
    ("journal", "circumstances", "before", "after"),
    [
        # Back from nearly deaf, though that lets one false accept in again.
        ({None: TAKES, "false": [0.03]}, {}, 0.02, 0.48),
        # Room for a true detection that barely passed, but none for a false accept.
        ({"true": [0.48]}, {}, 0.5, 0.58),
        ({"true": [0.48], "false": [0.55]}, {}, 0.5, 0.54),
        # A loose soak vouches for a higher one, if it was long enough.
        ({"false": [0.8]}, {"soak": True, "sensitivity": 1, "hours": 2}, 0.5, 0.7),
        ({"false": [0.8]}, {"soak": True, "sensitivity": 1, "hours": 0.1}, 0.5, 0.5),
        # What fired unjudged at a loose sensitivity is no reason to go back there.
        ({None: [0.9] * 20}, {"sensitivity": 0.9}, 0.5, 0.5),
        ({"true": [0.9] * 20}, {"model": "old"}, 0.5, 0.5),
    ],
)
def test_it_raises_a_sensitivity_as_far_as_there_is_reason(
    home, journal, circumstances, before, after
):
    fill(home.state, [h for v, at in journal.items() for h in heard(v, *at)], **circumstances)
    assert tuned(home, before)[1] == after
    assert tuned(home, after)[1] == after


def test_a_flag_before_it_cannot_make_it_raise_the_sensitivity(home):
    home.configure(CONFIG.replace("0.8", "0.2"))
    fill(home.state, [(score(0.4), "false")])
    for flag in (("--phrase", PHRASE), ("--sensitivity", "1")):
        home.invoke(*flag, "tune", "--apply")
        assert "sensitivity: 0.2 " in home.config.read_text()


def test_it_can_go_by_one_client(home):
    home.configure(CONFIG)
    fill(home.state, [(score(0.3), "false")], client="hall")
    fill(home.state, [(score(0.6), "false")], client="kitchen")
    assert "-> 0.59" in home.invoke("tune", "--client", "kitchen")


def test_the_applied_sensitivity_really_keeps_that_speech_out(home, clips):
    loose = Phrase(PHRASE, ("S M AA R T M IH R ER",), sensitivity=1)
    strictest = thresholds_of(loose, False).at(0.31)
    # A clear phrase passes any sensitivity, so a muffled one stands in for a false accept.
    noise = np.random.default_rng(0).normal(0, spoken(clips).std(), len(spoken(clips)))
    takes = ((spoken(clips) + level * noise) / 32768 for level in np.geomspace(0.02, 4, 80))
    audio, heard = next(
        (take, heard)
        for take in takes
        for heard in Detector([loose], verify=False).process(take)
        if heard.score < strictest
    )
    fill(home.state, [(heard.score, "false")], phones=loose.phones[0], mode="engine", sensitivity=1)
    assert "removes 1 of 1" in home.invoke("tune", "--no-verify", "--apply")
    settings = Flags(home.config, verify=False).load()
    assert settings.phrases[0].phones == loose.phones
    assert settings.detector().process(audio) == []


def test_it_points_out_false_accepts_of_a_phrase_that_the_config_lacks(home):
    home.configure(CONFIG)
    fill(home.state, [(score(0.4), "false")], phrase="hey orbit")
    assert "'hey orbit' is not in the config" in home.invoke("tune", "--apply")
    assert home.config.read_bytes().decode() == CONFIG


def test_a_phrase_that_flags_gave_enters_the_config_with_its_language(home):
    phrase = Phrase("hola casa", language="es")
    false = [(thresholds_of(phrase, True).at(0.4), "false")]
    fill(home.state, false, phrase=phrase.text, language="es")
    home.invoke("tune", "--apply")
    assert Flags(home.config).load().to_phrases() == [Phrase("hola casa", None, 0.39, 1, "es")]
