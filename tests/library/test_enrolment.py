import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from ruamel.yaml import YAML

import pww
from pww.enrol import BadTakeError, Take, enrol, next_utterance
from pww.text.rivals import soundalikes
from pwwd.cli.check import command as check_command
from tests.library.test_hearing import count
from tests.sound_server import SoundServer, private_environment


def pwwd(home, *arguments):
    command = [sys.executable, "-m", "pwwd", *map(str, arguments)]
    return subprocess.run(command, env=private_environment(home), capture_output=True, text=True)


def check(folder, *arguments):
    (folder / "config.yaml").touch()
    options = ["--config", str(folder / "config.yaml")]
    return CliRunner().invoke(check_command, [*arguments, *options], catch_exceptions=False).stdout


@pytest.mark.parametrize("name", ["komputor", "компьютер", "lamp"])
def test_takes_teach_a_name_whose_spelling_does_not_help(takes, name):
    recordings = takes("computer", 24)
    enrolment = enrol(name, [Take.from_samples("take", x) for x in recordings[:4]])
    phrase = pww.Phrase(name, tuple(" ".join(phones) for phones in enrolment.pronunciations))
    assert count(recordings[4:], phrase) >= 16
    assert ("L", "AE", "M", "P") not in enrolment.pronunciations


def test_bad_takes_are_left_out_by_name_and_the_config_keeps_its_comments(takes, clips, tmp_path):
    good = takes("smart mirror", 5)
    bad = {
        "silent": good[0] * 0,
        "clipped": (good[4] * 40.0).clip(-32768, 32767),
        "odd": takes("computer", 1)[0],
    }
    for name, samples in ({f"good{n}": x for n, x in enumerate(good[:4])} | bad).items():
        soundfile.write(tmp_path / f"{name}.wav", samples.astype(np.int16), 16_000)
    config = tmp_path / "config.yaml"
    config.write_text("phrases:\n  - spiegel  # in the hall\n")

    result = pwwd(
        tmp_path, "enroll", "spiegel", *sorted(tmp_path.glob("*.wav")), "--config", config
    )
    assert result.returncode == 0, result.stderr
    left_out = [line for line in result.stderr.splitlines() if line.startswith("Left out")]
    assert len(left_out) == 3
    assert all(any(f"{name}.wav" in line for line in left_out) for name in bad)
    assert "# in the hall" in config.read_text()
    assert (
        YAML(typ="safe").load(config.read_text())["phrases"][0]["phones"]
        == result.stdout.splitlines()
    )
    listened = pwwd(
        tmp_path, "--config", config, "--json", "--input", clips / "smart-mirror" / "08.opus"
    )
    assert json.loads(listened.stdout)["phrase"] == "spiegel"


def test_takes_can_be_spoken_into_the_microphone(takes, tmp_path):
    spoken = iter(takes("computer", 8))
    command = [sys.executable, "-m", "pwwd", "enroll", "komputor", "--takes", "3"]
    with (
        SoundServer() as server,
        subprocess.Popen(command, env=server.env, stderr=subprocess.PIPE, text=True) as process,
    ):
        for line in process.stderr:
            if line.startswith("Say"):
                soundfile.write(tmp_path / "take.wav", next(spoken), 16_000)
                server.play(tmp_path / "take.wav")
        assert process.wait() == 0
        (saved,) = YAML(typ="safe").load((server.home / ".config/pwwd/config.yaml").read_text())[
            "phrases"
        ]
        assert not list(server.home.rglob("*.wav"))
    assert any("P Y UW" in phones for phones in saved["phones"])


def test_too_few_takes_save_nothing(clips, tmp_path):
    result = pwwd(tmp_path, "enroll", "lamp", clips / "computer" / "00.opus")
    assert result.returncode != 0
    assert "needs 3 good takes" in result.stderr
    assert not list(tmp_path.rglob("*.yaml"))


def test_steady_noise_is_no_take():
    with pytest.raises(BadTakeError, match="only noise"):
        Take.from_samples("fan", np.random.default_rng(0).normal(0, 2000, 32_000).astype(np.int16))


def test_a_live_take_ends_at_the_pause(takes):
    first, second = takes("computer", 2)
    stream = np.r_[first, np.zeros(16_000, np.int16), second]
    assert len(first) / 4 < len(next_utterance(np.array_split(stream, 80))) < len(first) + 16_000


def test_soundalikes_are_common_words_other_than_the_phrase():
    found = soundalikes(pww.Phrase("Marvin"))
    assert "carving" in found or "margin" in found
    assert "marvin" not in found


@pytest.mark.parametrize(
    ("phrase", "advice"),
    [("go", "short"), ("purple zebra", "A good phrase"), ("hey zorblax", "'zorblax' is a guess")],
)
def test_check_gives_advice(tmp_path, phrase, advice):
    shown = check(tmp_path, phrase)
    assert advice in shown
    assert " ".join(pww.Phrase(phrase).pronunciations[0]) in shown
    assert "of non-stop speech" in shown


@pytest.mark.parametrize(
    ("arguments", "opposite"),
    [
        (["arm the system"], "disarm the system"),
        (["kitchen lights on"], "kitchen lights off"),
        (["wait sixty seconds"], "wait sixteen seconds"),
        (["activa la alarma", "--language", "ES"], "desactiva la alarma"),
    ],
)
def test_check_calls_no_phrase_good_that_its_opposite_may_fire(tmp_path, arguments, opposite):
    shown = check(tmp_path, "--no-verify", *arguments)
    assert f"Saying {opposite!r} may fire it" in shown
    assert "good phrase" not in shown


def test_check_names_the_rivals_that_the_judge_compares(tmp_path):
    shown = check(tmp_path, "disarm the system")
    assert "Checked against: arm the system" in shown
    assert "A good phrase" in shown


def test_enrolment_keeps_the_language_and_its_sounds(takes, tmp_path):
    for number, samples in enumerate(takes("alexa", 4)):
        soundfile.write(tmp_path / f"{number}.wav", samples, 16_000)
    result = pwwd(tmp_path, "enroll", "alexa", "--language", "es-MX", *tmp_path.glob("*.wav"))
    (config,) = tmp_path.rglob("config.yaml")
    (saved,) = YAML(typ="safe").load(config)["phrases"]
    assert saved["language"] == "es"
    assert " ".join(pww.Phrase("alexa", language="es").pronunciations[0]) in result.stdout


def test_enrolment_finds_its_phrase_in_either_unicode_form_and_warns_of_its_letters(
    clips, tmp_path
):
    config, said = tmp_path / "config.yaml", sorted((clips / "smart-mirror").iterdir())[:4]
    config.write_text("phrases:\n  - {phrase: smart miro\u0301r, command: ls}\n")
    result = pwwd(tmp_path, "enroll", "smart mir\xf3r", *said, "--config", config)
    assert "use --language" in result.stderr
    (phrase,) = YAML(typ="safe").load(config.read_text())["phrases"]
    assert phrase.keys() == {"phrase", "command", "phones"}


def test_check_admits_what_it_cannot_tell_apart(tmp_path):
    assert "good phrase" not in check(tmp_path, "front", "--phones", "L AA K DH AH D AO R")
    assert "hey julian" in check(tmp_path, "hey julia").partition("May be fired by")[2]
    (tmp_path / "config.yaml").write_text("phrases: [hey zorblax, hey zorblak]")
    assert "May be fired by: hey zorblak" in check(tmp_path)
    assert "sounds the same as 'hey zorblax'" in check(tmp_path, "Hey, zorblax!")
