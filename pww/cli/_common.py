"""What the `pww` and `pwwd` command lines share."""

import errno
import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pww.errors import PwwError

EXISTING = click.Path(exists=True, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
# For the faults that any file can have, where no command has had more to say.
_CURES = {
    errno.EACCES: "check its permissions, and its folder's",
    errno.EPERM: "check its permissions, and its folder's",
    errno.EROFS: "make its disk writable",
    errno.ENOSPC: "free some space",
    errno.EDQUOT: "free some space",
    errno.EEXIST: "move it away, since a folder is needed there",
    errno.ENOTDIR: "move away the file that is in its folder's place",
    errno.EISDIR: "move it away, since a file is needed there",
}


class Commands(click.Group):
    """Each module of `package` holds one subcommand, named `command`, imported only when run."""

    def __init__(self, *args: Any, package: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(self._package).__path__)
        return [module.name.replace("_", "-") for module in modules if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{self._package}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command


@contextmanager
def require(extra: str) -> Iterator[None]:
    """Around, or on a function with, the imports that only an optional extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise PwwError(
            f"{error.name} is missing: install pwwd again with its `{extra}` extra"
        ) from error


def run(group: click.Command, program: str) -> None:
    """Anything that the user can cure ends as one line and a non-zero exit."""
    try:
        sys.exit(group.main(prog_name=program, standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.UsageError as error:
        where = error.ctx.command_path if error.ctx else program
        click.echo(f"{program}: {error.format_message()} See `{where} --help`.", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
    except (PwwError, click.ClickException, OSError) as error:
        if isinstance(error, OSError) and error.errno in _CURES:
            where, cure = error.filename or "the output", _CURES[error.errno]
            sys.exit(f"{program}: cannot use {where} ({error.strerror}): {cure}")
        sys.exit(f"{program}: {error}")
