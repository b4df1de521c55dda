"""Hearing the person over the speakers, and never the speakers."""

import json

import numpy as np
import pytest
import soxr

from pww.audio import SAMPLE_RATE, read_audio
from pww.audio.acoustics import reverberate, simulated_room
from pwwd.config import PhraseSettings, Settings
from pwwd.pipeline.events import Audio, Wake
from pwwd.pipeline.pipeline import Pipeline
from tests.daemon.running import PHRASE, lines, pwwd, write_config
from tests.sound_server import wait_for

SETTINGS = Settings((PhraseSettings(PHRASE),), verify=False)
BLOCK = 4000
ECHO_LEVEL = 2000


@pytest.fixture(scope="module")
def talk(request_audio):
    """20 s of speech that never repeats, since a repeat would be an echo too."""
    speeds = np.random.default_rng(0).uniform(0.7, 1.3, 16)
    parts = [soxr.resample(request_audio, speed * SAMPLE_RATE, SAMPLE_RATE) for speed in speeds]
    return np.concatenate(parts)[: 20 * SAMPLE_RATE]


def at(seconds):
    return round(seconds * SAMPLE_RATE)


def echo_of(played, delay=0.08, ppm=0, room=0):
    """Through speakers that distort, a room, and a microphone with a clock of its own."""
    sound = np.tanh(np.pad(played, (at(delay), 0)) / np.float32(32768))
    sound = reverberate(sound, simulated_room(0.3, 3, np.random.default_rng(room)))
    sound = soxr.resample(sound, SAMPLE_RATE, SAMPLE_RATE * (1 + ppm / 1e6))[: len(played)]
    return sound * (ECHO_LEVEL / sound.std())


def listen(heard, played, asleep=range(0)):
    """The cleaned audio, and the times of the detections. The output sleeps in those blocks."""
    heard = (heard + np.random.default_rng(0).normal(0, 3, len(heard))).astype(np.int16)
    stereo = played if played.ndim == 2 else np.c_[played, played]
    pipeline, events = Pipeline(SETTINGS), []
    for number, start in enumerate(range(0, len(heard), BLOCK)):
        reference = stereo[start : start + BLOCK * (number not in asleep)]
        events += pipeline.process(heard[start : start + BLOCK], reference=reference)
    events += pipeline.finish()
    cleaned = np.frombuffer(b"".join(e.pcm for e in events if isinstance(e, Audio)), np.int16)
    assert len(cleaned) == len(heard)
    return heard, cleaned, [event.detection.time for event in events if isinstance(event, Wake)]


def removed_db(heard, cleaned, since):
    return 20 * np.log10(heard[at(since) :].std() / cleaned[at(since) :].std())


def test_a_person_is_heard_under_speakers_20_db_louder(talk, phrase_audio):
    heard = echo_of(talk)
    heard[at(15) :][: len(phrase_audio)] += phrase_audio * (ECHO_LEVEL / 10 / phrase_audio.std())
    assert listen(heard, 0 * talk)[2] == []
    assert listen(heard, talk)[2] == [pytest.approx(15 + len(phrase_audio) / SAMPLE_RATE, abs=0.3)]


def test_blocks_are_longer_under_an_echo_and_a_detection_is_hardly_later(talk, phrase_audio):
    heard = echo_of(talk)
    heard[at(15) :][: len(phrase_audio)] += phrase_audio * (ECHO_LEVEL / 3 / phrase_audio.std())

    def found_at(gather):
        pipeline, start, blocks = Pipeline(SETTINGS), 0, 0
        while start < len(heard):
            block = slice(start, start + at(gather(pipeline)))
            start, blocks = block.stop, blocks + 1
            stereo = np.c_[talk[block], talk[block]]
            events = pipeline.process(heard[block].astype(np.int16), reference=stereo)
            if any(isinstance(event, Wake) for event in events):
                return start / SAMPLE_RATE, blocks

    prompt, _ = found_at(lambda _: 0.04)
    paced, blocks = found_at(lambda pipeline: max(pipeline.slack, 0.02))
    assert paced <= prompt + 0.25
    assert blocks < 4.5 * paced


@pytest.mark.parametrize("change", ["drift", "delay", "volume", "speakers", "sleep"])
def test_it_follows_a_change(talk, change):
    played, asleep = talk.copy(), range(40, 48) if change == "sleep" else range(0)
    played[max(asleep.start - 1, 0) * BLOCK : asleep.stop * BLOCK] = 0
    heard = echo_of(played, ppm=100 * (change == "drift"))
    later = {
        "delay": echo_of(talk, delay=0.45),
        "volume": heard / 3,
        "speakers": echo_of(talk, delay=0.25, room=1),
    }
    heard[at(11) :] = later.get(change, heard)[at(11) :]
    assert removed_db(*listen(heard, played, asleep)[:2], since=17) > 20


def test_each_of_two_speakers_is_removed(talk):
    left, right = talk, talk[::-1]
    heard, cleaned, _ = listen(echo_of(left) + echo_of(right, room=1), np.c_[left, right])
    assert removed_db(heard, cleaned, since=15) > 15


@pytest.mark.parametrize("delay", [0.02, 0.5])
def test_the_speakers_phrase_never_fires_even_as_the_first_sound(speech, delay):
    played = np.pad(read_audio(speech), (0, SAMPLE_RATE))
    heard = np.pad(played, (at(delay), 0))[: len(played)]
    assert len(listen(heard, 0 * played)[2]) == 1
    assert listen(heard, played)[2] == []


def test_a_phrase_whose_reference_was_lost_does_not_fire(talk, speech):
    played = np.concatenate([talk[: at(2)], read_audio(speech), talk[: at(1)]])
    assert len(listen(played, 0 * played)[2]) == 1
    assert listen(played, played, asleep=range(6, 100))[2] == []


def test_with_headphones_the_audio_is_untouched(talk, phrase_audio):
    heard, cleaned, times = listen(np.pad(phrase_audio, (at(5), at(1))), talk)
    assert np.array_equal(heard, cleaned)
    assert len(times) == 1


def test_plugging_headphones_in_adds_none_of_their_sound(talk):
    heard = echo_of(talk)
    heard[at(11) :] = 0
    assert removed_db(*listen(heard, talk)[:2], since=11.05) > -1


def test_live_only_the_person_runs_the_command(room, start, speech):
    said = read_audio(speech)
    room.add_speakers()
    room.pactl("load-module", "module-suspend-on-idle", "timeout=1")
    write_config(room.env, f"verify: no\nphrases: [{{phrase: {PHRASE}, command: echo >> ~/ran}}]")
    daemon = start(room.env, "--json").logs("listening for")
    wait_for(lambda: "SUSPENDED" in room.pactl("list", "short", "sinks"), "the speakers to sleep")
    room.play_together(np.pad(said, (at(0.2), 0)), said)

    room.add_speakers("bluetooth")
    room.play_together(np.pad(said, (at(0.3), 0)), said, "bluetooth")
    assert daemon.detections == []
    room.play(speech)
    wait_for(lambda: lines(room.home / "ran"))
    assert "bluetooth.monitor" in json.loads(pwwd(room.env, "status", "--json").stdout)["echo"]

    write_config(room.env, f"verify: no\necho_cancellation: no\nphrases: [{PHRASE}]")
    assert pwwd(room.env, "reload").returncode == 0
    wait_for(lambda: "Echo reference" not in room.pactl("list", "source-outputs"))
