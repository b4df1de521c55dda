from io import BytesIO

import numpy as np
import pytest
import soxr
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import Event, read_event
from wyoming.info import Describe, Info
from wyoming.wake import Detect, Detection

from pww import Detector
from pwwd.config import PhraseSettings, Settings
from pwwd.sources.wyoming.catalogue import Catalogue
from tests.journal.support import PHRASE, spoken
from tests.server.support import PLAIN, chunks, connected, exchange, names, stream
from tests.sound_server import wait_for


def test_describe_lists_the_phrases(server):
    (reply,) = exchange(server, [Event("from-the-future"), Describe().event()])
    (program,) = Info.from_event(reply).wake
    assert program.installed
    assert [(model.name, model.phrase, model.installed) for model in program.models] == [
        ("smart_mirror", "Smart Mirror", True),
        ("computer", "computer", True),
    ]


def test_each_phrase_is_advertised_in_its_own_language():
    phrases = PhraseSettings("ey ordenador", language="ES"), PhraseSettings("computer")
    (program,) = Info.from_event(read_event(BytesIO(Catalogue(Settings(phrases), "").info))).wake
    assert [model.languages for model in program.models] == [["es"], ["en"]]


def test_home_assistant_is_woken_in_mid_stream_on_its_own_clock(server, speech):
    """It sends 10 ms chunks with timestamps, and never an audio-stop."""
    events = [Detect(["smart_mirror"], {"id": 7}).event(), AudioStart(*PLAIN).event()]
    for number, start in enumerate(range(0, len(speech), 160)):
        events.append(AudioChunk(*PLAIN, bytes(speech[start:][:160]), 5000 + 10 * number).event())
    with connected(server) as line:
        line.send(events)
        detection = Detection.from_event(line.read())
    (expected,) = Detector([PHRASE], sensitivity=0.9).process(speech)
    assert detection == Detection(
        "smart_mirror", 5000 + round(expected.time * 1000), None, {"id": 7}
    )


@pytest.mark.parametrize("name", ["SMART_MIRROR_v0.1", "okay_nabu"])
def test_the_answer_has_the_name_that_was_asked_for(server, speech, name):
    assert names(exchange(server, stream(speech, [name]))) == [name]


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("hey_jarvis_v0.1", ["Hey, Jarvis!"]),
        ("Hey-Jarvis_V2.tflite", ["Hey, Jarvis!"]),
        ("heyjarvis", ["Hey, Jarvis!"]),
        ("OK Nabu", ["Hey, Jarvis!", "robot"]),
        ("robot_v2", ["robot v2"]),
        ("robot_v1", ["robot"]),
        ("heat_-5", ["heat -5"]),
        ("heat_5", []),
        ("heat_15", []),
        ("jarvis", []),
        ("", []),
    ],
)
def test_names_match_loosely(name, phrases):
    offered = (
        PhraseSettings("Hey, Jarvis!", aliases=("okay_nabu_v0.1",)),
        PhraseSettings("robot", aliases=("ok_nabu",)),
        PhraseSettings("robot v2"),
        PhraseSettings("heat -5"),
        PhraseSettings("heat 1.5"),
    )
    assert [phrase.text for phrase in Catalogue(Settings(offered), "").find(name)] == phrases


def test_only_what_was_asked_for_wakes_and_no_names_means_all(server, speech, clips):
    both = np.concatenate([speech, spoken(clips, "computer")])
    assert names(exchange(server, stream(both, ["computer"]))) == ["computer"]
    assert names(exchange(server, stream(both))) == ["smart_mirror", "computer"]
    assert names(exchange(server, stream(both)[2:])) == ["smart_mirror", "computer"]


def test_an_unknown_name_wakes_nothing_and_is_logged_once(server, speech):
    for _ in range(2):
        assert names(exchange(server, stream(speech, ["hey_mycroft"]))) == ["not-detected"]
    wait_for(lambda: server.log().count("unknown wake word 'hey_mycroft'") == 1)


def test_each_stream_on_a_connection_starts_afresh(server, speech):
    cut_short = speech[:-12000]
    events = [*stream(cut_short), *stream(speech * 0), *stream(cut_short), AudioStop().event()]
    first, nothing, second, nothing_again = exchange(server, events)
    assert names([first, nothing]) == ["smart_mirror", "not-detected"]
    assert (second, nothing_again) == (first, nothing)


def test_connections_do_not_hear_each_other(server, speech):
    with connected(server) as one, connected(server) as other:
        heard, overheard = [], []
        for chunk in chunks(speech, size=3200):
            heard += one.exchange([chunk])
            overheard += other.exchange(chunks(bytes(3200), size=3200))
        assert names(heard + one.exchange([AudioStop().event()])) == ["smart_mirror"]
        assert names(overheard + other.exchange([AudioStop().event()])) == ["not-detected"]


@pytest.mark.parametrize(
    ("rate", "width", "channels"), [(16000, 1, 1), (22050, 2, 2), (44100, 3, 2), (48000, 4, 6)]
)
def test_any_format_is_heard_even_in_chunks_that_split_a_sample(
    server, speech, rate, width, channels
):
    loud = soxr.resample(speech / np.abs(speech).max() * 0.8, 16000, rate)
    frames = np.zeros((len(loud), channels), "<i4")
    frames[:, 1 % channels] = loud * 2**31
    data = frames.view(np.uint8).reshape(-1, 4)[:, -width:] ^ np.uint8(128 if width == 1 else 0)
    (reply,) = exchange(server, stream(data.tobytes(), None, (rate, width, channels), size=4001))
    (plain,) = exchange(server, stream(speech, size=10**6))
    assert reply.data["name"] == "smart_mirror"
    assert reply.data["timestamp"] == pytest.approx(plain.data["timestamp"], abs=150)
