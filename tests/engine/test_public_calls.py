"""The calls of pww.h that the Python binding has no use for."""

import numpy as np
import pytest

from pww.engine import FRAME, ffi, lib
from pww.engine.stream import Search, Stream, to_native_logits
from pww.model.native import native_model
from pww.model.scoring import Scoring
from pww.model.weights import load_model
from tests.engine.logits import SAKURA, logits, say

SEARCH = Search((tuple(SAKURA.split()),), -40, -30, refractory=10)


@pytest.fixture(scope="module")
def model():
    return native_model(load_model(), Scoring())


def search(stream, script):
    return stream.search(to_native_logits(logits(script)))


@pytest.mark.parametrize("offset", range(8))
def test_an_engine_keeps_within_the_buffer_that_it_asked_for(model, offset):
    steps = ffi.new("pww_step[]", SEARCH.steps())
    searches = ffi.new("pww_search[]", [{"steps": steps, **SEARCH.native_fields()}] * 2)
    config = ffi.new("pww_config *", [model.pointer, searches, 2, 0])
    size, kernel = lib.pww_state_size(config), lib.pww_best_kernel()
    room = np.full(size + 72, 0xA5, np.uint8)
    buffer = ffi.from_buffer(room) + 32 + offset
    assert lib.pww_init(buffer, size - 1, config, kernel) == ffi.NULL
    assert lib.pww_init(ffi.NULL, size, config, kernel) == ffi.NULL

    engine, hit = lib.pww_init(buffer, size, config, kernel), ffi.new("pww_hit *")
    rows = to_native_logits(logits(f"-:10 {say(SAKURA)} -:60"))
    lib.pww_feed_logits(engine, ffi.from_buffer("int16_t[]", rows), len(rows))
    assert [lib.pww_next(engine, hit), hit.start] == [lib.PWW_DETECTION, 10]
    assert lib.pww_next(engine, hit) == lib.PWW_DONE
    assert {*room[: 32 + offset], *room[32 + offset + size :]} == {0xA5}


def test_a_gap_ends_a_phrase_but_not_the_clock(model):
    stream = Stream(model, [SEARCH])
    search(stream, f"-:10 {say('S AA K')}")
    lib.pww_skip(stream.engine, 100)
    assert not search(stream, f"{say('UH R AH')} -:60")
    assert [hit.start for hit in search(stream, f"{say(SAKURA)} -:60")] == [200]


@pytest.mark.parametrize(("lost", "detections"), [(1, 0), (500, 1)])
def test_the_refractory_time_runs_on_through_a_gap(model, lost, detections):
    stream, script = Stream(model, [SEARCH]), f"-:10 {say(SAKURA)} -:60"
    assert search(stream, script)
    lib.pww_skip(stream.engine, lost)
    assert len(search(stream, script)) == detections


def test_after_a_gap_the_network_and_the_meter_remember_nothing(model):
    noise = np.random.default_rng(0).normal(0, 100, 8 * FRAME).astype(np.int16)
    fresh, used = Stream(model), Stream(model)
    used.process(noise * 50)
    lib.pww_skip(used.engine, 3)
    for stream in (fresh, used):
        stream.process(noise)
    assert list(used.engine.logits) == list(fresh.engine.logits)
    level = lib.pww_recent_level(used.engine, 50)
    assert level / lib.PWW_ONE == pytest.approx(np.log2((100 / 32768) ** 2), abs=0.4)
