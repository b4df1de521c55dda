import io
import os
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress

import av
import numpy as np
import pytest
import soundfile
import soxr

import pww
from pww.audio import ChannelPicker, read_audio, stream_audio, stream_pipe

TIME = np.arange(6 * 16_000) / 16_000
TONE = 0.3 * np.sin(2 * np.pi * (200 + 40 * TIME) * TIME)


def piped(data, **options):
    """Through a real pipe, in pieces that split headers and samples."""
    reading, writing = os.pipe()

    def write():
        with suppress(BrokenPipeError), os.fdopen(writing, "wb", 0) as pipe:
            for at in range(0, len(data), 1001):
                pipe.write(data[at : at + 1001])

    threading.Thread(target=write).start()
    with os.fdopen(reading, "rb") as pipe:
        return np.concatenate([np.zeros(0, np.int16), *stream_pipe(pipe, **options)])


@pytest.fixture(params=["file", "pipe"])
def read(request, tmp_path):
    def from_file(data):
        (tmp_path / "no extension").write_bytes(data)
        return read_audio(tmp_path / "no extension")

    return from_file if request.param == "file" else piped


class Unseekable:
    def __init__(self, file):
        self.write = file.write


def encoded(container, codec, rate=16_000, layout="mono", sound=TONE, to_pipe=False, **options):
    file = io.BytesIO()
    with av.open(Unseekable(file) if to_pipe else file, "w", container) as output:
        stream = output.add_stream(codec, rate, options, layout=layout)
        samples = np.tile(soxr.resample(sound, 16_000, rate), (stream.cctx.channels, 1))
        for at in range(0, samples.shape[1], 4000):
            frame = av.AudioFrame.from_ndarray(
                samples[:, at:][:, :4000].astype("f4"), "fltp", layout
            )
            frame.sample_rate, frame.pts = rate, at
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


def assert_holds(samples, *sounds):
    """Each sound whole and in turn, give or take an encoder's delay and padding."""
    heard, at = samples / 32768, 0
    for sound in sounds:
        part = sound[1600:-1600]
        at += 1600 + np.correlate(heard[at + 1600 :][:12_000], part[:8000]).argmax()
        assert np.std(heard[at:][: len(part)] - part) < 0.02
        at += len(part) + 1500
    assert 0 <= len(samples) - sum(map(len, sounds)) < 2100 * len(sounds)


@pytest.mark.parametrize(
    ("container", "subtype", "rate", "channels"),
    [
        ("WAV", "PCM_16", 16_000, 1),
        ("WAV", "PCM_16", 48_000, 2),
        ("WAV", "PCM_U8", 8_000, 1),
        ("WAVEX", "PCM_24", 96_000, 6),
        ("WAV", "FLOAT", 44_100, 2),
        ("WAV", "DOUBLE", 16_000, 64),
        ("RF64", "PCM_32", 16_000, 1),
        ("AIFF", "PCM_16", 44_100, 2),
        ("FLAC", "PCM_24", 22_050, 2),
        ("OGG", "VORBIS", 16_000, 10),
        ("OGG", "OPUS", 48_000, 2),
    ],
)
def test_every_kind_of_sample_gives_the_same_sound(read, container, subtype, rate, channels):
    sound, file = soxr.resample(TONE[:16_000], 16_000, rate), io.BytesIO()
    soundfile.write(file, np.tile(sound[:, None], channels), rate, subtype, format=container)
    heard = read(file.getvalue()) / 32768
    assert len(heard) == 16_000
    assert np.abs(heard - TONE[:16_000])[1600:-1600].max() < 0.08


COMPRESSED = {
    "M4A, whose index comes last": lambda: encoded("ipod", "aac", 44_100),
    "WebM": lambda: encoded("webm", "libopus", 48_000, to_pipe=True),
    "AAC": lambda: encoded("adts", "aac", 44_100),
    "MP3": lambda: encoded("mp3", "libmp3lame", 48_000, "stereo"),
    "VBR MP3 from a pipe": lambda: encoded("mp3", "libmp3lame", to_pipe=True, abr="1"),
    "MP3 with no tag": lambda: encoded("mp3", "libmp3lame", 22_050, to_pipe=True)[45:],
    "FLAC from a pipe": lambda: encoded("flac", "flac", to_pipe=True),
}


@pytest.mark.parametrize("make", COMPRESSED.values(), ids=COMPRESSED)
def test_compressed_audio_is_read_whole(read, make):
    assert_holds(read(make()), TONE)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp3", "libmp3lame"), ("flac", "flac"), ("wav", "pcm_s24le"), ("ipod", "aac")]
    + [(container, "libopus") for container in ("ogg", "webm")],
)
def test_joined_files_are_read_whole_even_if_their_formats_differ(read, container, codec):
    sounds = TONE[:24_000], TONE[24_000:48_000], TONE[48_000:72_000]
    forms = (16_000, "mono"), (16_000, "mono"), (48_000, "stereo")
    files = (encoded(container, codec, *f, s) for f, s in zip(forms, sounds, strict=True))
    assert_holds(read(b"".join(files)), *sounds)


def test_an_mp3_stream_may_be_joined_in_mid_frame():
    assert len(piped(encoded("mp3", "libmp3lame", 44_100)[5001:])) > 5 * 16_000


def wav(length=TONE.size * 2):
    file = io.BytesIO()
    soundfile.write(file, TONE, 16_000, format="WAV")
    return file.getvalue()[:40] + struct.pack("<I", length) + file.getvalue()[44:]


@pytest.mark.parametrize("length", [0, 64_000, 2**31, 2**32 - 1])
def test_the_length_in_a_wav_header_hides_no_audio(read, length):
    assert read(wav(length)).tobytes() == wav()[44:]


def test_a_file_that_is_cut_short_gives_what_it_has(read):
    assert read(wav()[: 44 + 2 * 5000 + 1]).tobytes() == wav()[44:][: 2 * 5000]
    flac = encoded("flac", "flac")
    assert len(TONE) / 3 < len(read(flac[: len(flac) // 2])) < len(TONE) * 2 / 3


def test_cover_art_after_the_audio_is_skipped(read):
    art = np.random.default_rng(0).bytes(9000)
    assert len(read(wav() + b"id3 " + struct.pack("<I", 9000) + art)) == len(TONE)
    assert_holds(read(encoded("mp3", "libmp3lame") + b"APETAGEX" + art), TONE)


RAW = {
    "nothing": [],
    "one sample": [7],
    "minus one, like a frame's first bits": [-1] * 20_000,
    "an MP3 header, then a tone": [-1025, 0x6490, *TONE * 32767],
    "an AAC header, then noise": [-3585, *np.random.default_rng(0).normal(0, 6000, 20_000)],
    "the letters RIFF": [0x4952, 0x4646, *TONE * 32767],
    "full-scale noise": np.random.default_rng(0).integers(-32768, 32767, 40_000),
}


@pytest.mark.parametrize("samples", RAW.values(), ids=RAW)
def test_raw_samples_are_never_taken_for_a_file(samples):
    data = np.array(samples).astype("<i2").tobytes()
    assert piped(data + b"x").tobytes() == data


@pytest.mark.parametrize("header", [b"", wav(0)[:44]], ids=["raw", "WAV"])
def test_a_pipe_that_stays_open_gives_its_audio_at_once(header):
    reading, writing = os.pipe()
    os.write(writing, header + wav()[44:][:16_000])
    with os.fdopen(reading, "rb") as pipe, os.fdopen(writing, "wb"):
        blocks, count = stream_pipe(pipe), 0
        while count < 7000:
            count += len(next(blocks))


def test_raw_speech_does_not_load_ffmpeg(takes):
    code = "import sys, pww.audio as a; [*a.stream_pipe(sys.stdin.buffer)]; print(*sys.modules)"
    raw = takes("smart mirror", 1)[0].tobytes()
    loaded = subprocess.run([sys.executable, "-c", code], input=raw, capture_output=True).stdout
    assert {b"numpy", b"av"} & set(loaded.split()) == {b"numpy"}


def test_ctrl_c_while_waiting_for_a_pipe_is_not_an_error_in_the_audio(capfd):
    class Interrupted(io.BufferedReader):
        def seekable(self):
            return False

        def read1(self, size):
            if data := super().read1(size):
                return data
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(stream_pipe(Interrupted(io.BytesIO(wav(0)))))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{folder}/a.mp3\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{url}/a.mp3\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile a.mp3\n",
    ],
)
def test_a_playlist_opens_no_other_file_or_url(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mp3").write_bytes(encoded("mp3", "libmp3lame", sound=TONE[:16_000]))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        (tmp_path / "a.m3u8").write_text(playlist.format(folder=tmp_path, url=url))
        for name in ("a.m3u8", url, "concat:a.mp3"):
            with pytest.raises(pww.AudioError):
                read_audio(name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_damage_is_an_error_and_not_a_shorter_sound(read):
    m4a = bytearray(encoded("ipod", "aac"))
    with pytest.raises(pww.AudioError, match="damaged"):
        read(m4a[:9000])
    m4a[9000:12_000] = b"\xff" * 3000
    with pytest.raises(pww.AudioError, match=r"damaged after \d"):
        read(m4a)


@pytest.mark.parametrize("kind", [("flac", "flac"), ("ogg", "libopus"), ("webm", "libopus")])
def test_a_hole_is_an_error_too(read, kind):
    data = bytearray(encoded(*kind, sound=np.tile(TONE, 8)))
    data[len(data) // 4 : len(data) // 4 + 4096] = bytes(4096)
    with pytest.raises(pww.AudioError, match=r"damaged after \d"):
        read(data)


@pytest.mark.parametrize("container", ["ogg", "webm"])
def test_a_recorders_pause_is_no_hole(read, container):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream("libopus", 16_000, layout="mono")
        for start in (0, 20 * 16_000):
            frame = av.AudioFrame.from_ndarray(TONE[None].astype("f4"), "fltp", "mono")
            frame.sample_rate, frame.pts = 16_000, start
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    assert len(read(file.getvalue())) == pytest.approx(2 * len(TONE), rel=0.02)


@pytest.mark.parametrize("content", [None, b"", b"not audio" * 99, b"RIFF\xff\xff\xff\xffWAVEfmt "])
def test_a_broken_file_gets_one_line_and_no_other_output(tmp_path, capfd, content):
    if content is not None:
        (tmp_path / "a.mp3").write_bytes(content)
    with pytest.raises(pww.AudioError, match=r"^cannot read .*a\.mp3: [^\n]+$"):
        read_audio(tmp_path / "a.mp3")
    assert capfd.readouterr().err == ""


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


def test_a_channel_can_be_chosen_and_the_usual_one_does_not_bar_mono(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.c_[TONE, -TONE], 16_000)
    for choice in ({"channel": 1}, {"usual_channel": 1}):
        assert np.dot(next(stream_audio(tmp_path / "a.wav", **choice))[:999], TONE[:999]) < 0
    with pytest.raises(pww.AudioError, match="no channel 2"):
        next(stream_audio(tmp_path / "a.wav", 2))
    for mono in (wav(), wav()[44:]):
        assert len(piped(mono, usual_channel=1)) == len(TONE)
        with pytest.raises(pww.AudioError, match="no channel 1"):
            piped(mono, channel=1)


def hiss(length, decibels=-45, seed=0):
    return np.random.default_rng(seed).normal(0, 32768 * 10 ** (decibels / 20), length)


def hum(length, hertz):
    time = np.arange(length) / 16_000
    return sum(3000 / n * np.sin(2 * np.pi * hertz * n * time) for n in range(1, 20))


def clicks(length, each_second):
    ticks = np.random.default_rng(1).random(length) < each_second / 16_000
    return np.convolve(ticks, hiss(80, -8), "same")


NO_SPEECH = {
    "silence": np.zeros,
    "hiss": hiss,
    "loud hiss": lambda n: hiss(n, -20),
    "hiss that begins late": lambda n: hiss(n) * (np.arange(n) > 5000),
    "hum at 50 Hz": lambda n: hum(n, 50),
    "hum at 60 Hz": lambda n: hum(n, 60),
    "rumble": lambda n: np.convolve(hiss(n), np.ones(200) / 5, "same"),
    "clicks": lambda n: clicks(n, 3),
    "crackle": lambda n: clicks(n, 20) + hiss(n, -70),
}


def picked(channels, size=4000, **options):
    frames = np.transpose(channels).clip(-32767, 32767).astype(np.int16)
    picker = ChannelPicker(len(channels), 16_000, **options)
    blocks = [picker.pick(frames[at : at + size]) for at in range(0, len(frames), size)]
    return np.concatenate([*blocks, picker.flush()]), picker


@pytest.fixture(scope="module")
def speech(takes):
    """Two seconds of exact silence, and then one phrase."""
    return np.pad(takes("smart mirror", 1)[0], (32_000, 0))


@pytest.mark.parametrize("other", NO_SPEECH.values(), ids=NO_SPEECH)
@pytest.mark.parametrize("room", [-200, -55])
def test_the_first_phrase_comes_whole_from_the_channel_with_speech(speech, other, room):
    voice = (speech + hiss(len(speech), room, 2)).astype(np.int16)
    heard, picker = picked([other(len(voice)), voice])
    onset = np.argmax(np.abs(speech) > 1000) - 3200
    assert np.array_equal(heard[onset:], voice[onset:])
    assert picker.speech == (False, True)


def test_a_file_with_hiss_beside_its_speech_is_the_plain_file(read, speech):
    file = io.BytesIO()
    soundfile.write(file, np.c_[hiss(len(speech)), speech].astype(np.int16), 16_000, format="WAV")
    assert np.array_equal(read(file.getvalue()), speech)


def test_faint_crosstalk_does_not_hold_the_first_channel(speech):
    noise = hiss(len(speech), -70)
    assert picked([noise + speech / 50, noise + speech])[1].channel == 1


def test_of_two_microphones_the_first_is_kept_and_speech_is_not_held_back(speech):
    frames = np.c_[speech / 2 + hiss(len(speech), -50), speech + hiss(len(speech), -50, 1)]
    frames = frames[: np.flatnonzero(np.abs(speech) > 1000)[-1]].astype(np.int16)
    assert np.array_equal(ChannelPicker(2, 16_000).pick(frames), frames[:, 0])


@pytest.mark.parametrize("microphones", [1, 2, 5])
@pytest.mark.parametrize(("echo", "room"), [(0, -60), (0.5, -45)], ids=["cancelled", "heard"])
def test_a_copy_of_the_playback_is_not_chosen(speech, microphones, echo, room):
    heard = [hiss(len(speech), room, n) + echo * np.roll(speech, 800) for n in range(microphones)]
    assert picked([*heard, speech])[1].channel == 0
    assert picked([0 * speech, *heard, speech])[1].channel == 1


def test_an_array_s_playback_is_not_chosen_even_if_it_never_stops(speech):
    playback = speech + hiss(len(speech), -70)
    assert picked([*(hiss(len(speech), -45, n) for n in range(5)), playback])[1].channel == 0


def test_the_choice_follows_a_microphone_that_moves_and_chunking_changes_nothing(speech):
    pause = 0 * np.tile(speech, 12)
    voices = np.r_[speech, pause, 0 * speech], np.r_[0 * speech, pause, speech]
    channels = [voice + hiss(len(voice), -60, n) for n, voice in enumerate(voices)]
    whole, picker = picked(channels, 10**7)
    assert (len(whole), picker.channel) == (len(channels[0]), 1)
    assert all(np.array_equal(picked(channels, size)[0], whole) for size in (317, 3200, 50_001))
