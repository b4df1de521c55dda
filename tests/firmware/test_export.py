"""`pww export`, as a user runs it."""

import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pww import Phrase
from pww.engine.stream import to_fixed
from pww.errors import PhraseError
from pww.export import make_project, write_project
from pww.export.folder import RECORD, ExportError
from pww.model.thresholds import threshold
from pww.resources import ENGINE_SOURCES
from tests.firmware.conftest import contents, export

PHRASES_H = "components/pww/generated/phrases.h"


def test_a_project_is_complete_and_its_engine_unchanged(out):
    printed = export(out, "--phrase", "hey orbit")
    files = contents(out)
    assert re.search(r"^Flash: \d+\.\d KB.*\nRAM: \d+\.\d KB", printed, re.MULTILINE)
    assert {"CMakeLists.txt", "main/CMakeLists.txt", "main/main.c", PHRASES_H} <= files.keys()
    assert {"model_int8.h", "frontend_data.h"} <= {name.split("/")[-1] for name in files}
    assert b"CONFIG_ESP_DEFAULT_CPU_FREQ_MHZ_240=y" in files["sdkconfig.defaults"]
    engine = {path.name: path.read_bytes() for path in ENGINE_SOURCES.glob("*.[ch]")}
    assert contents(out / "components/pww/engine") == engine


def test_another_process_writes_the_same_bytes_without_torch(out, tmp_path):
    arguments = ["--phrase", "hey orbit", "--phrase", "lights on"]
    export(out, *arguments)
    script = "import sys; sys.modules['torch'] = None; from pww.cli import main; main()"
    subprocess.run(
        [sys.executable, "-c", script, "export", *arguments, "--out", tmp_path / "again"],
        env=os.environ | {"PYTHONHASHSEED": "7", "LC_ALL": "C"},
        check=True,
    )
    assert contents(tmp_path / "again") == contents(out)


def test_the_library_exports_without_the_daemon():
    script = "import sys; sys.modules['pwwd'] = None; import pww.cli, pww.export"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_config_gives_its_phones_thresholds_and_gate(out, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text(
        "energy_gate: false\n"
        "phrases:\n"
        "  - lights on\n"
        "  - {phrase: zork, phones: Z AO1 R K AH N, sensitivity: 0.9, refractory: 3, command: ls}\n"
    )
    assert "cannot run the config's commands" in export(out, "--config", config)
    header = (out / PHRASES_H).read_text()
    phrases = [Phrase("lights on"), Phrase("zork", "Z AO R K AH N", 0.9)]
    assert re.findall(r"\.threshold = (\S+),", header) == [
        str(to_fixed(threshold(phrase, verify=False))) for phrase in phrases
    ]
    assert re.findall(r"\.refractory_frames = (\d+)", header) == ["50", "150"]
    assert "/* Z AO R K AH N */" in header
    assert "USE_ENERGY_GATE 0" in header


def test_each_phrase_takes_the_options_after_it(out):
    first = ["--phrase", "one", "--phones", "W AH N S", "--sensitivity", "0.2"]
    export(out, *first, "--phrase", "hey orbit", "--sensitivity", "1")
    phrases = [Phrase("one", "W AH N S", 0.2), Phrase("hey orbit", sensitivity=1)]
    assert (out / PHRASES_H).read_bytes() == make_project(phrases).files[PHRASES_H]


def test_a_board_stays_chosen_and_an_old_sdkconfig_is_pointed_out(out):
    export(out, "--phrase", "hey orbit")
    (out / "sdkconfig").write_text("mine")
    assert "delete it" in export(out, "--phrase", "hey orbit", "--board", "xiao-sense")
    assert "delete it" not in export(out, "--phrase", "lights on")
    choice = (out / "sdkconfig.defaults").read_text().split()[-1]
    assert choice == "CONFIG_PWW_BOARD_XIAO_SENSE=y"
    assert "config PWW_BOARD_XIAO_SENSE\n" in (out / "main/Kconfig.projbuild").read_text()


def test_new_phrases_keep_edits_elsewhere_and_touch_nothing_else(out):
    export(out, "--phrase", "hey orbit")
    (out / "main/main.c").write_text("edited")
    (out / "main/mine.c").write_text("added")
    os.utime(out / "main/pulse.c", (0, 0))
    assert "kept your edited main/main.c" in export(out, "--phrase", "lights on")
    assert "kept your edited main/main.c" in export(out, "--phrase", "lights off")
    assert '"lights off"' in (out / PHRASES_H).read_text()
    assert (out / "main/main.c").read_text() == "edited"
    assert (out / "main/pulse.c").stat().st_mtime == 0

    export(out, "--phrase", "lights off", "--force")
    assert "app_main" in (out / "main/main.c").read_text()
    assert (out / "main/mine.c").read_text() == "added"


def test_a_folder_of_the_first_release_becomes_a_new_one_and_keeps_the_users_hooks(out, tmp_path):
    """The record is the one that it wrote. Its files, 2 MB in all, are stood in for."""
    record = json.loads(Path(__file__).with_name("first-release-export.json").read_bytes())
    old = b"CONFIG_PWW_BOARD_XIAO_SENSE=y\n"
    for name in [*record["files"], "main/my_hooks.c"]:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(old)
    record["files"] = dict.fromkeys(record["files"], hashlib.sha256(old).hexdigest())
    (out / RECORD).write_text(json.dumps(record))

    assert "kept" not in export(out, "--phrase", "sakura")
    export(tmp_path / "new", "--phrase", "sakura", "--board", "xiao-sense")
    assert contents(out) == contents(tmp_path / "new") | {"main/my_hooks.c": old}


def test_the_application_has_room_for_wifi_and_fits_the_flash():
    files = make_project([Phrase("hey orbit")]).files
    assert b"CONFIG_PARTITION_TABLE_CUSTOM=y" in files["sdkconfig.defaults"]
    flash = re.search(rb"FLASHSIZE_(\d+)MB=y", files["sdkconfig.defaults"])[1]
    offset, size = re.search(rb"app, +factory, (\w+), (\d+)M", files["partitions.csv"]).groups()
    assert 2 <= int(size) <= int(flash) - int(offset, 16) / 2**20


def test_an_edit_that_would_be_lost_stops_everything(out):
    write_project({"a": b"1", "b": b"1"}, out)
    (out / "b").write_text("edited")
    before = contents(out)
    with pytest.raises(ExportError, match=r"to b would be lost.*--force"):
        write_project({"a": b"2", "b": b"2"}, out)
    assert contents(out) == before


def test_a_project_of_the_users_own_is_not_overwritten(out):
    out.mkdir()
    (out / "CMakeLists.txt").write_text("mine")
    with pytest.raises(ExportError, match=r"CMakeLists\.txt"):
        export(out, "--phrase", "hey orbit")
    assert contents(out) == {"CMakeLists.txt": b"mine"}


def test_an_older_exports_files_go_unless_edited(out):
    write_project({"old": b"1", "edited": b"1", "crlf": b"1\n", "deleted": b"1"}, out)
    (out / "edited").write_text("mine")
    (out / "crlf").write_bytes(b"1\r\n")
    (out / "deleted").unlink()
    assert write_project({"crlf": b"2\n", "deleted": b"1"}, out).kept == ["edited"]
    assert contents(out).keys() == {"edited", "crlf", "deleted", RECORD}


@pytest.mark.parametrize(
    "record",
    [
        "",
        "[]",
        json.dumps({"version": 2, "files": {}}),
        json.dumps({"version": 1, "files": {"../outside": "0"}}),
    ],
)
def test_a_record_that_cannot_be_trusted_needs_force(out, record):
    write_project({"a": b"1"}, out)
    (out.parent / "outside").write_text("mine")
    (out / RECORD).write_text(record)
    with pytest.raises(ExportError, match="damaged or from a newer"):
        write_project({"a": b"2"}, out)
    assert write_project({"a": b"2"}, out, force=True).written == ["a"]
    assert (out.parent / "outside").exists()


def test_a_failed_write_leaves_the_old_project(out):
    write_project({"a": b"1"}, out)
    (out / "folder").write_text("in the way")
    before = contents(out)
    with pytest.raises(ExportError, match="cannot write"):
        write_project({"a": b"2", "folder/b": b"2"}, out)
    assert contents(out) == before


def test_too_many_phrases_are_warned_of_and_then_refused():
    def many(count):
        return [Phrase(f"phrase {n}", "L AY T S . AA N . N AW") for n in range(count)]

    assert any("over its 100 KB budget" in line for line in make_project(many(20)).warnings)
    with pytest.raises(PhraseError, match="KB of RAM, and the limit"):
        make_project(many(200))
    # Before any is pronounced, which these cannot be.
    with pytest.raises(PhraseError, match="501 phrases"):
        make_project(Phrase(f"桜 {n}") for n in range(501))


@pytest.mark.parametrize(
    "arguments", [[], ["--phrase", "x", "--phones", "QQ"], ["--config", "absent.yaml"]]
)
def test_bad_input_gets_one_line_and_writes_nothing(out, arguments):
    done = subprocess.run(
        [sys.executable, "-m", "pww", "export", "--out", out, *arguments], capture_output=True
    )
    assert done.returncode != 0
    assert len(done.stderr.splitlines()) == 1
    assert not out.exists()


def test_a_phrase_in_another_languages_letters_is_warned_of():
    assert "--language es" in make_project([Phrase("hola señor")]).warnings[0]
