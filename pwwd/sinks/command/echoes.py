"""Keeping a command that speaks a phrase from looping, while a person who repeats it is obeyed."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass

from pwwd.errors import Refused

# A command that runs on for longer than this is more likely a program that the user wanted open.
OWN_VOICE_SECONDS = 10
CHAIN_SECONDS = 120
MOST_TURNS_IN_A_CHAIN = 3
# Sound is still on its way to the speakers when the program that played it ends.
PLAYBACK_SECONDS = 0.2

STEADY_BEATS = 5
BEAT_JITTER_SECONDS = 0.25
PROBE_SECONDS = 0.45
MOST_RUNS, MOST_RUNS_SECONDS = 60, 600


@dataclass
class Run:
    """A command and all that it started. `chain` is the phrases that may have led to it."""

    phrase: str
    heard: float
    chain: tuple[str, ...]
    delay: float  # How long to hold the command back.
    started: float
    ended: float = math.inf
    audible: bool = False  # One of its processes has been seen to use a sound library.


class Echo(Refused):
    """The detection is taken for a command's voice."""


class EchoGuard:
    def __init__(self) -> None:
        self._runs: deque[Run] = deque(maxlen=200)
        self._unbroken: dict[str, deque[Run]] = defaultdict(lambda: deque(maxlen=MOST_RUNS))

    def admit(self, phrase: str, began: float, now: float) -> Run:
        """`began` is when the phrase's first sound was heard. Raises Echo, or notes a new run."""
        chain = self._chain(phrase, began, now)
        try:
            delay = _probe(list(self._unbroken[phrase]), now)
        except Echo:
            del self._unbroken[phrase]  # One missing link ends a loop.
            raise
        run = Run(phrase, now, (*chain, phrase), delay, started=now + delay)
        self._runs.append(run)
        self._unbroken[phrase].append(run)
        return run

    def _chain(self, phrase: str, began: float, now: float) -> tuple[str, ...]:
        """Catches commands that play sound themselves."""
        speakers = [
            run
            for run in self._runs
            if run.audible
            and now - run.started < CHAIN_SECONDS
            and began < run.ended + PLAYBACK_SECONDS
        ]
        if any(run.phrase == phrase and now - run.started < OWN_VOICE_SECONDS for run in speakers):
            raise Echo("its last command was still playing sound, and may have said the phrase")
        chain = max((run.chain for run in speakers), key=lambda c: c.count(phrase), default=())
        if chain.count(phrase) >= MOST_TURNS_IN_A_CHAIN:
            raise Echo("commands seem to be setting each other off")
        return chain


def _probe(earlier: list[Run], now: float) -> float:
    """Catches speech that a command hands to a server, and returns how long to hold this one back.

    Such an echo follows each command after the same wait, but so does any voice that keeps time.
    Starting one command late tells them apart: only an echo comes late too.
    """
    if len(earlier) == MOST_RUNS and now - earlier[0].heard < MOST_RUNS_SECONDS:
        raise Echo(f"it has run {MOST_RUNS} times in {MOST_RUNS_SECONDS // 60} minutes")
    latest = earlier[-STEADY_BEATS:]
    if len(latest) < STEADY_BEATS:
        return 0
    answers = [*(run.heard for run in latest[1:]), now]
    waits = [answer - run.started for run, answer in zip(latest, answers, strict=True)]
    if max(waits) - min(waits) >= BEAT_JITTER_SECONDS:
        return 0
    if latest[-1].delay:
        raise Echo("it comes back like clockwork after each command, as an echo would")
    return PROBE_SECONDS
