"""Sentences: Picovoice's coffee orders beside Rhino, and talk that is no sentence."""

import importlib
import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from ruamel.yaml import YAML
from tqdm import tqdm

from pww.audio import SAMPLE_RATE, read_audio
from pww.audio.acoustics import (
    as_in_benchmark,
    loudest_frame,
    random_stretch,
    without_hush,
)
from pww.detect.sentence_search import load_networks
from pww.detect.sentences import SentenceDetector
from pww.errors import AudioError, PwwError
from pww.text.grammar import Lists
from pww.tools.bench.streams import Samples
from pww.tools.bench.tables import _table
from pww.tools.recordings import Recording, read_recordings

PHRASE = "smart mirror"
SNRS_DB = (6, 12, 18, 24)
BEFORE, AFTER, BLOCK = SAMPLE_RATE, 3 * SAMPLE_RATE, SAMPLE_RATE // 10
MOST_TALK_WORDS = 8
ID_LENGTH = 36  # An order's file is named by a UUID.
HOME_SENTENCES = """\
turn (on|off) [the] {light}
turn [the] {light} (on|off)
(dim|brighten) [the] {light}
set [the] {light} to {count} percent
set a timer for {count} (second[s]|minute[s]|hour[s])
(cancel|stop) the timer
(lock|unlock) the (front|back) door
(open|close) the (blinds|garage|window)
add {item} to (my|the) shopping list
remove {item} from (my|the) shopping list
(play|pause|stop|start) the music
(next|previous) (song|track)
volume (up|down)
set the volume to {count}
(mute|unmute) the sound
set the heating to {count} degrees
what time is it
what's the weather [like] (today|tomorrow)
call {person}
take a screenshot
lock the screen
good (morning|night)""".splitlines()
HOME_LISTS: Lists = {
    "light": ["desk light", "bed light", "kitchen lights", "hall lamp"],
    "count": range(1, 101),
    "item": ["milk", "eggs", "bread", "butter", "rice", "cheese", "olive oil"],
    "person": ["Mum", "Anna", "Priya", "Tobias"],
}

type Slots = dict[str, str]


class Trial(NamedTuple):
    samples: Samples
    phrase_end: int
    speech_end: int


class Answer(NamedTuple):
    slots: Slots | None  # None if nothing was understood
    at: float = 0  # seconds, had the audio come in real time
    woke: bool = True


class Engine(Protocol):
    name: str

    def answer(self, trial: Trial) -> Answer: ...


class PwwSentences:
    name = "pww"

    def __init__(self, templates: Sequence[str], lists: Lists) -> None:
        self._detector = SentenceDetector(PHRASE, templates, lists)
        load_networks()

    def answer(self, trial: Trial) -> Answer:
        self._detector.reset()
        now, woke = 0.0, False
        for end in range(BLOCK, len(trial.samples), BLOCK):
            began = time.process_time()
            results = self._detector.process(trial.samples[end - BLOCK : end])
            now = max(now, end / SAMPLE_RATE) + time.process_time() - began
            woke |= bool(results or self._detector.wake)
            if results and results[0].sentence:
                return Answer(results[0].slots, now)
        return Answer(None, woke=woke)


class Rhino:
    """It has no wake phrase to miss: it is given the audio from the phrase's end."""

    name = "Rhino 1.6.3"

    def __init__(self, orders: Path) -> None:
        self._library = importlib.import_module("pvrhino")
        self._context = str(orders / "data/rhino/coffee_maker_linux.rhn")

    def answer(self, trial: Trial) -> Answer:
        try:
            engine = self._library.create(self._context)
        except (OSError, ValueError) as error:
            cure = "take it from the repository's commit ecd481a"
            raise PwwError(f"Rhino cannot read {self._context}: {cure}") from error
        try:
            size = engine.frame_length
            for end in range(trial.phrase_end + size, len(trial.samples), size):
                if engine.process(trial.samples[end - size : end].tolist()):
                    found = engine.get_inference()
                    return Answer(found.slots if found.is_understood else None, end / SAMPLE_RATE)
            return Answer(None)
        finally:
            engine.delete()


def read_orders(orders: Path) -> tuple[list[str], Lists, list[tuple[Recording, Slots]]]:
    """Templates, lists and labelled audio, from a clone of speech-to-intent-benchmark."""
    try:
        context = YAML(typ="safe").load(orders / "data/rhino/coffee_maker.yaml")["context"]
        labels = json.loads((orders / "data/label/label.json").read_bytes())
    except OSError as error:
        cure = "give a clone of Picovoice's speech-to-intent-benchmark"
        raise PwwError(f"cannot read {error.filename}: {cure}") from None
    templates = [_template(each) for each in context["expressions"]["orderDrink"]]
    slots = {
        name[:ID_LENGTH]: {slot: value.strip() for slot, value in label["slots"].items()}
        for name, label in labels.items()
    }
    recordings = read_recordings(orders / "data/speech/clean")
    named = ((each, slots.get(each.audio.name[:ID_LENGTH])) for each in recordings)
    return templates, context["slots"], [(each, label) for each, label in named if label]


def _template(expression: str) -> str:
    """Rhino writes choices as [a, b], and slots as $list:name."""
    choices = re.sub(r"\[(.*?)\]", lambda found: f"({found[1].replace(', ', '|')})", expression)
    return re.sub(r"\$(\w+:\w+)", r"{\1}", choices)


def bench_sentences(
    orders: Path, phrases: Path, talk: Path, noise: Path, rivals: list[Engine], most: int | None
) -> str:
    """Markdown tables. `most` limits both the orders and the other talk."""
    templates, lists, labelled = read_orders(orders)
    takes = [
        each
        for each in read_recordings(phrases)
        if (each.text or re.sub("[-_]", " ", each.audio.parent.name)) == PHRASE
    ]
    wakes, noises = list(_readable(takes)), list(_readable(read_recordings(noise)))
    if not (wakes and noises and labelled):
        raise PwwError(f"sentences need labelled orders, noise, and recordings of {PHRASE!r}")
    recordings, labels = zip(*labelled[:most], strict=True)
    trials = list(_trials((read_audio(each.audio) for each in recordings), wakes, noises))
    rows = [
        _order_row(engine, trials, labels) for engine in (PwwSentences(templates, lists), *rivals)
    ]
    header = ["System", "Wrong", *(f"At {snr} dB" for snr in SNRS_DB)]
    header += ["Of those, another order", "Phrase missed", "Median delay, ms"]

    short = [r for r in read_recordings(talk) if len(r.text.split()) <= MOST_TALK_WORDS]
    home = PwwSentences(HOME_SENTENCES, HOME_LISTS)
    others = _trials(islice(_readable(short), most), wakes, noises)
    answers = [home.answer(trial) for trial in tqdm(others, "talk", leave=False, disable=None)]
    taken = sum(answer.slots is not None for answer in answers)
    return (
        f"Orders with any slot wrong, of {len(trials)}:\n\n{_table(header, rows)}\n\n"
        f"Other short talk taken for one of {len(HOME_SENTENCES)} home templates: "
        f"{taken} of {sum(answer.woke for answer in answers)}"
    )


def _order_row(engine: Engine, trials: list[Trial], labels: Sequence[Slots]) -> list[str]:
    answers = [engine.answer(each) for each in tqdm(trials, engine.name, leave=False, disable=None)]
    wrong = [answer.slots != label for answer, label in zip(answers, labels, strict=True)]
    delays = [
        answer.at - trial.speech_end / SAMPLE_RATE
        for answer, trial in zip(answers, trials, strict=True)
        if answer.slots
    ]
    counts = (
        sum(wrong),
        *(sum(wrong[at :: len(SNRS_DB)]) for at in range(len(SNRS_DB))),
        sum(is_wrong and bool(each.slots) for is_wrong, each in zip(wrong, answers, strict=True)),
        sum(not answer.woke for answer in answers),
    )
    return [engine.name, *map(str, counts), f"{1000 * np.median(delays):.0f}" if delays else ""]


def _readable(recordings: list[Recording]) -> Iterator[Samples]:
    for recording in recordings:
        with suppress(AudioError):
            yield read_audio(recording.audio)


def _trials(
    said: Iterator[Samples], wakes: list[Samples], noises: list[Samples]
) -> Iterator[Trial]:
    rng = np.random.default_rng(0)
    for speech, wake, snr_db in zip(said, cycle(wakes), cycle(SNRS_DB)):
        parts = [clip.astype(np.float32) for clip in (without_hush(wake), speech)]
        phrase, sentence = (part / loudest_frame(part) for part in parts)
        clean = np.pad(np.concatenate([phrase, sentence]), (BEFORE, AFTER))
        noise = random_stretch(noises[rng.integers(len(noises))], len(clean), rng)
        # Speech ends with its last 20 ms within 26 dB of its loudest.
        levels = sentence[: len(sentence) // 320 * 320].reshape(-1, 320).std(1)
        spoken = 320 * (int(np.flatnonzero(levels > levels.max() / 20)[-1]) + 1)
        noisy = as_in_benchmark(clean, noise, snr_db)
        yield Trial(noisy, BEFORE + len(phrase), BEFORE + len(phrase) + spoken)
