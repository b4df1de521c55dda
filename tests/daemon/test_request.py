"""`record: true` and the chime."""

import numpy as np
import pytest
import soundfile
import soxr

from pww import Detection
from pww.audio import SAMPLE_RATE
from pwwd.config import PhraseSettings, RecordingSettings
from pwwd.pipeline.events import Wake
from pwwd.pipeline.request import LEAD_SECONDS, RequestRecorder
from pwwd.platform.sound.chime import CHIME_RATE, NOTES_HZ, chime
from tests.daemon.running import PHRASE, lines, pwwd, write_config
from tests.sound_server import wait_for

CHIME = soxr.resample(np.frombuffer(chime(), np.int16), CHIME_RATE, SAMPLE_RATE)


def silence(seconds):
    return np.zeros(round(seconds * SAMPLE_RATE), np.int16)


def recorded_seconds(phrase_audio, *after, noise=10, **limits):
    audio = np.concatenate([silence(3), phrase_audio, *after, silence(20)]).astype(float)
    audio += np.random.default_rng(0).normal(0, noise, len(audio))
    data = audio.clip(-32768, 32767).astype(np.int16).tobytes()
    end = 2 * (3 * SAMPLE_RATE + len(phrase_audio))
    wake = Wake(Detection(PHRASE, end / 2 / SAMPLE_RATE, 0, 0.9, 0, 0), PhraseSettings(PHRASE))
    recorder = RequestRecorder(wake, data[:end], RecordingSettings(**limits))
    heard = (recorder.hear(data[start : start + 700]) for start in range(end, len(data), 700))
    recording = next(filter(None, heard))
    assert recording.pcm in data
    return (data.index(recording.pcm) + len(recording.pcm) - end) / 2 / SAMPLE_RATE


@pytest.mark.parametrize("noise", [0, 10, 300])
def test_it_records_through_a_pause_until_the_speaker_stops(phrase_audio, request_audio, noise):
    said = silence(2), request_audio, silence(0.6), request_audio
    assert recorded_seconds(phrase_audio, *said, noise=noise) == pytest.approx(5.6 + 1, abs=0.2)


def test_a_short_syllable_keeps_it_going_but_typing_does_not(phrase_audio):
    def hum(seconds):
        return phrase_audio.std() * np.sin(np.arange(seconds * SAMPLE_RATE) / 10)

    blip = hum(0.02), silence(0.14)
    resumed = hum(1), silence(0.92), *blip, hum(1)
    assert recorded_seconds(phrase_audio, *resumed) == pytest.approx(3.08 + 1, abs=0.1)
    assert recorded_seconds(phrase_audio, hum(1), *blip * 60) == pytest.approx(2.5, abs=0.1)


def test_a_request_that_runs_on_is_whole_though_the_phrase_s_end_is_placed_late(
    phrase_audio, request_audio
):
    wake = Wake(Detection(PHRASE, 0, 0, 0.9, 0, 0), PhraseSettings(PHRASE))

    def recorded(*said, end):
        data = np.concatenate([*said, silence(3)]).tobytes()
        return RequestRecorder(wake, data[: 2 * end], RecordingSettings()).hear(data[2 * end :]).pcm

    late = len(phrase_audio) + round(0.3 * SAMPLE_RATE)
    assert request_audio.tobytes() in recorded(phrase_audio, request_audio, end=late)
    paused = recorded(phrase_audio, silence(1), request_audio, end=len(phrase_audio))
    assert paused.index(request_audio.tobytes()) / 2 == (LEAD_SECONDS + 1) * SAMPLE_RATE


def test_it_stops_at_the_limit(phrase_audio, request_audio):
    assert recorded_seconds(phrase_audio, *[request_audio] * 9, max_seconds=6) == pytest.approx(6)


@pytest.mark.parametrize("gain", [0.1, 1, 8])
def test_the_chime_neither_starts_nor_ends_it(phrase_audio, request_audio, gain):
    chimed = silence(0.4), CHIME * float(gain)
    assert recorded_seconds(phrase_audio, *chimed) == pytest.approx(4)
    late = recorded_seconds(phrase_audio, *chimed, silence(2.4), request_audio)
    assert late == pytest.approx(4.5 + 1, abs=0.2)


def test_a_chime_that_drowns_the_speaker_is_not_taken_for_a_pause(phrase_audio, request_audio):
    voice = np.tile(request_audio, 2) / 10
    alone = recorded_seconds(phrase_audio // 10, voice, noise=1, silence_seconds=0.2)
    voice[SAMPLE_RATE // 2 :][: len(CHIME)] += 4.0 * CHIME
    assert recorded_seconds(phrase_audio // 10, voice, noise=1, silence_seconds=0.2) == alone


def test_no_sample_after_the_phrase_is_lost(env, phrase_audio, request_audio, tmp_path):
    said = np.concatenate([phrase_audio, request_audio, silence(3)])
    soundfile.write(tmp_path / "said.wav", said, SAMPLE_RATE)
    write_config(env, f"verify: no\nphrases: [{{phrase: {PHRASE}, record: true}}]")
    pwwd(env, "--input", tmp_path / "said.wav", "--run", 'cp "$PWWD_RECORDING" ~/copy.wav')
    recorded, rate = soundfile.read(tmp_path / "copy.wav", dtype="int16")
    assert rate == SAMPLE_RATE
    assert 0 < recorded.tobytes().find(request_audio.tobytes()) / 2 < 0.65 * SAMPLE_RATE
    assert not list(tmp_path.rglob("request-*"))


def test_live_it_chimes_and_records_privately(room, start, speech):
    command = 'echo "$PWWD_RECORDING" > ~/path; while [ -e ~/path ]; do sleep 0.1; done'
    phrase = f"- phrase: {PHRASE}\n  record: yes\n  chime: yes\n  command: {command}"
    write_config(room.env, f"verify: no\nphrases:\n{phrase}")
    start(room.env).logs("listening for")
    room.play(speech)
    path = room.home / wait_for(lambda: lines(room.home / "path"))[0]
    assert path.stat().st_mode & 0o077 == 0
    recorded = soundfile.read(path)[0]
    assert len(recorded) / SAMPLE_RATE == pytest.approx(LEAD_SECONDS + 4, abs=0.3)
    pause = recorded[SAMPLE_RATE // 2 :]
    loudest_hz = np.abs(np.fft.rfft(pause)).argmax() * SAMPLE_RATE / len(pause)
    assert min(abs(loudest_hz - note) for note in NOTES_HZ) < 20
