import platform

import numpy as np
import pytest
from hypothesis import given, settings

from pww.audio import read_audio
from pww.detect.verifier import DEFAULT_VERIFIER
from pww.engine import ffi, kernels, lib
from pww.engine.frontend import features
from pww.engine.stream import Stream, engine_logits
from pww.model.native import native_model
from pww.model.thresholds import search_for
from pww.model.weights import load_model
from pww.text.phrase import Phrase
from pww.tools.reference import integer_logits
from tests.engine.signals import SECOND, hostile_audio


def assert_all_kernels_equal_numpy(samples):
    model, whole = load_model(), samples[: len(samples) // 320 * 320]
    expected = integer_logits(model, features(whole))
    for name, kernel in kernels().items():
        assert np.array_equal(engine_logits(native_model(model), whole, kernel), expected), name


def test_the_engine_equals_the_numpy_pass_on_speech(clips):
    assert_all_kernels_equal_numpy(read_audio(clips / "computer" / "00.opus"))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(hostile_audio())
def test_no_audio_overflows_the_network(samples):
    assert_all_kernels_equal_numpy(samples)


def test_a_vector_kernel_is_chosen():
    if platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("this processor has only the plain kernel")
    assert lib.pww_best_kernel() != kernels()["plain"]


@pytest.mark.parametrize("columns", [32, 96, 128, 160, 192, 256])
@pytest.mark.parametrize("weight", [-127, 127])
def test_kernels_do_not_saturate_at_the_extremes(columns, weight):
    weights, inputs = np.full(17 * columns, weight, np.int8), np.full(4 * columns, 127, np.int8)
    for kernel in kernels().values():
        sums = ffi.new("int32_t[48]")
        kernel(
            ffi.from_buffer("int8_t[]", weights),
            16,
            columns,
            ffi.from_buffer("int8_t[]", inputs),
            3,
            sums,
        )
        assert set(sums) == {127 * weight * columns}


@pytest.mark.parametrize("frames", [1, 3, 7])
def test_frames_to_a_call_change_nothing(frames):
    samples = np.random.default_rng(0).normal(0, 900, 42 * 320).astype(np.int16)
    model = native_model(load_model())
    stream = Stream(model)
    for block in samples.reshape(-1, frames * 320):
        stream.process(block)
    last = np.frombuffer(ffi.buffer(stream.engine.logits), np.int16).reshape(-1, lib.PWW_LOGITS)
    assert np.array_equal(last[frames - 1], engine_logits(model, samples)[-1])


def test_the_state_and_the_verifier_fit_their_budgets():
    steps = len(search_for(Phrase("hey purple zebra"), False, load_model()).steps())
    state = ffi.sizeof("pww_engine") + ffi.sizeof("pww_phrase") + steps * ffi.sizeof("pww_paths")
    assert state <= 64_000
    assert DEFAULT_VERIFIER.stat().st_size <= 25_000_000


def test_digital_silence_gives_flat_features():
    assert set(features(np.zeros(SECOND, np.int16)).ravel()) == {lib.PWW_FEATURE_ZERO}
