"""Installing and removing the systemd user units."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from pww.resources import bundled
from pwwd.errors import ServiceError
from pwwd.platform import paths
from pwwd.platform.files import write_atomically


@dataclass(frozen=True)
class Unit:
    name: str
    subcommand: tuple[str, ...] = ()

    @property
    def path(self) -> Path:
        return paths.user_units() / self.name

    def install(self, config: Path) -> None:
        """Write it, and enable it as `systemctl enable` would, but with no manager needed."""
        write_atomically(self.path, os.fsencode(self._text(config)))
        self._link.parent.mkdir(exist_ok=True)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(self.path)

    def remove(self) -> None:
        self._link.unlink(missing_ok=True)
        self.path.unlink()

    @property
    def _link(self) -> Path:
        return paths.user_units() / "default.target.wants" / self.name

    def _text(self, config: Path) -> str:
        program, settings = _program()
        # The user's manager has not read their shell's profile, but must use the same journal.
        if state := os.environ.get("XDG_STATE_HOME"):
            settings.append(f"Environment={_quoted(f'XDG_STATE_HOME={state}')}")

        def line(key: str, *subcommand: str) -> str:
            words = [*program, *subcommand, "--config", str(config).replace("$", "$$")]
            return f"{key}={' '.join(map(_quoted, words))}"

        lines = "\n".join(
            [line("ExecStart", *self.subcommand), line("ExecReload", "reload"), *settings]
        )
        template = (bundled("systemd") / self.name).read_text()
        return re.sub(r"ExecStart=.*\nExecReload=.*", lambda _: lines, template)


LISTENER = Unit("pwwd.service")
SERVER = Unit("pwwd-serve.service", ("serve",))


def _program() -> tuple[list[str], list[str]]:
    """How to start this very installation, and any settings that this needs."""
    script = Path(sys.argv[0]).absolute()
    if script.name == "pwwd":
        return [str(script)], []
    root = str(Path(__file__).parents[2]).replace("%", "%%")
    return [sys.executable, "-m", "pwwd"], [f"WorkingDirectory={root}"]


def _quoted(word: str) -> str:
    """By the rules of systemd.syntax(7)."""
    word = word.replace("%", "%%")
    if re.fullmatch(r"[\w/.=%+@-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def systemctl(*arguments: str) -> str:
    return run_tool("systemctl", "--user", *arguments)


def run_tool(*command: str) -> str:
    """Its output. If it fails, a ServiceError with the first thing that it said."""
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ServiceError(f"`{' '.join(command)}` failed ({error})") from None
    if result.returncode:
        said = (result.stderr or result.stdout).strip().partition("\n")[0]
        raise ServiceError(f"`{' '.join(command)}` failed ({said})")
    return result.stdout.strip()
