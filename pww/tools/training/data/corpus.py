"""The prepared corpus: one memory-mapped file of samples, its index, and phone alignments."""

import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pww.audio import SAMPLE_RATE, read_audio
from pww.errors import PhraseError, PwwError
from pww.text.languages import ENGLISH, language_code
from pww.tools.recordings import Recording, read_recordings

Role = Literal["speech", "noise", "room"]

ALIGNMENT_STEP = 160  # samples
HELD_OUT_ONE_IN = 10
UNTRANSCRIBED_HELD_OUT_ONE_IN = 4
ROOMS_HELD_OUT_ONE_IN = 5


@dataclass(frozen=True)
class Clip:
    id: int
    role: Role
    source: str
    speaker: str
    text: str
    offset: int
    length: int
    language: str = ENGLISH
    synthetic: bool = False

    @property
    def held_out(self) -> bool:
        """Set aside for choosing models and fitting thresholds: whole speakers, where known."""
        if self.role == "room":
            return self.id % ROOMS_HELD_OUT_ONE_IN == 0
        if self.language != ENGLISH:  # Validation is in English.
            return False
        if self.speaker:
            return zlib.crc32(self.speaker.encode()) % HELD_OUT_ONE_IN == 0
        return not self.text and self.id % UNTRANSCRIBED_HELD_OUT_ONE_IN == 0


@dataclass(frozen=True)
class Alignment:
    """A clip as a run of segments, each a phone or a silence."""

    clip: int
    classes: list[int]
    ends: list[int]  # in steps of ALIGNMENT_STEP
    words: list[tuple[str, int, int]]  # each word, its first segment, and one past its last
    by_verifier: bool = False

    @property
    def said(self) -> list[str]:
        return [word for word, _, _ in self.words]

    def start_of(self, segment: int) -> int:
        return self.ends[segment - 1] if segment else 0


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        index = folder / "clips.jsonl"
        if not index.exists():
            raise PwwError(f"no corpus in {folder}: make one with `pww prepare`")
        self.clips = [Clip(**json.loads(line)) for line in index.read_text().splitlines()]
        self._samples = np.asarray(np.memmap(folder / "samples.i16", np.int16, "r"))

    @classmethod
    def pack(cls, folder: Path, sources: Sequence[tuple[Role, Path]]) -> Corpus:
        """Decode every recording once, so that training never waits for a codec."""
        if (folder / "clips.jsonl").exists():
            raise PwwError(f"{folder} already holds a corpus: choose an empty folder")
        listed = [(role, path, row) for role, path in sources for row in read_recordings(path)]
        folder.mkdir(parents=True, exist_ok=True)
        lines, offset = [], 0
        with (folder / "samples.i16").open("wb") as packed:
            for number, (role, path, row) in enumerate(tqdm(listed, "packing", unit="clip")):
                samples = read_audio(row.audio)
                packed.write(samples.tobytes())
                text, language = _text_and_language(row)
                clip = Clip(
                    number,
                    role,
                    path.stem,
                    row.speaker,
                    text,
                    offset,
                    len(samples),
                    language,
                    row.synthetic,
                )
                lines.append(json.dumps(asdict(clip)) + "\n")
                offset += len(samples)
        (folder / "clips.jsonl").write_text("".join(lines))
        return cls(folder)

    def samples(self, clip: Clip) -> NDArray[np.int16]:
        return self._samples[clip.offset : clip.offset + clip.length]

    def with_role(self, role: Role) -> list[Clip]:
        return [clip for clip in self.clips if clip.role == role]

    def text_of(self, clip: Clip) -> str:
        return clip.text or self.transcripts.get(clip.id, "")

    @cached_property
    def transcripts(self) -> dict[int, str]:
        """By clip: the model-labelled text of those that came with none."""
        return {row["clip"]: row["text"] for row in self._read("transcripts")}

    def add_transcripts(self, transcripts: Iterable[tuple[Clip, str]]) -> None:
        self._append("transcripts", ({"clip": clip.id, "text": text} for clip, text in transcripts))

    @cached_property
    def alignments(self) -> dict[int, Alignment]:
        """By clip. Where a clip was aligned twice, the later alignment stands."""
        return {row["clip"]: Alignment(**row) for row in self._read("alignments")}

    def add_alignments(self, alignments: Iterable[Alignment]) -> None:
        self._append("alignments", map(asdict, alignments))

    def _read(self, table: str) -> Iterator[dict[str, Any]]:
        path = self.folder / f"{table}.jsonl"
        for line in path.read_text().splitlines() if path.exists() else []:
            # A killed job can leave its last line unfinished.
            with suppress(ValueError):
                yield json.loads(line)

    def _append(self, table: str, rows: Iterable[dict[str, Any]]) -> None:
        with (self.folder / f"{table}.jsonl").open("a", buffering=1) as file:
            for row in rows:
                file.write(json.dumps(row, separators=(",", ":")) + "\n")
        self.__dict__.pop(table, None)


def _text_and_language(row: Recording) -> tuple[str, str]:
    """Speech in a language that cannot be read is still of use, as if it had no text."""
    try:
        return row.text, language_code(row.language)
    except PhraseError:
        return "", row.language


def hours(clips: Iterable[Clip]) -> float:
    return sum(clip.length for clip in clips) / SAMPLE_RATE / 3600
