import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

import pww
from pww.model.thresholds import threshold, thresholds_of

PHRASE = "smart mirror"
BOTH_MODES = pytest.mark.parametrize("verify", [False, True])


@pytest.fixture(scope="module")
def speech(takes):
    return np.concatenate(takes(PHRASE, 4))


def detect(samples, phrases=(PHRASE,), **options):
    detector = pww.Detector(phrases, **{"verify": False} | options)
    found = detector.process(samples) + detector.flush()
    assert found
    return found


@BOTH_MODES
@settings(max_examples=6, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(0, 700) | st.integers(0, 40_000), min_size=1, max_size=8),
    st.sampled_from([16_000, 44_100]),
)
def test_any_chunking_gives_the_same_detections(speech, verify, sizes, rate):
    samples = soxr.resample(speech / 32768, 16_000, rate)
    detector = pww.Detector([PHRASE], verify=verify, sample_rate=rate)
    cuts = np.cumsum(np.resize([*sizes, 333], 3000))
    found = [
        d for chunk in np.split(samples, cuts[cuts < len(samples)]) for d in detector.process(chunk)
    ]
    assert found + detector.flush() == detect(samples, verify=verify, sample_rate=rate)


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x.tobytes(),
        lambda x: x / 32768,
        lambda x: x[:, None],
        lambda x: memoryview((x / 32768).astype(np.float32)),
        lambda x: x.astype(">i2"),
        lambda x: np.repeat(x, 2)[::2],
    ],
)
def test_every_form_of_samples_gives_the_same(speech, form):
    assert detect(form(speech)) == detect(speech)


def test_bytes_may_be_split_inside_a_sample(speech):
    detector, data = pww.Detector([PHRASE], verify=False), speech.tobytes()
    found = [d for at in range(0, len(data), 1001) for d in detector.process(data[at : at + 1001])]
    assert found + detector.flush() == detect(speech)


@pytest.mark.parametrize(
    "wrong",
    [
        np.array([0, np.nan]),
        np.array([np.inf]),
        np.array([0.0, 9000.0]),
        np.zeros((9, 2), np.int16),
        np.zeros(9, np.int32),
        "text",
        None,
        [[1], []],
        0.5,
    ],
)
def test_wrong_samples_are_refused_and_leave_no_trace(speech, wrong):
    detector = pww.Detector([PHRASE], verify=False)
    found = detector.process(speech[:20_001])
    with pytest.raises(pww.AudioError):
        detector.process(wrong)
    assert found + detector.process(speech[20_001:]) + detector.flush() == detect(speech)


@pytest.mark.parametrize(
    ("phrases", "options"),
    [
        ([""], {}),
        (["a"], {}),
        ([7], {}),
        (["x" * 999], {}),
        ([f"lamp {n}" for n in range(501)], {}),
        (["lamp"], {"sensitivity": 2}),
        (["lamp"], {"sensitivity": float("nan")}),
        (["lamp"], {"sample_rate": 0}),
    ],
)
def test_wrong_settings_are_refused(phrases, options):
    with pytest.raises(pww.PwwError):
        pww.Detector(phrases, verify=False, **options)


def test_phrases_can_change_in_mid_utterance(speech):
    expected = detect(speech)
    middle = round((expected[0].time - expected[0].duration / 2) * 16_000)
    detector = pww.Detector(["hey orbit", PHRASE], verify=False)
    detector.process(speech[:middle])
    detector.remove("hey orbit")
    detector.add("purple zebra")
    with pytest.raises(pww.PhraseError):
        detector.add("日本")
    assert detector.process(speech[middle:]) + detector.flush() == expected
    detector.remove(PHRASE)
    assert detector.process(speech) == []


def test_detectors_on_separate_threads_do_not_disturb_each_other(speech):
    streams = [np.roll(speech, 1000 * number) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda samples: detect(samples, verify=True), streams))
    assert together == [detect(samples, verify=True) for samples in streams]


@BOTH_MODES
def test_a_phrase_that_fills_its_stream_is_heard(speech, verify):
    best = max(detect(speech, verify=verify), key=lambda found: found.score)
    tight = speech[round((best.time - best.duration) * 16_000) : round(best.time * 16_000)]
    (found,) = detect(tight, verify=verify)
    assert len(tight) / 16_000 - 0.15 <= found.time <= len(tight) / 16_000


@BOTH_MODES
def test_filtering_a_loose_run_gives_a_strict_one(takes, verify):
    samples = np.concatenate(takes(PHRASE, 12))
    rising_noise = np.random.default_rng(0).normal(0, np.linspace(0, 1200, len(samples)))
    samples += rising_noise.astype(np.int16)
    loose = detect(samples, verify=verify, sensitivity=1)
    middling = sorted(found.score for found in loose)[len(loose) // 2] - 0.001
    sensitivity = max(0, thresholds_of(pww.Phrase(PHRASE), verify).sensitivity_at(middling))
    least = threshold(pww.Phrase(PHRASE, sensitivity=sensitivity), verify)
    strict = detect(samples, verify=verify, sensitivity=sensitivity)
    assert strict == [found for found in loose if found.score >= least] != loose


@pytest.mark.parametrize("limit", [2**31, 2**32])
@pytest.mark.parametrize("unit", [1, 320], ids=["samples", "frames"])
@BOTH_MODES
def test_counters_pass_their_powers_of_two(speech, limit, unit, verify):
    samples = np.pad(speech, (16_000, 0))
    frames = limit * unit // 320 - 80
    detector = pww.Detector([PHRASE], verify=verify)
    detector._stream.engine.frame, detector._stream.engine.network.position = frames, 2**32 - 80
    detector._audio._first = detector._audio.end = detector._heard = frames * 320
    found, expected = detector.process(samples) + detector.flush(), detect(samples, verify=verify)
    assert [(round(d.time * 50) - frames, d.score) for d in found] == [
        (round(d.time * 50), d.score) for d in expected
    ]


def test_a_detector_is_deciding_just_before_each_detection_and_seldom_in_talk(speech, talk):
    detector, deciding, fired = pww.Detector([PHRASE]), [], []
    for frame, samples in enumerate(np.r_[speech, talk][: 3000 * 320].reshape(-1, 320)):
        fired += [frame] * len(detector.process(samples))
        deciding.append(detector.is_deciding)
    assert fired
    assert all(all(deciding[frame - 3 : frame]) for frame in fired)
    assert np.mean(deciding[-2000:]) < 0.05


def test_a_monitor_sees_level_phones_and_scores(speech):
    detector = pww.Detector([PHRASE], verify=False)
    first, *_ = detect(speech)
    detector.process(speech[: round((first.time + 0.4) * 16_000)])
    seen = detector.observe()
    assert -30 < seen.level_db < -12
    assert {"S", "M"} <= set(seen.phones)
    assert seen.scores[PHRASE][0] == first.score
    assert detector.observe().phones == ()


def test_listening_never_imports_torch(clips):
    program = """
import sys, pww, pww.audio
detector = pww.Detector(["computer"])
assert detector.process(pww.audio.read_audio(sys.argv[1])) + detector.flush()
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, clips / "computer" / "00.opus"], check=True)
