"""The systemd units, and their installer."""

import os
import shlex
import shutil
import subprocess

import pytest

from pww.resources import bundled
from tests.daemon.running import PWWD, lines, pwwd, refusal


def verify(unit, env):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    command = ["systemd-analyze", "--user", "verify", "--recursive-errors=no", unit]
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["pwwd.service", "pwwd-serve.service"])
def test_the_shipped_units_are_valid(env, name):
    verify(bundled("systemd") / name, env)


@pytest.fixture
def calls(env, tmp_path):
    """What was asked of systemctl and loginctl, which have no manager to talk to here."""
    for tool in ("systemctl", "loginctl"):
        (tmp_path / tool).write_text(f'#!/bin/sh\necho {tool} "$@" >> ~/calls')
        (tmp_path / tool).chmod(0o755)
    env["PATH"] = f"{tmp_path}:{env['PATH']}"
    return lambda: lines(tmp_path / "calls")


@pytest.mark.parametrize("serve", [False, True])
def test_install_and_remove(env, calls, tmp_path, serve):
    config = tmp_path / "my 100% $config.yaml"
    config.write_text("phrases: [sakura]")
    name, which = ("pwwd-serve.service", ["--serve"]) if serve else ("pwwd.service", [])
    assert pwwd(env, "--config", config, "install-service", *which).returncode == 0
    units = tmp_path / ".config" / "systemd" / "user"
    verify(units / name, env)
    (line,) = (line for line in lines(units / name) if line.startswith("ExecStart="))
    escaped = f"{tmp_path}/my 100%% $$config.yaml"
    assert shlex.split(line[10:]) == [*PWWD, *["serve"] * serve, "--config", escaped]
    assert f"systemctl --user restart {name}" in calls()
    assert (f"loginctl enable-linger {os.getuid()}" in calls()) == serve

    assert pwwd(env, "install-service", "--remove", *which).returncode == 0
    assert f"systemctl --user disable --quiet --now {name}" in calls()
    assert not list(units.rglob("*.service"))


@pytest.mark.parametrize("manager_s", [".config", "the manager's"])
def test_the_unit_goes_where_the_manager_looks_and_names_the_shell_s_files(
    env, calls, tmp_path, manager_s
):
    if manager_s != ".config":
        unit_path = f'"{tmp_path}/{manager_s}/systemd/user.control" /etc/systemd/user'
        (tmp_path / "systemctl").write_text(f"#!/bin/sh\ncat <<'END'\n{unit_path}\nEND")
    env["XDG_CONFIG_HOME"] = str(tmp_path / "dotfiles")
    assert pwwd(env, "install-service").returncode == 0
    unit = (tmp_path / manager_s / "systemd" / "user" / "pwwd.service").read_text()
    assert f"--config {tmp_path}/dotfiles/pwwd/config.yaml\n" in unit
    assert f"Environment=XDG_CONFIG_HOME={tmp_path}/dotfiles\n" in unit
    assert not (tmp_path / "dotfiles" / "systemd").exists()


def test_flags_are_not_silently_left_out_of_the_service(env, calls):
    assert "config.yaml" in refusal(pwwd(env, "--phrase", "sakura", "install-service"))
    assert not calls()


def test_the_log_gives_journald_each_line_with_its_priority(env, tmp_path):
    code = (
        "from loguru import logger; from pwwd.platform.log import set_up_logging; set_up_logging();"
        "logger.info('one {}', '<red>'); logger.warning('two\\n<0>lines')"
    )
    with (tmp_path / "journal").open("w") as stream:
        stat = (tmp_path / "journal").stat()
        env["JOURNAL_STREAM"] = f"{stat.st_dev}:{stat.st_ino}"
        subprocess.run([PWWD[0], "-c", code], env=env, stderr=stream, check=True)
    assert lines(tmp_path / "journal") == ["<6>one <red>", "<4>two", "<4><0>lines"]
