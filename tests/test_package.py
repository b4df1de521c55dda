"""The package as users get it: built, then installed away from the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from pww.audio import SAMPLE_RATE, read_audio

ROOT = Path(__file__).parents[1]
# What a checkout gathers in use.
STRAYS = (
    "build/lib/pww/commands/deleted.py",
    "firmware/build/main.c",
    "firmware/components/pww/generated/model.h",
    "firmware/main/main.c~",
    "firmware/sdkconfig",
    "pww/data/engine.pww.orig",
    "pww/engine/_native.cpython-314-x86_64-linux-gnu.so",
)
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, cwd, env=ENVIRONMENT):
    result = subprocess.run(command, cwd=cwd, env=env, text=True, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "*.so", "build", "dist")
    shutil.copytree(ROOT, copy, ignore=unwanted, dirs_exist_ok=True)
    return copy


@pytest.fixture(scope="module")
def sources(checkout):
    """The checkout's files, before it is given the strays."""
    clean = files_in(checkout)
    for name in STRAYS:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).write_text("stray")
    return clean


@pytest.fixture(scope="module")
def wheel(checkout, sources, tmp_path_factory):
    """`build` makes the source package first, and the wheel from that."""
    out = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", out, checkout, cwd=out)
    (path,) = out.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """Runs a command of a new environment, which borrows this one's dependencies."""
    home = tmp_path_factory.mktemp("home")
    scripts = home / "venv" / "bin"
    venv.create(home / "venv", symlinks=True)
    install = (sys.executable, "-m", "uv", "pip", "install", "--python", scripts / "python")
    run(*install, "--no-index", "--no-deps", "--no-cache", wheel, cwd=home)
    # Python does not follow the .pth files in these folders, so an editable install stays hidden.
    (packages,) = home.glob("venv/lib/python*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    env = {"HOME": str(home), "PATH": str(scripts)}
    return lambda name, *arguments: run(scripts / name, *arguments, cwd=home, env=env)


def test_the_wheel_holds_the_sources_the_engine_and_nothing_else(wheel, sources):
    expected = {"pww/engine/_native.abi3.so"}
    expected |= {name for name in sources if name.startswith(("pww/", "pwwd/"))}
    resources = ("config.yaml", "firmware/", "systemd/")
    expected |= {f"pww/bundled/{name}" for name in sources if name.startswith(resources)}
    names = zipfile.ZipFile(wheel).namelist()
    assert {name for name in names if ".dist-info/" not in name} == expected
    assert {"LICENSE", "NOTICE"} <= {Path(name).name for name in names}
    assert "-cp314-abi3-" in wheel.name


def test_building_leaves_the_checkout_as_it_was(wheel, checkout, sources):
    assert set(files_in(checkout)) == {*sources, *STRAYS}


def test_the_installed_copy_is_the_one_that_runs(installed):
    code = "import sys, pww.engine._native as engine; print(sys.prefix, engine.__file__, sep='\\n')"
    prefix, engine = installed("python", "-c", code).splitlines()
    assert Path(engine).is_relative_to(prefix)


def test_it_hears_speech(installed, clips, tmp_path):
    takes = sorted((clips / "smart-mirror").iterdir())[:5]
    soundfile.write(tmp_path / "a.wav", np.concatenate(list(map(read_audio, takes))), SAMPLE_RATE)
    lines = installed("pwwd", "--phrase", "smart mirror", "--json", "--input", tmp_path / "a.wav")
    assert {json.loads(line)["phrase"] for line in lines.splitlines()} == {"smart mirror"}
    # ONNX Runtime would keep a device identifier and its queue of telemetry here.
    home = installed("python", "-c", "import pathlib; print(pathlib.Path.home())").strip()
    assert not Path(home, ".cache", "Microsoft").exists()


def test_it_exports_what_the_checkout_does(installed, tmp_path):
    export = ("export", "--phrase", "hey orbit", "--out")
    installed("pww", *export, tmp_path / "installed")
    env = ENVIRONMENT | {"XDG_CONFIG_HOME": str(tmp_path)}
    run(sys.executable, "-m", "pww", *export, tmp_path / "checkout", cwd=ROOT, env=env)
    assert files_in(tmp_path / "installed") == files_in(tmp_path / "checkout")


def test_a_subcommand_has_short_help(installed):
    assert "Usage: pww phones" in installed("pww", "phones", "-h")


def test_it_writes_the_starter_config(installed, tmp_path):
    installed("pwwd", "init", "--config", tmp_path / "config.yaml")
    assert (tmp_path / "config.yaml").read_bytes() == (ROOT / "config.yaml").read_bytes()
