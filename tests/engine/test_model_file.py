import hashlib
import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pww
from pww.detect.verifier import DEFAULT_VERIFIER, Verifier
from pww.model.scoring import Scoring
from pww.model.weights import DEFAULT_MODEL, MAGIC, PREFIX, VERSION, Model, load_model

FILE = DEFAULT_MODEL.read_bytes()
BODY = FILE[PREFIX.size :]
HEADER_END = 4 + struct.unpack_from("<I", BODY)[0]
NOISE = np.random.default_rng(0).integers(-32768, 32768, 8000).astype(np.int16)


def signed(body):
    return PREFIX.pack(MAGIC, VERSION, hashlib.sha256(body).digest()) + body


def is_refused_or_runs(data, folder):
    (path := folder / "model.pww").write_bytes(data)
    try:
        detector = pww.Detector(["hey orbit"], verify=False, model=path)
    except pww.ModelError as error:
        return "\n" not in str(error)
    detector.process(NOISE)
    return detector.time == 0.5


def test_a_model_survives_a_round_trip():
    assert Model.from_bytes(FILE).to_bytes() == FILE


def test_a_file_that_was_fitted_with_no_mid_speech_penalty_gets_none():
    stored = Scoring().to_json()
    del stored["mid_speech_penalty"]
    assert Scoring.from_json(stored).mid_speech_penalty == 0
    assert Scoring.from_json(stored).to_json() == stored


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a pww model"),
        (b"RIFF" + FILE, "not a pww model"),
        (FILE[:-1], "checksum"),
        (FILE[:9000] + bytes([FILE[9000] ^ 1]) + FILE[9001:], "checksum"),
        (FILE[:8] + b"\7" + FILE[9:], "version 7"),
        (signed(BODY + b"\0"), "length"),
        (signed(b""), "malformed"),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, data, cause):
    (tmp_path / "model.pww").write_bytes(data)
    with pytest.raises(pww.ModelError, match=cause):
        load_model(tmp_path / "model.pww")


def test_a_layer_that_could_overflow_is_refused():
    first, *rest = load_model().layers
    with pytest.raises(pww.ModelError, match="overflow"):
        replace(load_model(), layers=(replace(first, bias=np.full_like(first.bias, 2**30)), *rest))


def leaves(value, path=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [path, *(leaf for key, child in children for leaf in leaves(child, (*path, key)))]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.sampled_from(leaves(json.loads(BODY[4:HEADER_END]))[1:]),
    st.sampled_from([None, True, "x", [], {}, [[]], -1, 0, 2.5, 31, 1e300, 2**70, float("nan")])
    | st.integers(-300, 300),
)
def test_any_header_is_refused_or_runs(tmp_path_factory, path, value):
    header = parent = json.loads(BODY[4:HEADER_END])
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    text = json.dumps(header).encode()
    data = signed(struct.pack("<I", len(text)) + text + BODY[HEADER_END:])
    assert is_refused_or_runs(data, tmp_path_factory.getbasetemp())


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(HEADER_END, HEADER_END + 4200) | st.integers(0, len(BODY) - 64),
    st.binary(min_size=1, max_size=64),
)
def test_any_arrays_are_refused_or_run(tmp_path_factory, at, junk):
    data = signed(BODY[:at] + junk + BODY[at + len(junk) :])
    assert is_refused_or_runs(data, tmp_path_factory.getbasetemp())


def test_a_damaged_or_missing_verifier_is_refused_at_once(tmp_path):
    with pytest.raises(pww.ModelError, match="cannot be read"):
        Verifier(tmp_path / "verifier.onnx").check()
    data = bytearray(DEFAULT_VERIFIER.read_bytes())
    data[5_000_000] ^= 1
    (tmp_path / "verifier.onnx").write_bytes(data)
    with pytest.raises(pww.ModelError, match="damaged"):
        Verifier(tmp_path / "verifier.onnx").check()


def test_version_2_keeps_its_own_names_for_the_scoring():
    stored = {
        "intruder_weight": 0.11,
        "haste_cost": 0.12,
        "substitution_price": 0.13,
        "brevity_cost": 0.14,
        "length_cost": 0.15,
    }
    scoring = Scoring(
        insertion_weight=0.11,
        fast_speech_penalty=0.12,
        substitution_penalty=0.13,
        short_phone_penalty=0.14,
        long_phone_penalty=0.15,
        mid_speech_penalty=0,
    )
    assert Scoring.from_json(stored) == scoring
    assert stored.items() <= scoring.to_json().items()
