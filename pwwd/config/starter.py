"""The commented config that a new user starts from."""

from pathlib import Path

from pww.resources import bundled
from pwwd.errors import ConfigError
from pwwd.platform.files import write_new


def write_starter(path: Path) -> None:
    if path.is_dir():
        raise ConfigError(f"{path} is a folder: name a file, such as {path / 'config.yaml'}")
    try:
        is_written = write_new(path, bundled("config.yaml").read_bytes())
    except OSError as error:
        cause = "its folder is a file" if isinstance(error, FileExistsError) else error.strerror
        raise ConfigError(f"cannot write {path} ({cause}): choose another with --config") from None
    if not is_written:
        raise ConfigError(f"{path} exists already: edit it, or move it away first")
