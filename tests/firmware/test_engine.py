"""The exported engine gives the desktop's bits on other processors, with every kernel."""

import struct
import subprocess
from functools import cache

import numpy as np
import pytest

from pww.engine import lib
from pww.engine.stream import Hit, Stream, engine_logits
from pww.model.native import native_model
from pww.model.thresholds import search_for
from pww.model.weights import load_model
from tests.firmware.conftest import PHRASES
from tests.firmware.toolchains import (
    AARCH64,
    HELPERS,
    HOST,
    LIKE_S3,
    LX106,
    WARNINGS,
    component_sources,
    includes,
    require,
    run,
)

PLAIN, BEST, ESP_DSP = 0, 254, 255


@pytest.fixture(scope="module")
def build(project, host_component, tmp_path_factory):
    @cache
    def program_for(toolchain):
        folder = tmp_path_factory.mktemp("engine")
        sources, objects = [HELPERS / "run_engine.c"], host_component
        if toolchain is not HOST:
            sources, objects = (
                [*sources, *component_sources(project), HELPERS / "dot_product.c"],
                [],
            )
        objects = objects + toolchain.compile(sources, folder, includes(project))
        return toolchain.link(objects, folder / "run_engine")

    return program_for


def parse(output):
    name, rest = output.split(b"\n", 1)
    logits, hits, at = [], [], 1
    while at < len(rest):
        layout = struct.Struct("<x7q" if rest[at] == ord("H") else f"<x{lib.PWW_LOGITS}h")
        fields = layout.unpack_from(rest, at)
        if rest[at] == ord("H"):
            hits.append(Hit(*fields))
        else:
            logits.append(fields)
        at += layout.size
    return name.decode(), rest[:1] == b"+", np.array(logits), hits


@pytest.mark.parametrize(
    ("toolchain", "core", "kernel", "expected_kernel", "frames_per_pass"),
    [
        pytest.param(HOST, None, ESP_DSP, "esp-dsp", 3, id="host-sanitised-esp-dsp"),
        pytest.param(LX106, None, BEST, "plain", 1, id="xtensa-gcc"),
        pytest.param(LX106, None, ESP_DSP, "esp-dsp", 4, id="xtensa-gcc-esp-dsp"),
        pytest.param(LIKE_S3, None, ESP_DSP, "esp-dsp", 8, id="xtensa-windowed-esp-dsp"),
        pytest.param(AARCH64, "cortex-a72", BEST, "neon", 5, id="raspberry-pi-4"),
        pytest.param(AARCH64, "cortex-a76", BEST, "sdot", 8, id="raspberry-pi-5"),
    ],
)
def test_real_speech_gives_the_desktops_logits_and_detections(
    build, speech, toolchain, core, kernel, expected_kernel, frames_per_pass
):
    command = [*toolchain.emulator, *(["-cpu", core] if core else []), build(toolchain)]
    output = run(*command, stdin=bytes([kernel, frames_per_pass]) + speech.tobytes())
    name, passed_self_test, logits, hits = parse(output)

    model = load_model()
    searches = [search_for(phrase, False, model) for phrase in PHRASES]
    assert (name, passed_self_test) == (expected_kernel, True)
    np.testing.assert_array_equal(logits, engine_logits(native_model(model), speech))
    assert hits == Stream(native_model(model), searches, gate=True).process(speech)
    assert {hit.phrase for hit in hits} == {0, 1}


def test_the_self_test_passes_on_xtensa_without_recordings(build):
    assert run(*LX106.emulator, build(LX106), stdin=bytes([PLAIN, 1])) == b"plain\n+"


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ("a, b, &sum, 32", 0, ""),
        ("a + 1, b, &sum, 16", 71, ""),
        ("a, b + 8, &sum, 16", 71, ""),
        ("a, b, &sum, 24", 72, ""),
        ("a + 16, b, &sum, 32", 1, "global-buffer-overflow"),
        ("a, b + 16, &sum, 32", 1, "global-buffer-overflow"),
    ],
)
def test_the_stand_in_enforces_esp_dsps_rules(
    host_component, tmp_path, arguments, status, complaint
):
    source = tmp_path / "caller.c"
    source.write_text(
        '#include "dsps_dotprod.h"\n'
        "static _Alignas(16) int8_t a[48], b[48];\n"
        f"int main(void) {{ int32_t sum; return dsps_dp_s8({arguments}); }}\n"
    )
    objects = [*HOST.compile([source], tmp_path, [f"-I{HELPERS}"]), host_component[-1]]
    done = subprocess.run(
        [HOST.link(objects, tmp_path / "caller")],
        capture_output=True,
        text=True,
        env={"ASAN_OPTIONS": "symbolize=0:detect_leaks=0"},
    )
    assert done.returncode == status
    assert complaint in done.stderr


def test_all_headers_are_valid_in_esphomes_cpp(project):
    """ESPHome includes every header of a component in its main.cpp."""
    require("g++")
    source = "".join(f'#include "{path}"\n' for path in (project / "components").rglob("*.h"))
    flags = [*WARNINGS, "-std=gnu++20", "-fsyntax-only", *includes(project)]
    run("g++", *flags, "-xc++", "-", stdin=source.encode())


@pytest.mark.parametrize("header", ["pww.h", "pww_esp.h", "hooks.h"])
def test_public_headers_are_valid_cpp_and_hide_the_state(project, header):
    require("g++")
    flags = [*WARNINGS, "-std=c++11", "-pedantic", "-fsyntax-only", *includes(project)]
    run("g++", *flags, "-xc++", "-", stdin=f'#include "{header}"\n'.encode())
    text = run("g++", "-E", *includes(project), "-xc++", "-", stdin=f'#include "{header}"'.encode())
    assert b"struct pww_engine pww_engine;" in text
    assert b"pww_private.h" not in text
