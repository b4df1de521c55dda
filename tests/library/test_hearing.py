"""What the shipped models hear, and ignore, at default settings."""

import numpy as np
import pytest

import pww
from pww.audio import read_audio
from pww.audio.acoustics import add_noise, with_peak

SECOND = 16_000
BOTH_MODES = pytest.mark.parametrize("verify", [False, True])
VARIED = [
    "sakura",
    "hey orbit",
    "lights on",
    "open the garage",
    "jarvis",
    "okay kitchen",
    "abracadabra",
    "good morning house",
]


def heard(recordings, phrases, **options):
    """For each recording, the phrases that it fired."""
    detector = pww.Detector(phrases, **options)
    return [[d.phrase for d in detector.process(x) + detector.flush()] for x in recordings]


def count(recordings, phrase, **options):
    results = heard(recordings, [phrase], **options)
    assert max(map(len, results)) <= 1
    return sum(map(len, results))


@pytest.mark.parametrize("phrase", ["alexa", "computer", "smart mirror"])
@pytest.mark.parametrize(("verify", "least"), [(True, 36), (False, 30)])
def test_most_speakers_are_heard_once(takes, phrase, verify, least):
    assert count(takes(phrase, 40), phrase, verify=verify) >= least


@BOTH_MODES
def test_sakura_is_heard_from_a_japanese_speaker(clips, verify):
    assert count([read_audio(clips / "sakura" / "japanese.mp3")], "sakura", verify=verify) == 1


@BOTH_MODES
def test_ordinary_speech_fires_next_to_nothing(talk, verify):
    assert len(heard([talk], VARIED, verify=verify)[0]) <= 1


@pytest.mark.parametrize("peak_db", [-38, 6])
def test_quiet_and_clipped_speech_is_heard_about_as_well(takes, peak_db):
    usual = takes("smart mirror", 30)
    changed = [with_peak(x.astype(np.float32), 32767 * 10 ** (peak_db / 20)) for x in usual]
    assert (
        count(changed, "smart mirror", verify=False)
        >= count(usual, "smart mirror", verify=False) - 2
    )


@BOTH_MODES
def test_a_phrase_scores_less_in_the_middle_of_the_same_speakers_talk(takes, talk, verify):
    detector = pww.Detector("smart mirror", verify=verify, sensitivity=1)

    def scores(gain, pause):
        found = []
        for number, take in enumerate(takes("smart mirror", 12)):
            loud = np.flatnonzero(np.abs(take) > 800)
            words = talk[(3 + 5 * number) * SECOND :][: 2 * SECOND].astype(np.float32)
            words = words[: np.flatnonzero(np.abs(words) > np.abs(words).max() / 2)[-1] + 800]
            lead = np.pad(with_peak(words, 8000 * gain), (0, round(pause * SECOND)))
            audio = np.concatenate([lead, take[max(loud[0] - 1600, 0) :]])
            found += [d.score for d in detector.process(audio) + detector.flush()]
        assert len(found) >= 10
        return np.mean(found)

    mid_speech = scores(1, 0)
    assert scores(1, 0.6) > mid_speech + 5
    assert scores(0.1, 0) > mid_speech + 5  # A fainter voice is someone else's.


def test_the_gate_costs_nothing_in_loud_noise(takes):
    rng = np.random.default_rng(0)
    padded = [np.pad(x, (2 * SECOND, 0)).astype(np.float32) for x in takes("smart mirror", 30)]
    noisy = [
        with_peak(add_noise(x, rng.standard_normal(len(x), np.float32), 3), 8000) for x in padded
    ]
    gated, open_ = (
        count(noisy, "smart mirror", verify=False, sensitivity=1, energy_gate=on)
        for on in (True, False)
    )
    assert gated == open_ > 5


@BOTH_MODES
@pytest.mark.parametrize("part", [slice(0, 1), slice(1, 2)], ids=["first word", "second word"])
def test_part_of_a_phrase_does_not_fire_it(takes, verify, part):
    halves = []
    for samples in takes("smart mirror", 20):
        for found in pww.Detector([pww.Phrase("mirror", sensitivity=1)]).process(
            np.pad(samples, (0, SECOND))
        ):
            cut = round((found.time - found.duration) * SECOND)
            halves.append(np.pad(np.split(samples, [cut])[part][0], SECOND))
    assert len(halves) >= 12
    assert count(halves, "smart mirror", verify=verify) == 0


@BOTH_MODES
@pytest.mark.parametrize("longer", ["hey {}", "okay {}", "{} stop"])
def test_a_short_word_that_was_not_said_is_not_imagined(takes, verify, longer):
    names = ("alexa", "computer", "smart mirror")
    assert sum(count(takes(name, 10), longer.format(name), verify=verify) for name in names) <= 3


@BOTH_MODES
@pytest.mark.parametrize("rival", ["smart", "smart mirror stop", "smart meter", "mirror"])
def test_the_right_one_of_two_close_phrases_fires(takes, verify, rival):
    results = heard(takes("smart mirror", 12), [rival, "smart mirror"], verify=verify)
    assert max(map(len, results)) == 1
    assert results.count(["smart mirror"]) >= 10


@pytest.mark.parametrize("peak", [300, 30_000, 200_000])
def test_sounds_that_are_not_speech_fire_nothing(peak):
    time, rng = np.arange(20 * SECOND) / SECOND, np.random.default_rng(0)
    notes = np.repeat(110 * 2 ** (rng.integers(0, 36, (3, 80)) / 12), SECOND // 4, 1)
    sounds = [
        time * 0,
        sum(np.sin(2 * np.pi * 50 * n * time) / n for n in range(1, 20)),
        rng.standard_normal(len(time)),
        ((notes * time % 1 - 0.5) * np.exp(-5 * (time % 0.25))).sum(0),
    ]
    results = heard(
        [with_peak(x, peak) for x in sounds], [*VARIED, "shush", "sofa", "you"], verify=False
    )
    assert results == [[]] * 4


def test_what_came_before_does_not_matter(takes, talk):
    usual = takes("smart mirror", 16)
    spoken = [x[np.flatnonzero(np.abs(x) > 150)[0] :] for x in usual]
    after_talk = [
        np.r_[with_peak(talk[n * 90_000 :][: 3 * SECOND].astype(np.float32), 8000), x]
        for n, x in enumerate(spoken)
    ]
    after_silence = [np.pad(x, (30 * SECOND, 0)) for x in spoken]
    for recordings in (after_talk, after_silence):
        assert count(recordings, "smart mirror") >= count(usual, "smart mirror") - 1
