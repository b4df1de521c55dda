"""What the `pww` and `pwwd` command lines share."""

import errno
import importlib
import pkgutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pww.errors import PwwError

# The key in `Context.meta` of the command line as it was typed.
ARGUMENTS = "pww.arguments"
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
    """Subcommands that are imported only when run, and listed in `--help` under `sections`.

    Each module of `package` holds one, named `command`. Another package can add one through an
    entry point in the group `plugins`.
    """

    def __init__(
        self,
        *args: Any,
        package: str,
        sections: Mapping[str, Sequence[str]],
        plugins: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, context_settings={"help_option_names": ["-h", "--help"]}, **kwargs)
        self._package, self._sections, self._plugins = package, sections, plugins

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta.setdefault(ARGUMENTS, tuple(args))
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self._own(), *self._added()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self._own():
            return importlib.import_module(f"{self._package}.{cmd_name.replace('-', '_')}").command
        return added.load() if (added := self._added().get(cmd_name)) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        left = self.list_commands(ctx)
        width = max(map(len, left))
        for title, names in {**self._sections, "Other commands": left}.items():
            rows = []
            for name in [name for name in names if name in left]:
                left.remove(name)
                if command := self.get_command(ctx, name):
                    summary = command.get_short_help_str(formatter.width - width - 4)
                    rows.append((name.ljust(width), summary))
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

    def _own(self) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(self._package).__path__)
        return [module.name.replace("_", "-") for module in modules if module.name[0] != "_"]

    def _added(self) -> dict[str, Any]:
        if self._plugins is None:
            return {}
        from importlib.metadata import entry_points

        return {point.name: point for point in entry_points(group=self._plugins)}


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
