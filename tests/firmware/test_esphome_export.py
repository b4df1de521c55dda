"""`pww export --esphome`, and the component's look-up. tests/system has ESPHome itself."""

import json
import runpy
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from pww import Phrase, PhraseError
from pww.export import make_esphome_project, make_project
from pww.export.esphome import SATELLITE, SECRETS, TABLE
from pww.export.folder import ExportError
from pww.model.thresholds import search_for
from pww.model.weights import load_model
from pww.resources import ENGINE_SOURCES
from tests.firmware.conftest import AWKWARD, contents, export

PHONES = "L AY T S . AA N"


def lookup(out):
    return SimpleNamespace(**runpy.run_path(str(out / "components/pww/phrases.py")))


def change_table(out, **changes):
    (out / TABLE).write_text(json.dumps(json.loads((out / TABLE).read_text()) | changes))


def assert_finds(phrases, phrase):
    phones = (phrase.phones,) if phrase.phones else ()
    found = phrases.search_for(
        phrases.Request(phrase.text, phones, phrase.language, phrase.sensitivity)
    )
    expected = search_for(phrase, False, load_model())
    assert found.fields == expected.native_fields()
    assert list(map(tuple, found.steps)) == expected.steps()


def test_the_component_has_the_desktops_engine_and_the_idf_project_none_of_it(out):
    export(out, "--esphome", "--phrase", "hey orbit")
    engine = {path.name: path.read_bytes() for path in ENGINE_SOURCES.glob("*.[ch]")}
    assert engine.items() <= contents(out / "components/pww").items()
    assert {path.name for path in out.glob("*.yaml")} == {SATELLITE, SECRETS}
    assert "\npww:\n  phrase: hey orbit\n" in (out / SATELLITE).read_text()
    assert not [name for name in make_project([Phrase("hey orbit")]).files if "esphome" in name]


@pytest.mark.parametrize(
    "text", ["on", "No", "42", "a: b # c", "{{ x }}", "a\x85b\u2028 ", AWKWARD]
)
def test_a_phrase_stays_text_in_the_yaml(text):
    phrases = [Phrase(text, PHONES, 0.25, 2.5), Phrase("ey ordenador", language="es")]
    satellite = make_esphome_project(phrases, energy_gate=False).files[SATELLITE]
    reader = YAML()
    reader.version = (1, 1)  # ESPHome's, in which `on` is true
    config = reader.load(satellite)["pww"]
    assert config["phrases"] == [
        {"phrase": text, "sensitivity": 0.25, "phones": [PHONES], "refractory": "2500ms"},
        {"phrase": "ey ordenador", "sensitivity": 0.5, "language": "es"},
    ]
    assert config["energy_gate"] is False


def test_without_pww_it_knows_every_sensitivity_of_all_that_was_ever_exported(out, monkeypatch):
    export(out, "--esphome", "--phrase", "zork", "--phones", PHONES, "--board", "xiao-sense")
    export(out, "--esphome", "--phrase", "hey orbit", "--sensitivity", "0.437")
    assert "pdm: true" in (out / SATELLITE).read_text()
    change_table(out, python="/absent/python")
    monkeypatch.setenv("PATH", "")
    phrases = lookup(out)
    for sensitivity in (0, 0.07, 0.437, 0.5, 0.83, 1):
        assert_finds(phrases, Phrase("hey orbit", sensitivity=sensitivity))
    assert_finds(phrases, Phrase("zork", PHONES))
    with pytest.raises(phrases.PhraseError, match="run `pww export --esphome --phrase=zork --out"):
        assert_finds(phrases, Phrase("zork"))
    change_table(out, python="/bin/false")  # as when pwwd has been uninstalled from it
    with pytest.raises(phrases.PhraseError, match=r"pww failed \(1\): run `pww export"):
        assert_finds(phrases, Phrase("zork"))


def test_another_phrase_is_put_to_pww_whatever_the_daemons_config(out, tmp_path):
    export(out, "--esphome", "--phrase", "hey orbit")
    (tmp_path / "config/pwwd").mkdir(parents=True)
    (tmp_path / "config/pwwd/config.yaml").write_text("sensitivity: [")
    phrases, phrase = lookup(out), Phrase("ey ordenador", sensitivity=0.3, language="es")
    assert_finds(phrases, phrase)
    with pytest.raises(phrases.PhraseError, match=r"^(?!pww).*unknown phone 'QQ'"):
        assert_finds(phrases, replace(phrase, phones="S QQ"))
    change_table(out, engine="another")
    with pytest.raises(phrases.PhraseError, match="another version of pww"):
        assert_finds(phrases, phrase)


def test_a_new_export_keeps_an_edited_yaml_and_never_touches_the_secrets(out, tmp_path):
    for folder in (out, tmp_path / "other"):
        export(folder, "--esphome", "--phrase", "hey orbit")
    assert (out / SECRETS).read_text() != (tmp_path / "other" / SECRETS).read_text()
    assert (out / SECRETS).stat().st_mode & 0o077 == 0
    for name in (SATELLITE, SECRETS):
        (out / name).write_text("mine")
    assert f"kept your edited {SATELLITE}" in export(out, "--esphome", "--phrase", "lights on")
    assert (out / SATELLITE).read_text() == "mine"
    assert "lights on" in (out / TABLE).read_text()
    export(out, "--esphome", "--phrase", "lights on", "--force")
    assert "phrase: lights on" in (out / SATELLITE).read_text()
    assert (out / SECRETS).read_text() == "mine"


@pytest.mark.parametrize(("first", "second"), [([], ["--esphome"]), (["--esphome"], [])])
def test_one_kind_of_export_does_not_replace_the_other(out, first, second):
    export(out, "--phrase", "hey orbit", *first)
    before = contents(out)
    with pytest.raises(ExportError, match="--esphome"):
        export(out, "--phrase", "hey orbit", "--force", *second)
    assert contents(out) == before


def test_the_export_and_the_component_refuse_the_same_excess_of_phrases(out):
    export(out, "--esphome", "--phrase", "zork", "--phones", PHONES)
    phrases = lookup(out)
    search = phrases.search_for(phrases.Request("zork", (PHONES,), "en", 0.5))
    excess = next(count for count in range(500) if phrases.memory_problem([search] * count))
    assert excess > 20
    with pytest.raises(PhraseError, match="KB of RAM"):
        make_esphome_project(Phrase(f"zork {n}", PHONES) for n in range(excess))
