"""`pww export --esphome` beside the real ESPHome, which has an environment of its own."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pww import Phrase
from pww.export import BOARDS, make_esphome_project, write_project
from pww.export.esphome import SATELLITE, TABLE
from pww.model.thresholds import search_for
from pww.model.weights import load_model
from tests.firmware.conftest import PHRASES as PLAIN_PHRASES
from tests.firmware.conftest import speech  # noqa: F401

HELPERS = Path(__file__).parent / "esphome"
SECOND = 16000
# On top of what breaks C, what ESPHome would substitute.
AWKWARD = PLAIN_PHRASES[1].text + " ${name} $name <% x %> # ' \\"
PHRASES = (PLAIN_PHRASES[0], Phrase(AWKWARD, PLAIN_PHRASES[1].phones, sensitivity=1))


@pytest.fixture(scope="session")
def esphome(installed):
    """Runs ESPHome with no pww on the PATH, and returns what it printed."""
    scripts = installed("esphome", "esphome>=2026.12")

    def run(*arguments, succeeds=True):
        env = os.environ | {"PATH": f"{scripts}:/usr/bin:/bin", "NO_COLOR": "1"}
        done = subprocess.run(
            [scripts / "esphome", *arguments], env=env, capture_output=True, text=True
        )
        printed = re.sub(r"\x1b\[[\d;]*m", "", done.stdout + done.stderr)
        assert (done.returncode == 0) == succeeds, printed[-5000:]
        assert "Traceback" not in printed
        return printed

    return run


def export(folder, *flags):
    command = [sys.executable, "-m", "pww", "export", "--esphome", "--out", folder, *flags]
    env = os.environ | {"XDG_CONFIG_HOME": str(folder)}
    subprocess.run(command, env=env, check=True, capture_output=True)
    return folder / SATELLITE


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export(tmp_path_factory.mktemp("exported"), "--phrase", "hey orbit").parent


@pytest.fixture
def satellite(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "my devices") / SATELLITE


def without_pww(satellite):
    """As in Home Assistant's ESPHome add-on, where the folder was copied to."""
    table = satellite.parent / TABLE
    table.write_text(json.dumps(json.loads(table.read_text()) | {"python": "/absent/python"}))


def generate(esphome, satellite):
    esphome("compile", "--only-generate", satellite)
    (main,) = satellite.parent.glob(".esphome/build/*/src/main.cpp")
    return main.read_text()


def assert_searches_for(main, *phrases):
    searches = [search_for(phrase, False, load_model()) for phrase in phrases]
    steps = re.findall(r"pww_steps_\d+\[\] = (.*);", main)
    assert [json.loads(text.replace("{", "[").replace("}", "]")) for text in steps] == [
        [list(step) for step in search.steps()] for search in searches
    ]
    fields = re.findall(r"\{\.steps = \w+, (.*?)\}", main)
    assert [{k: int(v) for k, v in re.findall(r"\.(\w+) = (-?\d+)", f)} for f in fields] == [
        search.native_fields() for search in searches
    ]


@pytest.mark.parametrize("board", BOARDS)
def test_the_export_is_accepted_as_it_is_and_generates_an_s3_build(esphome, tmp_path, board):
    satellite = export(tmp_path, "--phrase", "hey purple zebra", "--board", board)
    without_pww(satellite)
    assert "WARNING" not in esphome("config", satellite)
    main = generate(esphome, satellite)
    assert_searches_for(main, Phrase("hey purple zebra"))
    assert re.search(r"set_wake_word\(.*wake_word", main, re.DOTALL)
    build = tmp_path / ".esphome/build/pww-satellite"
    assert "espressif/esp-dsp" in (build / "src/idf_component.yml").read_text()
    built = {path.name for path in (build / "src/esphome/components/pww").iterdir()}
    assert built == {path.name for path in (tmp_path / "components/pww").glob("*.[ch]*")}


def test_a_phrase_that_is_typed_into_the_yaml_needs_no_export(esphome, satellite):
    phrases = """phrases:
    - good morning lamp
    - {phrase: ey ordenador, language: es-MX, sensitivity: 0.437}
    - {phrase: --zork, phones: [Z AO1 R K AH N, Z ER K AH N], refractory: 3s}"""
    edit(satellite, "phrase: hey orbit\n  sensitivity: 0.5", f"{phrases}\n  sensitivity: 0.7")
    assert_searches_for(
        generate(esphome, satellite),
        Phrase("good morning lamp", sensitivity=0.7),
        Phrase("ey ordenador", sensitivity=0.437, language="es"),
        Phrase("--zork", ("Z AO R K AH N", "Z ER K AH N"), 0.7, 3),
    )


def test_without_pww_settings_change_and_a_new_phrase_takes_the_command_shown(esphome, satellite):
    without_pww(satellite)
    edit(satellite, "sensitivity: 0.5", "sensitivity: 0.83\n  refractory: 2s")
    assert_searches_for(generate(esphome, satellite), Phrase("hey orbit", None, 0.83, 2))

    edit(satellite, "hey orbit", "good morning lamp")
    complaint = esphome("config", satellite, succeeds=False)
    assert "pww export --esphome '--phrase=good morning lamp' --sensitivity=0.83" in complaint
    elsewhere = export(satellite.parent.parent / "DIR", "--phrase=good morning lamp")
    without_pww(elsewhere)
    shutil.copytree(
        elsewhere.parent,
        satellite.parent,
        ignore=shutil.ignore_patterns("*.yaml"),
        dirs_exist_ok=True,
    )
    esphome("config", satellite)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("phrase: hey orbit", "phrse: hey orbit", r"\[phrse\] is an invalid option.*\[phrase\]"),
        ("  phrase: hey orbit\n", "", "exactly one of phrase, phrases"),
        ("phrase: hey orbit", "phrase: on", "boolean"),
        ("phrase: hey orbit", "phrase: ''", "phrase"),
        ("phrase: hey orbit", "phrases: [hey orbit, Hey Orbit]", "'Hey Orbit' is listed twice"),
        ("sensitivity: 0.5", "sensitivity: 5", "at most 1"),
        ("sensitivity: 0.5", "phones: HH EY QQ", "unknown phone 'QQ'"),
        ("sensitivity: 0.5", "language: klingon", "unknown language 'klingon'"),
        ("sample_rate: 16000", "sample_rate: 48000", "pww.*sample rate"),
        ("variant: esp32s3", "variant: esp32", "needs an ESP32-S3"),
    ],
)
def test_a_mistake_is_named_by_validation(esphome, satellite, old, new, complaint):
    edit(satellite, old, new)
    assert re.search(complaint, esphome("config", satellite, succeeds=False))


def test_the_package_adds_to_a_device_laid_out_as_home_assistant_voice_is(esphome, satellite):
    """The device's own YAML downloads sounds and models, so it is stood in for."""
    device = satellite.read_text().partition("esphome:\n")[2].replace("id: mic\n", "id: i2s_mics\n")
    device = device.replace("microphone: mic\n", "microphone: i2s_mics\n")
    device = device.replace("channel: left", "channel: stereo")
    device = re.sub(r"pww\.(start|stop):", r"logger.log: its own \1", device)
    timer = "  - {platform: template, id: timer_ringing, optimistic: true}\n"
    (satellite.parent / "device.yaml").write_text(f"esphome:\n{device}{timer}")
    package = (satellite.parent / "packages/home-assistant-voice.yaml").read_text()
    shown = "\n".join(re.findall(r"^#   (.*)", package, re.MULTILINE))
    satellite.write_text(shown.replace("packages:", "packages:\n  device: !include device.yaml"))
    main = generate(esphome, satellite)
    assert_searches_for(main, Phrase("hey orbit"))
    assert "its own start" in main
    assert re.search(r"pww_wakeword_id->start\(\)", main)


@pytest.fixture(scope="module")
def host(esphome, system_cache):
    """Plays samples to a `host` build, and returns its log. The build is kept for the next run."""
    folder = system_cache / "esphome-host"
    project = make_esphome_project(PHRASES)
    write_project(project.files, folder, force=True)
    shutil.copytree(HELPERS / "recording", folder / "components/recording", dirs_exist_ok=True)
    phrases = re.search(
        r"^pww:\n(.*?)^  microphone:", project.files[SATELLITE].decode(), re.S | re.M
    )
    (folder / "phrases.yaml").write_text(phrases[1])
    printed = esphome("compile", shutil.copy(HELPERS / "host.yaml", folder))
    assert not re.search(r"components/pww/.*warning", printed)
    (program,) = folder.glob(".esphome/build/listener/**/program")

    def play(samples, **settings):
        # By the time that the silence has been taken, all before it has been reported.
        audio = np.pad(samples, (0, SECOND)).tobytes()
        env = {"HOME": str(folder)} | {name: str(value) for name, value in settings.items()}
        done = subprocess.run(program, input=audio, env=env, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    return play


def fired(log):
    """Each detection's name, as the automation got it, and its first and last frames."""
    spans = re.findall(r"from (\S+) s to (\S+) s", log)
    names = re.findall(r"^heard <(.*?)>$", log, re.DOTALL | re.MULTILINE)
    return [
        (name, round(float(start) * 50), round(float(end) * 50))
        for name, (start, end) in zip(names, spans, strict=True)
    ]


def test_a_host_build_fires_on_the_same_frames_as_the_daemon(host, speech, tmp_path):  # noqa: F811
    audio = np.concatenate([speech, speech[123:] // 8, speech[4567:] // 2])
    phrases = [{"phrase": p.text, "phones": p.phones, "sensitivity": 1} for p in PHRASES]
    (config := tmp_path / "config.yaml").write_text(
        json.dumps({"phrases": phrases}, ensure_ascii=False)
    )
    daemon = [sys.executable, "-m", "pwwd", "--config", config, "--no-verify", "--json"]
    lines = subprocess.check_output([*daemon, "--input", "-"], input=audio.tobytes()).splitlines()
    expected = [
        (line["phrase"], round((line["time"] - line["duration"]) * 50), round(line["time"] * 50))
        for line in map(json.loads, lines)
    ]
    log = host(audio)
    assert fired(log) == expected
    assert {name for name, _, _ in expected} == {"computer", AWKWARD}
    assert "Lost" not in log


@pytest.mark.parametrize(("loss", "lost_frames"), [("GAP_AT", 5), ("FLOOD_AT", 50)])
def test_lost_audio_ends_a_phrase_and_the_next_is_heard(host, speech, loss, lost_frames):  # noqa: F811
    (_, start, end), (name, _, later_end) = fired(host(speech))
    log = host(speech, **{loss: (start + end) // 2 * 320})
    ((heard, _, heard_end),) = fired(log)
    assert heard == name
    assert heard_end == pytest.approx(later_end + lost_frames, abs=4)
    assert re.search(r"Lost \d+ ms of audio", log)


@pytest.mark.parametrize(("stop", "listeners"), [("wait", "10101"), ("restart", "1")])
def test_it_stops_after_a_detection_and_gives_the_microphone_back(host, speech, stop, listeners):  # noqa: F811
    (_, _, end), (_, start, _) = fired(host(speech))
    # Room for whatever the microphone plays before the stop takes effect.
    middle = (end + start) // 2 * 320
    audio = np.concatenate([speech[:middle], np.zeros(2 * SECOND, np.int16), speech[middle:]])
    log = host(np.pad(audio, (0, SECOND)), STOP=stop)
    assert [name for name, _, _ in fired(log)] == ["computer", AWKWARD]
    assert "".join(re.findall(r"listeners: (\S+)", log)) == listeners
