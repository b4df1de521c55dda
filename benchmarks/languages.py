"""Misses and false accepts in each language, at default settings, on Common Voice.

FOLDER holds a Common Voice folder for each language, named by its code, with `validated.tsv` and
`clips/`. A phrase is a run of one to three words, of three to six syllables, from one recording's
sentence. It is heard if it fires in that recording, and is a false accept if it fires in one whose
sentence lacks it. Phrases come only from the held-out half of the speakers: the other half chose
the rules' sounds. Japanese sentences are put into kana with Janome, from the `bench` extra.
"""

import csv
import random
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import click
import numpy as np

from pww import Detector, Phrase, PhraseError
from pww.audio import SAMPLE_RATE, read_audio
from pww.audio.acoustics import (
    as_in_benchmark,
    random_stretch,
)
from pww.phones import VOWELS
from pww.text.japanese import TO_HIRAGANA
from pww.text.languages import ENGLISH, JAPANESE, LANGUAGES
from pww.text.normalise import words

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
SYLLABLES = range(3, 7)
MOST_WORDS = 3
# A wake phrase does not begin or end with "de" or "a", which its neighbour swallows.
LEAST_LETTERS_AT_AN_END = 3


@dataclass(frozen=True)
class Recording:
    path: Path
    clauses: list[list[str]]  # the words, as someone would type them, between punctuation
    held_out: bool

    def says(self, phrase: Phrase) -> bool:
        said = words(" ".join(word for clause in self.clauses for word in clause), phrase.language)
        return "".join(words(phrase.text, phrase.language)) in "".join(said)


def read_recordings(folder: Path, language: str) -> list[Recording]:
    with (folder / language / "validated.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    split = _japanese_words if language == JAPANESE else str.split
    return [
        Recording(
            folder / language / "clips" / row["path"],
            [split(clause) for clause in re.split(r"[^\w '\u2019-]", row["sentence"])],
            zlib.crc32(row["client_id"].encode()) % 2 == 1,
        )
        for row in rows
    ]


@cache
def _tokenizer():
    from janome.tokenizer import Tokenizer

    return Tokenizer()


def _japanese_words(clause: str) -> list[str]:
    """Each content word with its particles and endings, and with its kanji in hiragana."""
    found = []
    for token in _tokenizer().tokenize(clause):
        has_kanji = re.search("[一-鿿々]", token.surface) and token.reading != "*"
        kana = token.reading.translate(TO_HIRAGANA) if has_kanji else token.surface
        if found and re.search("^助|接尾|非自立", token.part_of_speech):
            found[-1] += kana
        else:
            found.append(kana)
    return found


def spans_of(recording: Recording, language: str) -> Iterator[Phrase]:
    for clause in recording.clauses:
        for first in range(len(clause)):
            for end in range(first + 1, min(first + MOST_WORDS, len(clause)) + 1):
                if min(len(clause[first]), len(clause[end - 1])) < LEAST_LETTERS_AT_AN_END:
                    continue
                phrase = Phrase(" ".join(clause[first:end]), language=language)
                try:
                    syllables = sum(phone in VOWELS for phone in phrase.pronunciations[0])
                except PhraseError:
                    continue
                if syllables in SYLLABLES and not phrase.warning:
                    yield phrase


def choose_spans(recordings: list[Recording], language: str, count: int) -> dict[Phrase, Path]:
    """One from each recording in turn, sharing no word with another of that recording's."""
    rng, chosen = random.Random(0), {}
    left = {each.path: list(spans_of(each, language)) for each in recordings if each.held_out}
    while len(chosen) < count and any(left.values()):
        for path, spans in left.items():
            if spans and len(chosen) < count:
                phrase = rng.choice(spans)
                chosen[phrase] = path
                left[path] = [s for s in spans if not {*s.text.split()} & {*phrase.text.split()}]
    return chosen


def listen(
    detector: Detector, recordings: list[Recording]
) -> tuple[set[tuple[Phrase, Path]], Counter[str], float]:
    """What was rightly heard where, the false accepts by phrase, and the hours of audio."""
    phrases = {phrase.text: phrase for phrase in detector.phrases}
    heard, false, hours = set(), Counter(), 0.0
    for recording in recordings:
        samples = read_audio(recording.path)
        hours += len(samples) / SAMPLE_RATE / 3600
        for detection in detector.process(samples) + detector.flush():
            if recording.says(phrases[detection.phrase]):
                heard.add((phrases[detection.phrase], recording.path))
            else:
                false[detection.phrase] += 1
    return heard, false, hours


def missed_in_noise(detector: Detector, takes: list[Path], noise: list[Path]) -> int:
    """Each take lies in a stretch of noise 10 dB below it, with a second to spare at each end."""
    rng, noises, missed = np.random.default_rng(0), [read_audio(path) for path in noise], 0
    for number, path in enumerate(takes):
        speech = np.pad(read_audio(path), SAMPLE_RATE).astype(np.float32)
        behind = random_stretch(noises[number % len(noises)], len(speech), rng)
        samples = as_in_benchmark(speech, behind)
        missed += not detector.process(samples) + detector.flush()
    return missed


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--language", "languages", multiple=True, type=click.Choice(list(LANGUAGES)))
@click.option("--phrases", default=100, show_default=True, help="For each language.")
@click.option("--verify/--no-verify", default=None, help="One mode only: desktop, or engine alone.")
@click.option(
    "--takes",
    type=(str, str, FOLDER, FOLDER),
    metavar="CODE PHRASE TAKES NOISE",
    help="Also count the misses in a folder of takes of one phrase, in a folder's noises.",
)
def main(
    folder: Path,
    languages: tuple[str, ...],
    phrases: int,
    verify: bool | None,
    takes: tuple[str, str, Path, Path] | None,
) -> None:
    modes = {"desktop": True, "engine": False}
    modes = {name: mode for name, mode in modes.items() if verify in (None, mode)}
    for name, mode in modes.items() if takes else ():
        code, text, *folders = takes
        said, noise = (
            sorted(path for path in each.rglob("*") if path.is_file()) for each in folders
        )
        missed = missed_in_noise(Detector(Phrase(text, language=code), verify=mode), said, noise)
        click.echo(f"{text!r} {name}: missed {missed} of {len(said)} in noise")
    english = read_recordings(folder, ENGLISH)
    for language in languages or LANGUAGES:
        recordings = read_recordings(folder, language)
        spans = choose_spans(recordings, language, phrases)
        for name, mode in modes.items():
            detector = Detector(spans, verify=mode)
            heard, *own = listen(detector, recordings)
            missed = len(spans.items() - heard)
            line = f"{language} {name}: missed {missed} of {len(spans)}"
            line += f" ({missed / len(spans):.0%}); false accepts"
            others = {} if language == ENGLISH else {ENGLISH: listen(detector, english)[1:]}
            for speech, (false, hours) in ({language: own} | others).items():
                rate = false.total() / hours / len(spans)
                line += (
                    f", {false.total()} in {60 * hours:.1f} min of {speech} ({rate:.2f} an hour)"
                )
            click.echo(line)


if __name__ == "__main__":
    main()
