"""Phrases that are close, and the judge."""

from dataclasses import replace

import pytest

from pww.engine import ONE
from pww.engine.stream import Search, Stream, to_native_logits
from pww.model.native import native_model
from pww.model.scoring import Scoring
from pww.model.weights import load_model
from tests.engine.logits import logits, say

ON, OFF = "L AY T S . AA N", "L AY T S . AA F"
SHORT, LONG, MIDDLE = "HH EY . AO R B AH T", "HH EY . AO R B AH T . S T AA P", "AO R B AH T"


def search(phones, threshold=-45, refractory=1):
    return Search((tuple(phones.split()),), -60, threshold, refractory)


def said(phones):
    return say(phones.replace(".", ""), 6)


def fired(searches, script, judge=None):
    """Each detection's phrase, and the frames from its end to its report."""
    stream, found = (
        Stream(native_model(load_model(), load_model().scoring), searches, judge=judge),
        [],
    )
    for frame, row in enumerate(to_native_logits(logits(f"-:10 {script} -:80")), 1):
        found += [(hit.phrase, frame - hit.end) for hit in stream.search(row[None])]
    return found


def blurred(phones, rival):
    return f"{said(phones[:-1])} {phones[-1]}/{rival}:8"


@pytest.mark.parametrize("order", [(ON, OFF), (OFF, ON)])
@pytest.mark.parametrize(("phones", "rival"), [(ON, "F"), (OFF, "N")])
def test_one_of_two_close_phrases_fires(order, phones, rival):
    found = fired([search(each) for each in order], blurred(phones, rival))
    assert [order[index] for index, _ in found] == [phones]


@pytest.mark.parametrize("pause", [0, 20])
@pytest.mark.parametrize("part", [SHORT, MIDDLE])
def test_a_longer_phrase_beats_its_part(part, pause):
    script = f"{said(SHORT)} {f'-:{pause}' if pause else ''} {said('S T AA P')}"
    assert [index for index, _ in fired([search(part), search(LONG)], script)] == [1]


def test_the_beginning_alone_fires_after_a_short_wait():
    ((index, wait),) = fired([search(SHORT), search(LONG)], said(SHORT))
    assert index == 0
    assert wait < 45


def test_the_beginning_fires_soon_when_other_words_follow():
    ((index, wait),) = fired([search(SHORT), search(LONG)], f"{said(SHORT)} {said('M UW V')}")
    assert index == 0
    assert wait < 10


def test_an_unrelated_phrase_adds_no_wait():
    assert fired([search(ON), search(LONG)], said(ON)) == fired([search(ON)], said(ON))


def test_a_phrase_in_its_refractory_time_does_not_hand_the_utterance_to_a_rival():
    searches = [search(ON, refractory=30), search(OFF)]
    assert [i for i, _ in fired(searches, f"{blurred(ON, 'F')} -:60 {blurred(ON, 'F')}")] == [0]


def test_a_phrase_that_misses_its_strict_threshold_does_not_either():
    assert fired([search(OFF)], blurred(ON, "F"))
    assert not fired([search(ON, threshold=0), search(OFF)], blurred(ON, "F"))


def test_two_spellings_of_one_sound_fire_once():
    assert len(fired([search(ON), search(ON)], said(ON))) == 1


def test_different_phrases_can_follow_each_other_at_once():
    assert [i for i, _ in fired([search(ON), search(SHORT)], f"{said(ON)} {said(SHORT)}")] == [0, 1]


@pytest.mark.parametrize("rejection", [None, -100 * 256])
def test_a_rejected_candidate_hides_nothing(rejection):
    judged = []

    def judge(hit):
        judged.append(hit)
        return hit.score if hit.start > 30 else rejection

    assert len(fired([search(ON)], f"{said(ON)} {said(ON)}", judge)) == 1
    assert judged[0].start == 10


@pytest.mark.parametrize("frames", [4, 5, 9])
@pytest.mark.parametrize("pause", ["", "-:12"])
def test_no_detection_comes_sooner_than_the_engine_said(frames, pause):
    """Also where it must wait for a longer phrase, and for brisk speech."""
    model = native_model(load_model(), Scoring())
    stream = Stream(model, [search(SHORT), search(LONG), search(ON)])
    short, stop = say("HH EY AO R B AH T", frames), say("S T AA P", frames)
    script = f"{short} {pause} {stop} -:70 {short} -:70 {say('L AY T S AA N', frames)} -:70"
    earliest, found, bounds = 0, [], []
    for frame, row in enumerate(to_native_logits(logits(script))):
        bounds.append(stream.frames_to_detection)
        earliest = max(earliest, frame + bounds[-1])
        for hit in stream.search(row[None]):
            assert frame + 1 >= earliest
            found.append(hit.phrase)
    assert found == [1, 0, 2]
    assert min(bounds) == 1
    assert bounds[-1] >= 15


def test_a_weak_candidate_is_passed_over_only_while_false_ones_come_often():
    def proposed(script):
        before = len(scores)
        stream.search(to_native_logits(logits(f"-:10 {script} -:60")))
        return len(scores) - before

    def dismiss(hit):
        scores.append(hit.score / ONE)
        stream.dismiss()

    scores, weak, model = [], f"{said('L AY T S AA')} F/N:8", native_model(load_model())
    stream = Stream(model, [search(ON)], judge=dismiss)
    assert proposed(weak) == 1
    stream = Stream(model, [replace(search(ON), propose=scores[0] - 1)], judge=dismiss)
    assert [proposed(weak) for _ in range(7)] == [1, 1, 1, 1, 1, 0, 0]
    assert proposed(said(ON)) == 1
    assert proposed(f"-:2400 {weak}") == 1
