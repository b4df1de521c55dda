import numpy as np
import pytest
from click.testing import CliRunner

from pww import Detector, Phrase
from pww.audio import read_audio
from pww.cli import pww
from pww.export import make_project, write_project
from tests.firmware.toolchains import HELPERS, HOST, component_sources, includes

# Text that would break out of a C string, a C comment, a format or a JSON string.
AWKWARD = 'mirror "*/ \\x41 ??/ %s%n \n é 桜 🌸'
PHRASES = (
    Phrase("computer", sensitivity=1),
    Phrase(AWKWARD, "S M AA R T . M IH R ER", sensitivity=1),
)


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_project(make_project(PHRASES).files, folder)
    return folder


@pytest.fixture(scope="session")
def host_component(project, tmp_path_factory):
    """Its objects, with the stand-in for esp-dsp."""
    sources = [*component_sources(project), HELPERS / "dot_product.c"]
    return HOST.compile(sources, tmp_path_factory.mktemp("host"), includes(project))


@pytest.fixture(scope="session")
def speech(clips):
    """Each phrase, from the speaker whom the model hears best among a few. Whole passes long."""
    parts = []
    for folder, phrase in zip(("computer", "smart-mirror"), PHRASES, strict=True):
        detector, heard = Detector([phrase], verify=False), []
        for path in sorted((clips / folder).iterdir())[:8]:
            audio = read_audio(path)
            heard += [(found, audio) for found in detector.process(audio) + detector.flush()]
        found, audio = max(heard, key=lambda pair: pair[0].score)
        start, end = max(found.time - found.duration - 0.6, 0), found.time + 0.4
        parts.append(audio[round(start * 16000) : round(end * 16000)])
    samples = np.concatenate(parts)
    return np.pad(samples, (0, 16000 + -(len(samples) + 16000) % 2560))


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return tmp_path / "my project"


def export(out, *arguments):
    result = CliRunner().invoke(
        pww, ["export", "--out", str(out), *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.output


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }
