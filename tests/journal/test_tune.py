from dataclasses import replace

import numpy as np

from pww import Detector
from pww.model.thresholds import threshold
from pww.text.phrase import Phrase
from pwwd.config import Flags
from tests.journal.support import PHRASE, fill, spoken

CONFIG = f"# Mine.\r\nphrases:\r\n  - phrase: {PHRASE}  # hall\r\n    sensitivity: 0.8  # loose\r\n"


def score(sensitivity, verify=True):
    """One that just passes at this sensitivity."""
    return threshold(Phrase(PHRASE, sensitivity=sensitivity), verify)


def test_it_proposes_the_highest_cure_and_applies_it_only_on_request(home):
    home.configure(CONFIG)
    true = [(score(at), "true") for at in (0.1, 0.2, 0.6)]
    fill(home.state, [(score(0.4), "false"), (score(0.7), "false"), (score(0.5), None), *true])
    for other in ({"model": "old"}, {"mode": "engine"}, {"phones": "S M AA T"}, {"phrase": "hi"}):
        fill(home.state, [(score(0.05), "false")], **other)

    assert (
        "0.8 -> 0.39 removes 2 of 2 false accepts, and costs 1 of 3 true detections"
        " and 1 of 1 unjudged"
    ) in home.invoke("tune")
    assert home.config.read_bytes().decode() == CONFIG
    home.invoke("tune", "--apply")
    assert home.config.read_bytes().decode() == CONFIG.replace("0.8", "0.39")
    assert "keep sensitivity 0.39" in home.invoke("tune")


def test_it_changes_nothing_without_a_cure_or_without_verdicts(home):
    home.configure(CONFIG)
    fill(home.state, [(score(0.5, False), "false")], mode="engine")
    assert "another model, mode" in home.invoke("tune", "--apply")
    fill(home.state, [(0.0, "false"), (score(0.5), "false")])
    assert "0 removes 1 of 2" in home.invoke("tune", "--apply")
    assert home.config.read_bytes().decode() == CONFIG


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
    strictest = threshold(replace(loose, sensitivity=0), False)
    # A clear phrase passes any sensitivity, so a muffled one stands in for a false accept.
    noise = np.random.default_rng(0).normal(0, spoken(clips).std(), len(spoken(clips)))
    takes = ((spoken(clips) + level * noise) / 32768 for level in np.geomspace(0.02, 4, 40))
    audio, heard = next(
        (take, heard)
        for take in takes
        for heard in Detector([loose], verify=False).process(take)
        if heard.score < strictest
    )
    fill(home.state, [(heard.score, "false")], phones=loose.phones[0], mode="engine", sensitivity=1)
    assert "removes 1 of 1" in home.invoke("tune", "--no-verify", "--apply")
    tuned = Flags(home.config, verify=False).load()
    assert tuned.phrases[0].phones == loose.phones
    assert tuned.detector().process(audio) == []


def test_it_points_out_false_accepts_of_a_phrase_that_the_config_lacks(home):
    home.configure(CONFIG)
    fill(home.state, [(score(0.4), "false")], phrase="hey orbit")
    assert "'hey orbit' is not in the config" in home.invoke("tune", "--apply")
    assert home.config.read_bytes().decode() == CONFIG
