import json
import signal
import socket

import pytest
from wyoming.audio import AudioStop
from wyoming.info import Describe
from zeroconf import Zeroconf

from pwwd.config import ServeSettings
from pwwd.errors import ConfigError
from pwwd.sinks.journal import Clips
from pwwd.sources.wyoming import network
from pwwd.sources.wyoming.network import listening_at
from tests.journal.support import total
from tests.server.support import chunks, connected, encoded, exchange, names, start, stream
from tests.sound_server import wait_for

CONFIG = "verify: false\nphrases:\n  - {phrase: smart mirror, sensitivity: 1}\n"


def test_the_default_address_is_loopback():
    assert ServeSettings().uri == "tcp://127.0.0.1:10400"


@pytest.mark.parametrize("uri", ["10400", "tcp://:1", "tcp://127.0.0.1", "tcp://127.0.0.1:99999"])
def test_a_bad_address_is_explained(uri):
    with pytest.raises(ConfigError, match="tcp://HOST:PORT"), listening_at(uri):
        pass


def test_a_socket_file_is_taken_over_only_from_the_dead(home, speech):
    home.configure(CONFIG)
    uri = f"unix://{home.path}/s"
    first = start(home, uri=uri)
    for taken in (uri, f"unix://{home.config}"):
        with pytest.raises(ConfigError, match="in use"), listening_at(taken):
            pass
    assert home.config.read_text() == CONFIG
    first.kill()
    first.wait()
    assert names(exchange(start(home, uri=uri), stream(speech))) == ["smart_mirror"]


def test_it_serves_on_stdio(home, speech):
    home.configure(CONFIG)
    done = home.run("serve", "--uri", "stdio://", input=encoded(stream(speech)))
    assert json.loads(done.stdout.splitlines()[0])["type"] == "detection"
    assert done.returncode == 0


def test_a_reload_reaches_open_streams_and_a_broken_file_changes_nothing(home, speech):
    home.configure(CONFIG)
    server = start(home)
    with connected(server) as speaking, connected(server) as asking:
        events = stream(speech)
        asking.exchange(stream(b"", ["alias"])[:2])
        assert speaking.exchange([*events[:90], Describe().event()])[0].type == "info"

        home.configure(CONFIG.replace("}", ", aliases: [alias]}") + "  - computer\n")
        home.invoke("reload")
        home.configure("phrases: [")
        server.send_signal(signal.SIGHUP)
        wait_for(lambda: "Keeping the old settings" in server.log())

        assert names(speaking.exchange(events[90:])) == ["smart_mirror"]
        assert names(asking.exchange([*chunks(speech), AudioStop().event()])) == ["alias"]
    assert json.loads(home.invoke("status", "--json"))["phrases"] == ["smart mirror", "computer"]


def test_the_journal_and_its_tools_go_by_client(home, speech):
    speech = speech.copy()
    speech[0] = 50  # Time before the first sign of a live microphone is not counted.
    home.configure(CONFIG + "clips: {save: true}")
    server = start(home)
    exchange(server, stream(speech))
    wait_for(lambda: Clips(home.state).ids(), "a clip")
    assert "from 127.0.0.1" in home.invoke("wrong", "--client", "127.0.0.1")
    (line,) = home.report("--client", "127.0.0.1")
    assert (line["false"], line["seconds"]) == (1, pytest.approx(len(speech) / 16000))


def test_a_soak_counts_the_clients_detections_and_wakes_none(home, speech):
    home.configure(CONFIG)
    server = start(home)
    soak = home.start("soak", ready="Soaking the clients")
    wait_for(lambda: "soak" in home.invoke("status").partition("wake ups")[2].partition("\n")[0])
    assert names(exchange(server, stream(speech))) == ["not-detected"]
    soak.terminate()
    assert soak.wait(30) == 0
    assert "127.0.0.1, soak" in soak.log()
    assert names(exchange(server, stream(speech))) == ["smart_mirror"]
    wait_for(lambda: total(home.state).unjudged == 1)
    assert total(home.state).false == 1


def test_it_tells_systemd_that_it_is_ready_and_alive(home):
    home.configure(CONFIG)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"{home.path}/n")
        manager.settimeout(30)
        home.env |= {"NOTIFY_SOCKET": f"{home.path}/n", "WATCHDOG_USEC": "1000000"}
        start(home)
        assert [manager.recv(999) for _ in range(4)][1:] == [b"READY=1", *[b"WATCHDOG=1"] * 2]


def test_zeroconf_is_only_on_request_and_gives_the_real_port(home):
    home.configure(CONFIG)
    quiet, server = start(home), start(home, "--zeroconf")
    wait_for(lambda: "Announced" in server.log(), "the announcement")
    port = int(server.uri.rpartition(":")[2])
    with Zeroconf(interfaces=["127.0.0.1"]) as browser:
        name = f"{network.announced_name(port)}._wyoming._tcp.local."
        found = browser.get_service_info("_wyoming._tcp.local.", name, 10_000)
    assert (found.parsed_addresses(), found.port) == (["127.0.0.1"], port)
    assert "zeroconf" not in quiet.log()


def test_zeroconf_waits_for_the_network_and_announces_a_new_address(monkeypatch):
    announced, addresses = [], iter([None, "192.0.2.1"])

    def address(_):
        if found := next(addresses, "192.0.2.2"):
            return found
        raise OSError("Network is unreachable")

    class Responder:
        def __init__(self, interfaces):
            pass

        def register_service(self, info, **_):
            announced.extend(info.parsed_addresses())

        def close(self):
            announced.append("withdrawn")

    monkeypatch.setattr("zeroconf.Zeroconf", Responder)
    monkeypatch.setattr(network, "_reachable_address", address)
    monkeypatch.setattr(network, "RECHECK_SECONDS", 0.01)
    with network.announced("0.0.0.0", 10400):
        wait_for(lambda: len(announced) == 3)
    assert announced == ["192.0.2.1", "withdrawn", "192.0.2.2", "withdrawn"]
