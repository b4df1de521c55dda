"""The add-on's manifest and options. tests/system runs its image."""

import json
import tomllib
from pathlib import Path

from pww.text.languages import LANGUAGES
from pwwd.config import Flags
from pwwd.daemon.container import config_of

ROOT = Path(__file__).parents[2]
MANIFEST = json.loads((ROOT / "config.json").read_text())


def test_it_asks_for_no_rights_and_publishes_no_port():
    harmless = "name slug version description arch startup discovery watchdog backup options schema"
    assert set(MANIFEST) == {"ports", *harmless.split()}
    assert MANIFEST["ports"] == {"10400/tcp": None}


def test_it_keeps_up_with_the_version_and_the_languages():
    """The store offers an update only when the version changes."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert MANIFEST["version"] == project["version"]
    schema, languages = MANIFEST["schema"], f"list({'|'.join(LANGUAGES)})"
    assert (schema["language"], schema["phrases"][0]["language"]) == (languages, f"{languages}?")


def test_a_phrase_takes_the_shared_options_unless_it_has_its_own(tmp_path):
    own = {"phrase": 'no: "off" #1', "language": "en", "sensitivity": 0, "phones": ""}
    options = {"phrases": [{"phrase": "buenos días"}, own], "sensitivity": 0.7, "language": "es"}
    (tmp_path / "config.yaml").write_text(json.dumps(config_of(options)))
    phrases = Flags(tmp_path / "config.yaml").load().to_phrases()
    assert [(p.text, p.language, p.sensitivity, p.phones) for p in phrases] == [
        ("buenos días", "es", 0.7, None),
        ('no: "off" #1', "en", 0, None),
    ]
