import json
import time

import pytest

from pwwd.config import SentenceSettings, Settings
from pwwd.sinks.journal import Journal, JournalError
from tests.journal.support import PHRASE, fill, second, wake


def verdicts(home):
    return [entry.verdict for entry in home.entries()]


def test_wrong_marks_the_last_to_arrive_whatever_the_clock_said(home):
    with pytest.raises(JournalError, match="no live detection"):
        home.invoke("wrong")
    fill(home.state, [(-1, None)] * 2, client="hall")
    fill(home.state, [(-1, None)], at=time.time() - 3600)

    def verdicts_after(*args):
        home.invoke("wrong", *args)
        return [entry.verdict for entry in home.entries()]

    assert verdicts_after() == verdicts_after() == [None, None, "false"]
    assert verdicts_after("--client", "hall") == [None, "false", "false"]
    assert verdicts_after("--undo") == [None, "false", None]


def test_any_detection_can_be_listed_and_judged(home):
    fill(home.state, [(-1, None), (-2, "false"), (-3, None), (-4, None)])
    assert [line.split()[0] for line in home.invoke("history", "--last", "2").splitlines()] == [
        *("number", "3", "4")
    ]
    home.invoke("right")
    home.invoke("right", "2")
    with pytest.raises(JournalError, match="no detection 9"):
        home.invoke("wrong", "3", "9")
    home.invoke("wrong", "1")
    assert verdicts(home) == ["false", "true", None, "true"]
    left = json.loads(home.invoke("history", "--unjudged", "--json"))
    assert (left["number"], left["phrase"], left["score"]) == (3, PHRASE, -3)


@pytest.mark.parametrize(("command", "verdict"), [("wrong", "false"), ("right", "true")])
@pytest.mark.parametrize("written", [0, 1, 2])
def test_a_phrase_that_gives_a_verdict_does_not_judge_itself(home, command, verdict, written):
    """Its own detection may not be in the journal yet, and it may have been said twice."""
    fill(home.state, [(-1, None)])
    fill(home.state, [(-2, None), (-3, None)][:written], phrase="not you")
    home.invoke(command, PWWD_PHRASE="not you", PWWD_SCORE="-3.0")
    assert verdicts(home) == [verdict, *[None] * written]


def test_a_sentence_judges_its_phrase_s_last_use_and_no_earlier_spoken_verdict(home):
    with Journal(Settings(), folder=home.state) as journal:
        for event in (second(), wake(), wake(("/bin/pwwd", "--config", "c", "right"))):
            journal.handle(event)
        journal.handle(earlier := wake())
        journal.sentence_matched(earlier.detection, SentenceSettings("no", "pwwd wrong"))
        journal.handle(wake(score=-1.25))
    home.invoke("wrong", PWWD_PHRASE=PHRASE, PWWD_SCORE="-1.25", PWWD_SENTENCE="not you")
    assert verdicts(home) == ["false", None, None, None]
