"""The pipeline alone: audio in, events out."""

import numpy as np
import pytest

from pww.audio import SAMPLE_RATE
from pwwd.config import PhraseSettings, RecordingSettings, Settings
from pwwd.pipeline.events import Audio, Ending, Recording, Wake
from pwwd.pipeline.health import ALL_ZEROS, CLIPPING
from pwwd.pipeline.pipeline import Pipeline
from pwwd.pipeline.quiet import seconds_to_hear
from tests.daemon.running import PHRASE

PHRASES = (PhraseSettings(PHRASE, command="true", record=True),)
SETTINGS = Settings(PHRASES, verify=False)


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.int16)


def of_kind(kind, events):
    return [event for event in events if isinstance(event, kind)]


def run(audio, block, settings=SETTINGS):
    pipeline = Pipeline(settings)
    blocks = (audio[at : at + block] for at in range(0, len(audio), block))
    return [event for part in blocks for event in pipeline.process(part)] + pipeline.finish()


def test_the_blocks_change_no_event(phrase_audio, request_audio):
    said = [phrase_audio, request_audio, silence(0.3), phrase_audio, silence(9), phrase_audio]
    audio = np.concatenate(said)
    fine = run(audio, 317)
    assert [wake.in_request for wake in of_kind(Wake, fine)] == [False, True, False]
    endings = [recording.ending for recording in of_kind(Recording, fine)]
    assert endings == [Ending.SILENCE, Ending.END_OF_AUDIO]
    for block in (9000, len(audio)):
        events = run(audio, block)
        assert b"".join(event.pcm for event in of_kind(Audio, events)) == audio.tobytes()
        assert of_kind(Wake, events) == of_kind(Wake, fine)
        assert of_kind(Recording, events) == of_kind(Recording, fine)


def test_long_blocks_of_its_slack_delay_no_detection(phrase_audio, request_audio):
    audio = np.concatenate([request_audio, silence(3), phrase_audio, silence(1)])

    def found_at(block_seconds):
        pipeline, blocks = Pipeline(SETTINGS), 0
        while pipeline.samples_heard < len(audio):
            size, blocks = round(block_seconds(pipeline) * SAMPLE_RATE), blocks + 1
            if of_kind(Wake, pipeline.process(audio[pipeline.samples_heard :][:size])):
                return pipeline.time, blocks
        raise AssertionError("not heard")

    prompt, many = found_at(lambda _: 0.02)
    paced, few = found_at(lambda pipeline: pipeline.slack)
    assert paced == prompt
    assert few < many / 8


def test_blocks_are_longest_while_the_room_is_quiet(request_audio):
    noise = np.random.default_rng(0).normal(0, 30, 3 * SAMPLE_RATE).astype(np.int16)
    pipeline = Pipeline(SETTINGS)
    longest = seconds_to_hear(pipeline.detector.phrases)
    for audio, quiet in (
        (noise, True),
        (request_audio, False),
        (noise[:4000], False),
        (noise, True),
    ):
        for block in np.array_split(audio, len(audio) // 4000):
            pipeline.process(block)
        bound = pipeline.detector.seconds_to_detection
        assert pipeline.slack == (longest if quiet else bound)
        assert longest > max(bound, 0.6)


def test_a_phrase_that_breaks_the_quiet_is_not_heard_late(phrase_audio):
    pipeline = Pipeline(SETTINGS)
    for _ in range(8):
        pipeline.process(silence(0.25))
    sound = phrase_audio[np.flatnonzero(np.abs(phrase_audio) > 300)[0] :]
    audio, block = np.concatenate([sound, silence(1)]), round(pipeline.slack * SAMPLE_RATE)
    assert not of_kind(Wake, pipeline.process(audio[:block]))
    assert of_kind(Wake, pipeline.process(audio[block:]))


def test_a_gap_joins_nothing_and_cuts_a_request_off(phrase_audio):
    pipeline, half = Pipeline(SETTINGS), len(phrase_audio) * 2 // 3
    events = pipeline.process(phrase_audio[:half]) + pipeline.interrupt()
    events += pipeline.process(np.concatenate([phrase_audio[half:], silence(1)]))
    assert not of_kind(Wake, events)
    began = pipeline.time
    events = pipeline.process(np.concatenate([phrase_audio, silence(0.5)])) + pipeline.interrupt()
    (recording,) = of_kind(Recording, events)
    assert recording.ending is Ending.GAP
    assert recording.wake.detection.time > began + 1


def test_a_long_request_is_whole_and_one_past_the_limit_says_so(phrase_audio, request_audio):
    audio = np.concatenate([phrase_audio, *[request_audio, silence(0.3)] * 25, silence(2)])
    (whole,) = of_kind(Recording, run(audio, 8000))
    assert (whole.ending, whole.pcm.count(request_audio.tobytes())) == (Ending.SILENCE, 25)
    limited = Settings(PHRASES, verify=False, recording=RecordingSettings(max_seconds=5))
    assert of_kind(Recording, run(audio, 8000, limited))[0].ending is Ending.LIMIT


@pytest.mark.parametrize("limit", [2**31, 2**32])
def test_time_stays_exact_as_the_sample_count_passes(phrase_audio, limit):
    audio = np.concatenate([phrase_audio, silence(1)])
    (alone,) = SETTINGS.detector().process(audio)
    pipeline = Pipeline(SETTINGS)
    pipeline.samples_heard = limit - 1000
    (wake,) = of_kind(Wake, pipeline.process(audio))
    expected = (limit - 1000) / SAMPLE_RATE + alone.time
    assert wake.detection.time == pytest.approx(expected, abs=0.001)


def test_a_muted_or_clipping_input_is_noticed(request_audio):
    pipeline = Pipeline(SETTINGS)
    dither = np.random.default_rng(0).integers(99, 102, 4 * SAMPLE_RATE).astype(np.int16)
    loud = (request_audio * 50.0).clip(-32768, 32767).astype(np.int16)
    for audio, dead, fault in (
        (silence(1), True, None),
        (request_audio, False, None),
        (silence(2), False, None),  # As a noise gate gives.
        (dither, True, ALL_ZEROS),
        (loud, False, CLIPPING),
        (request_audio, False, None),
    ):
        assert (pipeline.process(audio)[0].dead, pipeline.health.fault) == (dead, fault)
