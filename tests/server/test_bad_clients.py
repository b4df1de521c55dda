import json
import socket
import struct
import threading
from contextlib import suppress

import pytest
from wyoming.audio import AudioChunk, AudioStart
from wyoming.info import Describe

from pwwd.sources.wyoming import wire
from tests.server.support import chunks, connected, encoded, exchange, names, start, stream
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


def test_a_trickle_does_not_put_off_being_dropped(monkeypatch):
    monkeypatch.setattr(wire, "STALL_SECONDS", 0.2)
    ours, theirs = socket.socketpair()
    drips = []

    def drip_soon():
        assert len(drips) < 100
        drips.append(threading.Timer(0.05, theirs.send, [b" "]))
        drips[-1].start()

    with ours, theirs:
        with pytest.raises(wire.ClientError, match="stalled"):
            wire.Wire(ours.fileno(), ours.sendall).receive(drip_soon)
        drips[-1].join()


def test_a_full_server_refuses_and_then_gives_away_idle_and_stalled_places(home):
    home.configure("phrases: [computer]\nverify: false\nserve: {max_connections: 2}")
    server = start(home)
    with connected(server) as idle, connected(server) as stalled:
        idle.exchange()
        stalled.exchange()
        with connected(server) as extra:
            assert "max_connections" in extra.read().data["text"]
        stalled.socket.sendall(b'{"type"')
        assert "stalled" in stalled.read().data["text"]
        assert stalled.read() is None
        with connected(server) as second, connected(server) as third:
            assert second.exchange() == third.exchange() == []
        assert idle.read() is None
    wait_for(lambda: "its place was needed" in server.log())
