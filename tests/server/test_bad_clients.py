import json
import os
import select
import socket
import struct
import threading
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from wyoming.audio import AudioChunk, AudioStart
from wyoming.info import Describe
from wyoming.wake import Detect

from benchmarks.processes import cpu_seconds, megabytes
from pww import Detector, ModelError
from pwwd.config import PhraseSettings, ServeSettings, Settings
from pwwd.sources.wyoming import network, wire
from pwwd.sources.wyoming.catalogue import Catalogue
from pwwd.sources.wyoming.session import Session
from tests.server.support import Line, chunks, connected, encoded, exchange, names, start, stream
from tests.sound_server import wait_for


def header(kind, **fields):
    return json.dumps({"type": kind, **fields}).encode() + b"\n"


RUBBISH = {
    "http": (b"GET / HTTP/1.1\r\n\r\n", "not a Wyoming event"),
    "binary": (b"\xff\xfe\x00\n", "not a Wyoming event"),
    "list": (b"[]\n", "not a Wyoming event"),
    "no type": (b"{}\n", "not a Wyoming event"),
    "nesting": (b"[" * 50_000 + b"\n", "not a Wyoming event"),
    "endless line": (b"x" * wire.MOST_JSON_BYTES, "65536 bytes"),
    "huge payload": (header("audio-chunk", payload_length=2**62), "4194304 bytes"),
    "huge data": (header("detect", data_length=10**6), "65536 bytes"),
    "text length": (header("detect", data_length="9"), "not a Wyoming event"),
    "broken length": (header("ping", payload_length=1.5) + b"abc", "not a Wyoming event"),
    "list data": (header("detect", data=[1]), "JSON object"),
    "one name": (header("detect", data={"names": "computer"}), "list"),
    "many names": (header("detect", data={"names": ["a"] * 501}), "500"),
    "half a character": (header("ping", data={"text": "\ud800"}), "repeated"),
    "no format": (header("audio-chunk"), "rate"),
    "rate": (encoded([AudioStart(1, 2, 1).event()]), "rate"),
    "width": (encoded([AudioChunk(16000, 0, 1, b"ab").event()]), "width"),
    "both": (encoded([AudioStart(768_000, 2, 64).event()]), "rate times channels"),
    "channels": (encoded([AudioChunk(16000, 2, 10**9, b"ab").event()]), "channels"),
}


@pytest.mark.parametrize(("data", "reason"), RUBBISH.values(), ids=RUBBISH)
def test_rubbish_is_answered_and_dropped(server, data, reason):
    with connected(server) as bystander, connected(server) as line:
        line.socket.sendall(data)
        assert reason in line.read().data["text"]
        assert line.read() is None
        assert names(bystander.exchange([Describe().event()])) == ["info"]


def test_floods_stalls_and_resets_leave_the_others_served(server, speech):
    def flood(line, data):
        with suppress(OSError):
            while True:
                line.socket.sendall(data)

    with connected(server) as vanishing:
        vanishing.send(chunks(speech)[:50])
        vanishing.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    with (
        connected(server) as stalled,
        connected(server) as loud,
        connected(server) as chatty,
        connected(server) as deaf,
    ):
        stalled.socket.sendall(header("audio-chunk", payload_length=100))
        floods = {
            loud: encoded(chunks(speech, size=10**6)),
            chatty: header("noise") * 1000,
            deaf: header("describe") * 1000,
        }
        threads = [threading.Thread(target=flood, args=item) for item in floods.items()]
        for thread in threads:
            thread.start()
        try:
            replies = exchange(server, [Describe().event(), *stream(speech)])
            assert names(replies) == ["info", "smart_mirror"]
        finally:
            for line, thread in zip(floods, threads, strict=True):
                line.socket.shutdown(socket.SHUT_RDWR)
                thread.join()


@pytest.fixture
def service():
    settings = Settings(
        (PhraseSettings("computer"),), verify=False, serve=ServeSettings("", False, 2)
    )
    return SimpleNamespace(
        catalogue=Catalogue(settings, ""), clients=[], stopping=False, held=False, sink=Mock()
    )


@pytest.fixture
def session(service, monkeypatch):
    """A session in this process, with short patience. Gives the client's end."""
    monkeypatch.setattr("pwwd.sources.wyoming.session.STALL_SECONDS", 0.1)
    ours, theirs = socket.socketpair()
    theirs.settimeout(30)
    thread = threading.Thread(target=Session(service, "a", ours.fileno(), ours.sendall).run)
    thread.start()
    with ours:
        with theirs, theirs.makefile("rb") as incoming:
            yield Line(theirs, incoming)
        thread.join()


@pytest.mark.parametrize("begun", [b"{", encoded(chunks(bytes(9999), size=9999))[:200]])
def test_a_trickle_does_not_put_off_being_dropped(session, begun):
    session.socket.sendall(begun)
    for _ in range(1000):
        session.socket.sendall(b" ")
        if select.select([session.socket], [], [], 0.02)[0]:
            break
    assert select.select([session.socket], [], [], 0)[0]
    assert "stalled" in session.read().data["text"]


def test_a_muted_satellite_is_kept_however_long_it_is_silent(session):
    for events in ([], stream(bytes(3200))[:-1]):
        session.send(events)
        assert not select.select([session.socket], [], [], 0.3)[0]
    assert session.exchange() == []


@pytest.mark.parametrize("fault", [ValueError, TypeError, OSError, TimeoutError, ModelError])
def test_a_detector_s_fault_is_not_blamed_on_the_client(session, monkeypatch, fault):
    monkeypatch.setattr(Detector, "process", Mock(side_effect=fault))
    session.send(chunks(bytes(3200)))
    assert session.read().data["code"] == "server-error"


def test_stalled_payloads_are_not_kept_and_memory_is_given_back(home):
    home.configure("phrases: [computer]\nverify: false")
    server = start(home)
    exchange(server, stream(bytes(3200)))
    before, size = megabytes(server.pid), wire.MOST_PAYLOAD_BYTES
    audio = encoded(chunks(bytes(size), (48_000, 4, 1), size))
    with ExitStack() as stack:
        for data in [audio, header("other", payload_length=size) + bytes(size)] * 20:
            line = stack.enter_context(connected(server))
            line.socket.sendall(data[:-1])
        line.socket.sendall(b"x")
        line.exchange()
    wait_for(lambda: json.loads(home.invoke("status", "--json"))["clients"] == [])
    assert megabytes(server.pid, "at most") < before + 40, "40 payloads would be 160 MB"
    wait_for(lambda: megabytes(server.pid) < before + 6, "the memory to be given back")


def test_a_stop_does_not_wait_for_a_flood_of_detects(home):
    home.configure("phrases: [computer]\nverify: false")
    server = start(home)
    detects = [Detect([f"name {n} {m}" for n in range(500)]).event() for m in range(2)]
    flood = encoded([detects[0], *chunks(b"ab"), detects[1], *chunks(b"ab")]) * 200
    with ExitStack() as stack:
        for _ in range(30):
            line = stack.enter_context(connected(server))
            line.socket.setblocking(False)
            line.socket.send(flood)
        assert names(exchange(server, [Describe().event()])) == ["info"]
        used = cpu_seconds(server.pid)
        server.terminate()
        _, status, usage = os.wait4(server.pid, 0)
    assert status == 0
    assert usage.ru_utime + usage.ru_stime - used < 1, "the whole flood is 30 s of work"
    assert server.log().count("unknown wake word") == 100


def test_a_full_server_refuses_and_then_gives_away_the_idlest_place(service, monkeypatch):
    with (
        network.listening_at("tcp://127.0.0.1:0") as listener,
        closing(network.Connections(service, listener)) as connections,
        ExitStack() as stack,
    ):

        def connect():
            line = stack.enter_context(connected(SimpleNamespace(uri=network.uri_of(listener))))
            connections.accept()
            return line

        idle, busy = connect(), connect()
        assert "max_connections" in connect().read().data["text"]
        monkeypatch.setattr(network, "STALL_SECONDS", 0)
        assert connect().exchange() == busy.exchange() == []
        assert idle.read() is None
