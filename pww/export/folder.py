"""Puts a project's files into a folder, without losing anything that the user has done there.

A record of each file's digest tells the user's edits from the work of an earlier export.
"""

import hashlib
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pww.errors import PwwError

RECORD, RECORD_VERSION = ".pww-export.json", 1


class ExportError(PwwError):
    """A project cannot be written where it was asked for."""


@dataclass(frozen=True)
class Outcome:
    written: list[str]
    kept: list[str]  # edited by the user, and editable or with nothing new in this export


def write_project(
    files: Mapping[str, bytes],
    folder: Path,
    *,
    force: bool = False,
    editable: Collection[str] = (),
    if_absent: Mapping[str, bytes] | None = None,
) -> Outcome:
    """Writes `files`, by relative path, and deletes those that only an earlier export had.

    Args:
        force: Undo the user's edits.
        editable: Files that are there to be edited. An edited one is kept, and stops nothing.
        if_absent: Secrets, which only their owner can read and which nothing ever overwrites.

    Raises:
        ExportError: An edit would be lost, or the folder cannot be written. Nothing has changed.
    """
    try:
        outcome = _write_project(files, folder, force, editable)
        for name, data in (if_absent or {}).items():
            with suppress(FileExistsError):
                (folder / name).touch(0o600, exist_ok=False)
                (folder / name).write_bytes(data)
        return outcome
    except OSError as error:
        raise ExportError(
            f"cannot write {error.filename or folder}: {error.strerror}; "
            "fix that, or choose another folder"
        ) from error


def _write_project(
    files: Mapping[str, bytes], folder: Path, force: bool, editable: Collection[str]
) -> Outcome:
    before = _read_record(folder, force)
    wanted = {name: _digest(data) for name, data in files.items()}
    found = {
        name: _digest((folder / name).read_bytes())
        for name in sorted({*before, *wanted})
        if (folder / name).exists()
    }
    edited = [name for name in found if found[name] not in (before.get(name), wanted.get(name))]
    if force:
        edited = []
    changed = {name for name in wanted if wanted[name] != before.get(name)} - set(editable)
    if clashes := [name for name in edited if name in changed]:
        raise ExportError(
            f"nothing was written, because your changes in {folder} to {', '.join(clashes)} would "
            "be lost: move them away, choose another folder, or add --force to overwrite them"
        )

    written = [name for name in wanted if found.get(name) != wanted[name] and name not in edited]
    record = json.dumps({"version": RECORD_VERSION, "files": wanted}, indent=1) + "\n"
    _replace_all({**{name: files[name] for name in written}, RECORD: record.encode()}, folder)
    # The build takes every source file that it finds, so an older version's must go.
    for name in found.keys() - wanted.keys() - set(edited):
        (folder / name).unlink()
    return Outcome(written, edited)


def _digest(data: bytes) -> str:
    """A checkout on Windows changes line endings, which is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def _read_record(folder: Path, force: bool) -> dict[str, str]:
    path = folder / RECORD
    try:
        record = json.loads(path.read_bytes())
        files = dict(record["files"])
        inside = not any(Path(name).is_absolute() or ".." in Path(name).parts for name in files)
        if record["version"] == RECORD_VERSION and inside:
            return files
    except FileNotFoundError:
        return {}
    except ValueError, TypeError, KeyError:
        pass
    if force:
        return {}
    raise ExportError(
        f"{path} is damaged or from a newer pww, so your edits cannot be told from its files: "
        "choose another folder, or add --force to overwrite them"
    )


def _replace_all(files: Mapping[str, bytes], folder: Path) -> None:
    """All are written before any is put in place, so that a full disk leaves the old project."""
    drafts = {folder / f"{name}.pww-draft": name for name in files}
    try:
        for draft, name in drafts.items():
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(files[name])
        for draft, name in drafts.items():
            draft.replace(folder / name)
    finally:
        for draft in filter(Path.exists, drafts):
            draft.unlink()
