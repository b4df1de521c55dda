import numpy as np
import pytest
from hypothesis import given, settings

from pww.audio import read_audio
from pww.engine import ffi, lib
from pww.engine.frontend import features, make_tables
from pww.model.weights import load_model
from tests.engine.signals import SECOND, hostile_audio

TABLES = make_tables()


def engine_decibels(samples):
    tables = np.concatenate(list(TABLES.values()))
    frontend, out, rows = ffi.new("pww_frontend *"), ffi.new("int8_t[40]"), []
    lib.pww_frontend_reset(frontend)
    for hop in samples[: len(samples) // 160 * 160].reshape(-1, 160):
        lib.pww_frontend_run(
            frontend,
            ffi.from_buffer("pww_tables *", tables),
            ffi.from_buffer("int16_t[]", hop),
            1,
            out,
        )
        rows.append(list(frontend.log_mel))
    return np.array(rows) / 256 * 10 * np.log10(2)


def float_decibels(samples):
    padded = np.r_[np.zeros(241), samples]
    windows = np.lib.stride_tricks.sliding_window_view(padded[1:] - 31 / 32 * padded[:-1], 400)[
        ::160
    ]
    power = np.abs(np.fft.rfft(windows * np.hanning(401)[:-1] * 256, 512)) ** 2
    corners = 700 * np.expm1(np.linspace(np.log1p(60 / 700), np.log1p(7600 / 700), 42))
    triangles = [
        np.interp(np.arange(257) * 31.25, corners[b : b + 3], [0, 256, 0]) for b in range(40)
    ]
    return 10 * np.log10(power @ np.transpose(triangles) + 1)


def assert_close(samples):
    """16-bit rounding errs by a share of the loudest band, and by about one step of the input."""
    expected, found = 10 ** (float_decibels(samples) / 20), 10 ** (engine_decibels(samples) / 20)
    one_step = 10 ** (
        float_decibels(np.random.default_rng(0).standard_normal(SECOND)).mean(0).max() / 20
    )
    assert (np.abs(found - expected) <= 0.015 * expected.max(1, keepdims=True) + one_step).all()


def test_speech_matches_a_floating_point_front_end(clips):
    assert_close(read_audio(clips / "computer" / "01.opus"))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(hostile_audio())
def test_no_audio_overflows_the_spectrum(samples):
    assert_close(samples)


@pytest.mark.parametrize("change", [lambda x: x // 16, lambda x: x + 6000])
def test_gain_and_offset_leave_the_features_alone(change):
    noise = np.random.default_rng(0).normal(0, 3000, 5 * SECOND).astype(np.int16)
    assert np.abs(features(noise)[400:] - features(change(noise))[400:])[:, 2:].mean() < 0.5


def test_the_shipped_model_was_trained_on_these_tables():
    assert all(np.array_equal(table, load_model().tables[name]) for name, table in TABLES.items())
