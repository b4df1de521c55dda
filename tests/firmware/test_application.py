"""The whole application, compiled for this machine and run on the simulated board in c/."""

import json
import re
import sys
from functools import cache

import numpy as np
import pytest

from pww import Detection, Detector
from pww.detect.detector import DECIBELS
from pww.export.project import APPLICATION_RAM
from tests.firmware.conftest import AWKWARD, PHRASES
from tests.firmware.toolchains import HELPERS, HOST, includes, require, run

IDF_HEADERS = (
    *("driver/gpio.h", "driver/i2s_pdm.h", "driver/i2s_std.h"),
    *("esp_attr.h", "esp_log.h", "esp_timer.h"),
    *("freertos/FreeRTOS.h", "freertos/queue.h", "freertos/task.h"),
)
VARIANTS = {
    "i2s": {},
    "pdm": {"PDM": 1, "GAIN_DB": 12, "PULSE_GPIO": -1, "FRAMES_PER_PASS": 8},
    "right": {"RIGHT_SLOT": 1, "GAIN_DB": 42, "PULSE_LOW": 1, "FRAMES_PER_PASS": 2},
    "plain": {"DEBUG": 0, "DUMP_AUDIO": 0},
}
WAKING = 4800  # samples that are thrown away while the microphone starts
SECOND = 16000


@pytest.fixture(scope="module")
def objects_of(project, host_component, tmp_path_factory):
    kconfig = (project / "main/Kconfig.projbuild").read_text()
    defaults = re.findall(r"config PWW_(\w+)\n(?:(?!.*config ).+\n)*? +default (\d+)\n", kconfig)

    @cache
    def compiled(variant):
        folder = tmp_path_factory.mktemp(variant)
        for name in IDF_HEADERS:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text('#include "idf.h"\n')
        settings = dict(defaults) | {"DEBUG": 1, "DUMP_AUDIO": 1, "STATUS_SECONDS": 1}
        settings |= VARIANTS[variant]
        lines = [f"#define CONFIG_PWW_{name} {value}\n" for name, value in settings.items()]
        (folder / "sdkconfig.h").write_text("".join(lines))
        sources = sorted((project / "main").glob("*.c"))
        return HOST.compile(sources, folder, [f"-I{folder}", *includes(project)])

    return compiled


@pytest.fixture(scope="module")
def board(project, host_component, objects_of, tmp_path_factory):
    """Plays audio to one variant of the firmware, and returns its console."""
    folder = tmp_path_factory.mktemp("board")
    common = host_component + HOST.compile([HELPERS / "board.c"], folder, ["-Wno-unused-parameter"])

    @cache
    def program(variant):
        if variant != "codec":
            return HOST.link(objects_of(variant) + common, folder / variant)
        require("g++")
        flags = ["-fno-exceptions", *includes(project)]
        hooks = HOST.compile([HELPERS / "user_hooks.cpp"], folder, flags)
        return HOST.link(objects_of("plain") + hooks + common, folder / variant)

    def play(variant, audio, **settings):
        env = {name: str(value) for name, value in settings.items()}
        return run(program(variant), stdin=audio.tobytes(), env=env).decode()

    return play


def noise(seconds, size):
    return np.random.default_rng(1).normal(0, size, round(seconds * SECOND))


def on_i2s(values, slot=0):
    """24-bit values in one of two 32-bit slots, with rubbish in the bits that nothing drives."""
    pairs = np.random.default_rng(2).integers(0, 256, (WAKING + len(values), 2), np.int32)
    pairs[:WAKING, slot] = np.resize([2**31 - 1, -(2**31)], WAKING)
    pairs[WAKING:, slot] |= np.rint(values).astype(np.int32) << 8
    return pairs


def on_pdm(values, slot=0):
    pairs = np.zeros((WAKING + len(values), 2), np.int16)
    pairs[WAKING:, 1 - slot] = np.rint(values)  # ESP-IDF documents the right slot as coming first
    return pairs


def dumped(console):
    """By the command that docs/firmware.md gives, from a log with a serial port's line ends."""
    log = console.replace("\n", "\r\n").encode()
    return np.frombuffer(run("sh", "-c", "sed -n 's/^pcm //p' | base64 -di", stdin=log), "<i2")


def json_lines(console):
    return [line for line in console.splitlines() if line.startswith("{")]


def desktop_lines(samples):
    return [found.to_json() for found in Detector(PHRASES, verify=False).process(samples)]


def warnings(console):
    return "\n".join(line for line in console.splitlines() if line.startswith(("W ", "E ")))


@pytest.mark.parametrize(
    ("variant", "wire", "pins"),
    [
        ("i2s", lambda speech: on_i2s(speech * 16.0 + 300_000), "I2S with SCK 4, WS 5, SD 6"),
        ("right", lambda speech: on_i2s(speech - 2_000_000.0, slot=1), "pin 6 is pulled down"),
        ("pdm", lambda speech: on_pdm(speech / 8 + 1300), "PDM with clock 42, data 41"),
    ],
)
def test_a_microphone_gives_the_daemons_lines_for_the_audio_that_is_dumped(
    board, speech, variant, wire, pins
):
    console = board(variant, wire(speech + noise(len(speech) / SECOND, 20)))
    assert pins in console
    assert "self-test passed" in console
    assert not warnings(console)
    assert len(dumped(console)) == len(speech)
    assert json_lines(console) == desktop_lines(dumped(console))
    assert {json.loads(line)["phrase"] for line in json_lines(console)} == {"computer", AWKWARD}


@pytest.mark.parametrize(
    ("variant", "wire", "gain_db"),
    [
        ("i2s", lambda tone: on_i2s(tone * 256 - 4_000_000), 18),
        ("right", lambda tone: on_i2s(tone * 256 + 4_000_000, slot=1), 42),
        ("pdm", lambda tone: on_pdm(tone + 9000), 12),
    ],
)
def test_conversion_removes_the_offset_and_applies_the_gain(board, variant, wire, gain_db):
    tone = 200 * np.sin(2 * np.pi * np.arange(2 * 2560) / 16)
    heard = dumped(board(variant, wire(tone)))
    np.testing.assert_allclose(heard, tone * 10 ** (gain_db / 20), atol=10 ** (gain_db / 20) * 9)
    assert heard[2560:].std() == pytest.approx(tone.std() * 10 ** (gain_db / 20), rel=0.01)
    assert abs(heard[2560:].mean()) < 1


def test_the_daemon_replays_a_dump_to_the_same_lines(board, speech, tmp_path):
    console = board("i2s", on_i2s(speech * 16.0))
    config = tmp_path / "config.yaml"
    phrases = [{"phrase": p.text, "phones": p.phones, "sensitivity": 1} for p in PHRASES]
    config.write_text(json.dumps({"phrases": phrases}, ensure_ascii=False), encoding="utf-8")
    daemon = [sys.executable, "-m", "pwwd", "--config", config, "--no-verify", "--json"]
    replayed = run(*daemon, "--input", "-", stdin=dumped(console).tobytes())
    assert replayed.decode().splitlines() == json_lines(console) != []


def test_sound_below_the_sixteenth_bit_is_kept(board):
    heard = dumped(board("i2s", on_i2s(np.resize([100, -100], 2560))))
    assert set(heard[1280:]) == {3, -3}


def test_loud_sound_saturates_and_is_reported(board):
    loudest = np.resize([2**23 - 1] * 8 + [-(2**23)] * 8, 2 * SECOND)
    console = board("right", on_i2s(loudest, slot=1))
    np.testing.assert_array_equal(dumped(console)[320:], loudest[320:] >> 8)
    assert "clipping: lower the gain" in warnings(console)


@pytest.mark.parametrize(
    ("variant", "audio", "complaint"),
    [
        ("i2s", on_i2s(np.zeros(2 * SECOND)), "is dead"),
        ("right", on_i2s(noise(2, 1) // 9 + 70_000, slot=1), "is dead"),
        ("pdm", on_pdm(np.full(2 * SECOND, -32768)), "is dead"),
        ("codec", np.zeros(2 * SECOND, np.int16), "is dead"),
        ("i2s", on_i2s(noise(2, 375), slot=1), "other left/right slot"),
        ("right", on_i2s(noise(2, 375), slot=0), "other left/right slot"),
        ("pdm", on_pdm(noise(2, 2), slot=1), "other left/right slot"),
    ],
)
def test_a_silent_microphone_is_diagnosed(board, variant, audio, complaint):
    assert complaint in warnings(board(variant, audio))


def test_a_quiet_room_is_no_fault_and_ends_one(board):
    console = board("plain", on_i2s(np.concatenate([np.zeros(2 * SECOND), noise(3.2, 375)])))
    before, after = console.split("sounds right again")
    assert "is dead" in warnings(before)
    assert not warnings(after)


def test_a_source_that_stops_is_reported(board):
    assert "no audio is arriving" in warnings(
        board("plain", on_i2s(noise(0.1, 375)), OUTLAST_AUDIO=3)
    )


def test_a_wrong_kernel_stops_the_firmware(board):
    console = board("plain", on_i2s(noise(1, 375)), DOT_PRODUCT_ERROR=1)
    assert "self-test FAILED, not listening; esp-dsp" in warnings(console)
    assert "listening for" not in console


@pytest.mark.parametrize(("pass_us", "over_budget"), [(24_000, False), (48_000, True)])
def test_frame_time_is_reported(board, pass_us, over_budget):
    console = board("plain", on_i2s(noise(1.2, 375)), ENGINE_US=pass_us)
    assert f"takes {pass_us // 4} us, at worst {pass_us // 4} us" in console
    assert "dropped so far: 0 ms" in console
    assert ("over their 10 ms budget" in warnings(console)) == over_budget


def test_audio_that_the_driver_drops_is_reported(board):
    assert "dropped 30 ms" in warnings(board("plain", on_i2s(noise(1.2, 375)), OVERFLOWS=3))


def test_a_codec_and_a_hook_replace_the_defaults(board, speech):
    console = board("codec", speech, HOOK_MS=100)
    assert json_lines(console) == desktop_lines(speech) != []
    assert 'hook: computer, also known as "computer"\n' in console
    assert f"hook: {AWKWARD}, also known as {json.dumps(AWKWARD)}\n" in console
    assert "I2S" not in console
    assert "dropped" not in warnings(console)


def test_the_two_sides_of_a_gap_do_not_join_into_a_phrase(board, speech):
    """The driver says that it lost a block in the middle of the first phrase."""
    first, *later = map(json.loads, json_lines(board("plain", on_i2s(speech * 16.0))))
    middle = round((first["time"] - first["duration"] / 2) * 100) + WAKING // 160
    console = board("plain", on_i2s(speech * 16.0), OVERFLOW_AT=middle)
    assert [json.loads(line)["phrase"] for line in json_lines(console)] == [
        line["phrase"] for line in later
    ]


def test_after_the_queue_overflows_it_starts_afresh_and_keeps_time(board, speech):
    first = Detector(PHRASES, verify=False).process(speech)[0]
    said = speech[: round((first.time + 0.3) * 50) * 320]
    audio = np.concatenate([said, noise(1.5, 3).astype(np.int16), said, np.zeros(SECOND, np.int16)])
    console = board("codec", audio, HOOK_MS=600)
    _, second = map(json.loads, json_lines(console))
    assert second["time"] == pytest.approx(len(said) / SECOND + 1.5 + first.time, abs=0.07)


def test_audio_that_a_slow_hook_drops_is_reported(board, speech):
    console = board("codec", np.pad(speech, (0, 2 * SECOND)), HOOK_MS=600)
    assert 300 <= int(re.search(r"dropped (\d+) ms", warnings(console))[1]) <= 800


@pytest.mark.parametrize(("variant", "slot", "active"), [("i2s", 0, 1), ("right", 1, 0)])
def test_each_detection_pulses_the_pin(board, speech, variant, slot, active):
    console = board(variant, on_i2s(speech * (16.0 if active else 1), slot))
    changes = np.array(re.findall(r"pin 2 goes to (\d) at (\d+) ms", console), int)
    assert list(changes[:, 0]) == [1 - active] + [active, 1 - active] * len(json_lines(console))
    assert set(changes[2::2, 1] - changes[1::2, 1]) == {200}
    assert console.index("pin 2 goes") < console.index("pin 2 is an output")


def test_only_debugging_shows_levels_scores_and_audio(board, speech):
    console, quiet = (board(variant, on_i2s(speech * 16.0)) for variant in ("i2s", "plain"))
    found = next(
        line for line in map(json.loads, json_lines(console)) if line["phrase"] == "computer"
    )
    assert f'"computer" scored {found["score"]}, and needs -' in console
    assert max(map(float, re.findall(r"level (\S+) dB", console))) >= found["level_db"]
    assert json_lines(quiet) == json_lines(console)
    assert not re.search("pcm |scored|level ", quiet)


def test_every_number_is_written_as_python_writes_it(project, objects_of, tmp_path):
    source = tmp_path / "numbers.c"
    source.write_text(
        '#include "report.h"\n'
        "int main(void) { for (int64_t i = 0; i < 16000; i++) {\n"
        "  pww_hit hit = {.start = i * i * 99 - i % 300, .end = i * i * 99, .score = -i,\n"
        "                 .level = 100 - i};\n"
        '  report_detection("\\"x\\"", &hit); } }\n'
    )
    report = [path for path in objects_of("plain") if path.stem == "report"]
    program = HOST.link(
        HOST.compile([source], tmp_path, includes(project)) + report, tmp_path / "n"
    )
    assert run(program, env={"ASAN_OPTIONS": "detect_leaks=0"}).decode().splitlines() == [
        Detection(
            "x", i * i * 99 / 50, -i / 256, max(i % 300, 1) / 50, round((100 - i) * DECIBELS, 1), 0
        ).to_json()
        for i in range(16000)
    ]


def test_nothing_calls_the_heap(host_component, objects_of):
    needed = run("nm", "-u", *host_component, *objects_of("i2s"), *objects_of("pdm")).decode()
    assert "xQueueCreateStatic" in needed
    assert not re.findall(r" U (?!__asan)\w*(?:alloc|strdup|asprintf)\w*", needed)


def test_the_export_counts_the_applications_ram(objects_of):
    symbols = map(str.split, run("nm", "-S", *objects_of("plain")).decode().splitlines())
    static = sum(int(s[1], 16) for s in symbols if len(s) == 4 and s[2] == "b")
    dma_buffers, task_records = 4 * 160 * 8, 800
    assert 0 <= APPLICATION_RAM - (static + dma_buffers + task_records) < 2000


def test_the_sources_and_kconfig_name_the_same_settings(project):
    texts = [path.read_text() for path in (project / "main").glob("*.c")]
    used = set(re.findall(r"CONFIG_(PWW_\w+)", "".join(texts)))
    defined = set(re.findall(r"config (PWW_\w+)", (project / "main/Kconfig.projbuild").read_text()))
    assert used == {name for name in defined if not name.startswith("PWW_BOARD_")}
