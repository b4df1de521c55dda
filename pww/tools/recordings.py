"""Reads a list of recordings from a manifest, LibriSpeech, Common Voice or a plain folder."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pww.errors import PwwError

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".opus", ".mp3"}
CURE = "give a .jsonl manifest, a Common Voice .tsv, an audio file or a folder of them"


@dataclass(frozen=True)
class Recording:
    audio: Path
    speaker: str = ""
    text: str = ""
    language: str = "en"
    synthetic: bool = False


def read_recordings(source: Path) -> list[Recording]:
    """`source` is a .jsonl manifest, a Common Voice .tsv, a folder, or one audio file.

    A folder takes its text from a manifest of the same name beside it, or from LibriSpeech's
    transcripts inside it. Otherwise its recordings have none.
    """
    beside = source.parent / f"{source.name}.jsonl"
    try:
        if beside.is_file():
            recordings = list(_manifest(beside))
        elif source.is_dir():
            recordings = list(_librispeech(source)) or list(_audio_files(source))
        elif source.suffix.lower() in AUDIO_SUFFIXES:
            recordings = [Recording(source)]
        elif source.suffix.lower() == ".tsv":
            recordings = list(_common_voice(source))
        else:
            recordings = list(_manifest(source))
    except KeyError as error:
        raise PwwError(f"a recording in {source} has no {error} field: add it") from error
    except (OSError, ValueError, TypeError) as error:
        raise PwwError(f"{source} is not a list of recordings ({error}): {CURE}") from error
    if not recordings:
        raise PwwError(f"no recordings in {source}: {CURE}")
    return recordings


def _manifest(path: Path) -> Iterator[Recording]:
    for line in path.read_text(encoding="utf-8-sig").splitlines():
        if line.strip():
            row = json.loads(line)
            known = {
                key: row[key] for key in ("speaker", "text", "language", "synthetic") if key in row
            }
            yield Recording(path.parent / row["audio"], **known)


def _librispeech(folder: Path) -> Iterator[Recording]:
    for transcript in sorted(folder.rglob("*.trans.txt")):
        for line in transcript.read_text(encoding="utf-8-sig").splitlines():
            name, _, text = line.partition(" ")
            yield Recording(transcript.parent / f"{name}.flac", f"ls:{name.split('-')[0]}", text)


def _audio_files(folder: Path) -> Iterator[Recording]:
    return (Recording(p) for p in sorted(folder.rglob("*")) if p.suffix.lower() in AUDIO_SUFFIXES)


def _common_voice(path: Path) -> Iterator[Recording]:
    with path.open(encoding="utf-8-sig", newline="") as lines:
        for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE):
            speaker = f"cv:{row['client_id'][:12]}"
            yield Recording(
                path.parent / "clips" / row["path"],
                speaker,
                row["sentence"],
                row.get("locale") or "en",
            )
