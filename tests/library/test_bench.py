from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from pww.cli import pww
from pww.errors import PwwError
from pww.tools.bench.measure import measure
from pww.tools.bench.streams import STANDARD, Material
from pww.tools.bench.systems import Event
from pww.tools.recordings import read_recordings


@pytest.fixture(scope="module")
def folders(clips, talk, tmp_path_factory):
    top = tmp_path_factory.mktemp("bench")
    for name in ("phrases/smart-mirror", "background", "noise"):
        (top / name).mkdir(parents=True)
    for path in sorted((clips / "smart-mirror").iterdir())[:5]:
        (top / "phrases/smart-mirror" / path.name).symlink_to(path)
    (top / "phrases/smart-mirror/broken.flac").write_text("no audio")
    soundfile.write(top / "background/talk.wav", talk[: 30 * 16_000], 16_000)
    soundfile.write(top / "noise/hiss.wav", np.random.default_rng(0).normal(0, 0.1, 16_000), 16_000)
    return {name: top / name for name in ("phrases", "background", "noise")}


def test_the_figure_is_taken_at_the_loosest_threshold_with_two_false_accepts(folders):
    class Scripted:
        name, settings, default_setting = "scripted", (1,), 1

        def knows(self, phrase):
            return True

        def default_score(self, phrase):
            return 8.5

        def listen(self, phrases, clips, setting):
            ends = np.cumsum([len(clip) for clip in clips]) / 16_000
            if len(ends) == 1:
                return [Event(phrases[0], 1, score) for score in (9, 7, 5, 3)]
            return [
                Event(phrases[0], end - 0.1, score)
                for end, score in zip(ends, (10, 8, 6, 4), strict=False)
            ]

    material = Material(**folders)
    result = measure(Scripted(), material, material.background_stream(), [STANDARD])
    (phrase,) = result.phrases.values()
    assert (phrase.best.false_accepts, phrase.best.missed) == (2, 0.4)
    assert (phrase.default.false_accepts, phrase.default.missed) == (1, 0.8)


def test_one_file_or_the_current_folder_can_be_a_source(folders, monkeypatch):
    monkeypatch.chdir(folders["phrases"] / "smart-mirror")
    material = Material(Path(), folders["background"] / "talk.wav", folders["noise"] / "hiss.wav")
    assert list(material.phrases) == ["smart mirror"]
    assert material.background_stream().seconds == 30


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(b"\xff" * 9999, "not a list of recordings"), (b'{"path": "a.wav"}', "no 'audio' field")],
    ids=["binary", "misnamed field"],
)
def test_a_wrong_manifest_gets_a_short_line(tmp_path, content, complaint):
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(PwwError, match=complaint) as caught:
        read_recordings(tmp_path / "list")
    assert len(str(caught.value)) < 400


def test_the_command_prints_tables_and_draws_a_plot(folders, tmp_path):
    for package in ("matplotlib", "pocketsphinx"):
        pytest.importorskip(package, reason="needs the `bench` extra")
    options = [f"--{name}={path}" for name, path in folders.items()]
    near = ["--near", "smart mirror", "mirror", "--near", "smart mirror", "purple zebra"]
    result = CliRunner().invoke(
        pww, ["bench", *options, "--conditions", *near, f"--plot={tmp_path}/a.png"]
    )
    assert result.exit_code == 0, result.output
    assert "Left out 1 unreadable" in result.stderr
    row = next(line for line in result.stdout.splitlines() if line.startswith("| pww |"))
    _, missed, _, cpu, delay, _ = (cell.strip(" %") for cell in row.strip("|").split("|"))
    assert float(missed) <= 20
    assert float(cpu) > 0
    assert float(delay) > 0
    assert "talker" in result.stdout
    *_, fired, not_fired, _ = result.stdout.splitlines()[-2].strip("|").split("|")
    assert float(fired.strip(" %")) > float(not_fired.strip(" %")) == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
