"""Runs one system over the benchmark's streams."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pww.audio import SAMPLE_RATE
from pww.engine import FRAME
from pww.text.phrase import DEFAULT_SENSITIVITY
from pww.tools.bench.streams import PADDING, QUIET, STANDARD, ClipStream, Material, Samples
from pww.tools.bench.systems import Event, Pww, System

ALLOWED_FALSE_ACCEPTS = 2
SPEED_SECONDS = 300
DELAY_CLIPS = 40
Scores = NDArray[np.float64]


class Point(NamedTuple):
    false_accepts: int
    missed: float
    setting: float
    least_score: float


@dataclass
class PhraseResult:
    curve: list[Point] = field(default_factory=list)
    default: Point | None = None
    missed_by_condition: dict[str, float] = field(default_factory=dict)

    @property
    def best(self) -> Point:
        """The fewest misses within the allowed false accepts."""
        allowed = [point for point in self.curve if point.false_accepts <= ALLOWED_FALSE_ACCEPTS]
        return min(allowed, key=lambda point: point.missed, default=Point(0, 1, 0, np.inf))


@dataclass
class Result:
    name: str
    phrases: dict[str, PhraseResult]
    cpu_ms_per_second: float
    delays: list[float]


def measure(
    system: System, material: Material, background: ClipStream, conditions: list[str]
) -> Result:
    results = _curves(system, material, background)
    for phrase, result in results.items():
        result.missed_by_condition = {
            condition: _missed(system, material, phrase, condition, result.default)
            for condition in conditions
        }
    delays = _delays(system, material) if isinstance(system, Pww) else []
    return Result(system.name, results, _cpu_time(system, list(results), background), delays)


def _curves(system: System, material: Material, background: ClipStream) -> dict[str, PhraseResult]:
    """Misses against false accepts in the standard condition, at every setting and score."""
    results = {phrase: PhraseResult() for phrase in material.phrases if system.knows(phrase)}
    for setting in system.settings:
        # A looser setting cannot help a phrase that already has too many false accepts.
        phrases = [
            phrase
            for phrase, result in results.items()
            if setting == system.default_setting
            or not result.curve
            or result.curve[-1].false_accepts <= ALLOWED_FALSE_ACCEPTS
        ]
        if not phrases:
            continue
        events = system.listen(phrases, _with_progress(background.clips, system.name), setting)
        for phrase in phrases:
            false = np.array([event.score for event in events if event.phrase == phrase])
            true = _clip_scores(system, phrase, material.phrase_stream(phrase), setting)
            cuts = np.unique(np.r_[false, true[np.isfinite(true)]])[::-1]
            results[phrase].curve += [_point(true, false, setting, float(cut)) for cut in cuts]
            if setting == system.default_setting:
                results[phrase].default = _point(true, false, setting, system.default_score(phrase))
    return results


def confusions(system: System, material: Material, pairs: list[tuple[str, str]]) -> list[float]:
    """For each phrase that is said and another that is set, the share of recordings that fire."""
    shares = []
    for said, listened_for in pairs:
        stream = material.phrase_stream(said, QUIET)
        scores = _clip_scores(system, listened_for, stream, system.default_setting)
        shares.append(float(np.mean(scores >= system.default_score(listened_for))))
    return shares


def _missed(
    system: System, material: Material, phrase: str, condition: str, at: Point | None
) -> float:
    assert at
    if condition == STANDARD:
        return at.missed
    scores = _clip_scores(system, phrase, material.phrase_stream(phrase, condition), at.setting)
    return float(np.mean(scores < at.least_score))


def _point(true: Scores, false: Scores, setting: float, least: float) -> Point:
    return Point(int((false >= least).sum()), float(np.mean(true < least)), setting, least)


def _with_progress(clips: list[Samples], name: str) -> Iterable[Samples]:
    return tqdm(clips, name, unit="clip", leave=False, disable=None)


def _clip_scores(system: System, phrase: str, stream: ClipStream, setting: float) -> Scores:
    """The best event inside each clip's span."""
    events: list[Event] = system.listen([phrase], _with_progress(stream.clips, phrase), setting)
    scores = np.full(len(stream.clips), -np.inf)
    clips = stream.ends.searchsorted([event.time for event in events]).clip(max=len(scores) - 1)
    np.maximum.at(scores, clips, [event.score for event in events])
    return scores


def _cpu_time(system: System, phrases: list[str], background: ClipStream) -> float:
    """Milliseconds for each second of speech, listening for one phrase; the mean over them."""
    stream = ClipStream(background.clips[: background.ends.searchsorted(SPEED_SECONDS) + 1])
    started = time.process_time()
    for phrase in phrases:
        system.listen([phrase], stream.clips, system.default_setting)
    return 1000 * (time.process_time() - started) / stream.seconds / len(phrases)


def _delays(system: Pww, material: Material) -> list[float]:
    """Seconds from each phrase's force-aligned end to the return of its detection."""
    from pww.tools.sphinx_aligner import SphinxAligner

    aligner, delays = SphinxAligner(), []
    for phrase, recordings in material.phrases.items():
        detector = system.detector([phrase], DEFAULT_SENSITIVITY)
        mixed = material.phrase_stream(phrase).clips
        for clean, noisy in zip(recordings[:DELAY_CLIPS], mixed, strict=False):
            ends = [
                w.ends[-1] / 100 for w in aligner.align(clean[PADDING:-PADDING], phrase) if w.text
            ]
            for at in range(0, len(noisy), FRAME):
                started = time.thread_time()
                if detector.process(noisy[at : at + FRAME]) and ends:
                    heard = (at + FRAME - PADDING) / SAMPLE_RATE
                    delays.append(heard + time.thread_time() - started - ends[-1])
    return delays
