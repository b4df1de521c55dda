import struct

import numpy as np
import pytest
import soundfile
import soxr

import pww
from pww.audio import read_audio, stream_audio
from pww.audio.channels import ChannelPicker

TIME = np.arange(12 * 16_000) / 16_000
TONE = 0.3 * np.sin(2 * np.pi * (200 + 40 * TIME) * TIME)


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels"),
    [
        ("a.wav", "PCM_16", 16_000, 1),
        ("a.WAV", "PCM_U8", 8_000, 1),
        ("a.wav", "PCM_24", 96_000, 6),
        ("a.wav", "FLOAT", 44_100, 2),
        ("a.flac", "PCM_24", 22_050, 2),
        ("a.ogg", "VORBIS", 32_000, 1),
        ("a.ogg", "OPUS", 48_000, 2),
        ("a.mp3", "MPEG_LAYER_III", 44_100, 2),
    ],
)
def test_every_format_gives_the_same_sound(tmp_path, name, subtype, rate, channels):
    sound = np.repeat(soxr.resample(TONE, 16_000, rate)[:, None], channels, 1)
    soundfile.write(tmp_path / name, sound, rate, subtype)
    read = read_audio((tmp_path / name).rename(tmp_path / "no extension")) / 32768
    assert len(read) == len(TONE)
    assert np.abs(read - TONE)[1600:-1600].max() < 0.08


@pytest.mark.parametrize("content", [None, b"", b"not audio" * 99, b"RIFF\xff\xff\xff\xffWAVEfmt "])
def test_a_broken_file_gets_one_line_and_no_other_output(tmp_path, capfd, content):
    if content is not None:
        (tmp_path / "a.mp3").write_bytes(content)
    with pytest.raises(pww.AudioError, match=r"^cannot read .*a\.mp3: [^\n]+$"):
        read_audio(tmp_path / "a.mp3")
    assert capfd.readouterr().err == ""


def saved(path, sound=TONE):
    soundfile.write(path, sound, 16_000)
    return path.read_bytes()


def with_data_length(wav, length):
    return wav[:40] + struct.pack("<I", length) + wav[44:]


@pytest.mark.parametrize("length", [0, 64_000])
def test_a_wav_header_that_hides_audio_is_refused(tmp_path, length):
    path = tmp_path / "a.wav"
    path.write_bytes(with_data_length(saved(path), length))
    with pytest.raises(pww.AudioError, match="past the length in its header"):
        read_audio(path)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_the_second_of_two_joined_files_is_not_silently_dropped(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(saved(path) + saved(path, -TONE))
    with pytest.raises(pww.AudioError, match="past the length in its header"):
        read_audio(path)


@pytest.mark.parametrize("length", [TONE.size * 2, 2**32 - 1])
def test_a_wav_file_that_is_cut_short_gives_what_it_has(tmp_path, length):
    path = tmp_path / "a.wav"
    wav, whole = saved(path), read_audio(path)
    path.write_bytes(with_data_length(wav, length)[: 44 + 2 * 5000 + 1])
    assert np.array_equal(read_audio(path), whole[:5000])


@pytest.mark.parametrize(
    ("name", "tag"), [("a.wav", b"id3 " + struct.pack("<I", 9000)), ("a.mp3", b"APETAGEX")]
)
def test_cover_art_after_the_audio_is_skipped(tmp_path, name, tag):
    path = tmp_path / name
    path.write_bytes(saved(path) + tag + np.random.default_rng(0).bytes(9000))
    assert len(read_audio(path)) == len(TONE)


@pytest.mark.parametrize("sample", [np.nan, -np.inf, 12_000])
def test_floats_that_are_far_from_full_scale_are_refused(tmp_path, sample):
    soundfile.write(tmp_path / "a.wav", [0.0, sample], 16_000, "FLOAT")
    with pytest.raises(pww.AudioError, match="not numbers from -1 to 1"):
        read_audio(tmp_path / "a.wav")


@pytest.mark.parametrize(
    ("rate", "channels", "limit"),
    [(3_999, 1, "from 4000 to 768000 Hz"), (768_001, 1, "768000 Hz"), (16_000, 65, "limit is 64")],
)
def test_a_file_past_a_limit_is_told_the_limit(tmp_path, rate, channels, limit):
    soundfile.write(tmp_path / "a.wav", np.zeros((10, channels)), rate)
    with pytest.raises(pww.AudioError, match=limit):
        read_audio(tmp_path / "a.wav")


def test_a_channel_can_be_chosen(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.c_[TONE, -TONE], 16_000)
    assert np.dot(next(stream_audio(tmp_path / "a.wav", 1))[:999], TONE[:999]) < 0
    with pytest.raises(pww.AudioError, match="channel"):
        next(stream_audio(tmp_path / "a.wav", 2))


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ((3000, 3000), 0),
        ((0, 3000), 1),
        ((20, 3000), 1),
        ((20, 25), 0),
        ((0, 0), 0),
        ((0, 15, 15, 9000), 1),
        ((15, 0, 0, 9000), 0),
    ],
)
def test_the_first_live_channel_is_picked(levels, expected):
    block = (np.random.default_rng(0).normal(0, levels, (4800, len(levels))) + 500).astype(np.int16)
    assert np.array_equal(ChannelPicker(len(levels), 48_000).pick(block), block[:, expected])


def test_playback_beside_a_quiet_microphone_is_not_picked():
    picker, rng = ChannelPicker(2, 48_000), np.random.default_rng(0)
    for playback in (0, 5000):
        picker.pick(rng.normal(0, (30, playback), (4800, 2)).astype(np.int16))
        assert picker.channel == 0
