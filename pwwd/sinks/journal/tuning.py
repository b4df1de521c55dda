"""The sensitivity that would have served best, judging by the journal.

It weighs the false accepts that a sensitivity lets in against the true detections that it loses.
An unjudged detection counts as true: most are, since people mark the ones that annoy them.
Sensitivities here are whole hundredths, called steps.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from pww import Detector
from pww.model.thresholds import thresholds_of
from pww.text.phrase import DEFAULT_SENSITIVITY, Phrase
from pwwd.sinks.journal.report import counted
from pwwd.sinks.journal.store import Setup, Tally, Verdict

STEPS = 100
# A false accept runs a command, where a miss costs saying the phrase again.
MISSES_PER_FALSE_ACCEPT = 3
# A verdict can be mistaken, so none is worth more than this share of the true detections.
MOST_LOST = 0.1
# To go below FLOOR it takes this many true detections, to show that the phrase is still heard.
FLOOR, WITNESSES = 30, 10
# Misses leave no trace, but a true detection that passed by fewer steps than this suggests some.
MARGIN = 10
# A soak vouches for a higher sensitivity once it has lasted this long.
SOAK_SECONDS = 3600


class Proposal(NamedTuple):
    sensitivity: float  # The phrase's own, if it is best kept.
    explanation: str


@cache
def present_model(verify: bool) -> str:
    """The name under which the journal keeps this program's scores."""
    return Detector(verify=verify).model_id


def propose(
    phrase: Phrase,
    verify: bool,
    points: Mapping[Setup, Sequence[tuple[float, float, Verdict | None]]],
    tallies: Mapping[Setup, Tally],
) -> Proposal:
    """`points` and `tallies` are a `View`'s. Only scores on the phrase's present scale are used."""
    scale = Setup.of(phrase, present_model(verify), verify).scale
    own = {setup: tally for setup, tally in tallies.items() if setup.scale[0] == scale[0]}
    heard = [point for setup in own if setup.scale == scale for point in points.get(setup, ())]
    soaked = {s: tally.seconds for s, tally in own.items() if s.soak and s.scale == scale}
    sensitivity, words = _Evidence(phrase, verify, heard, soaked).proposal()
    others = sum(tally.false + tally.true for setup, tally in own.items() if setup.scale != scale)
    if others:
        words += (
            f" Left out: {counted(others, 'verdict')} from another model, mode (see --no-verify),"
            " language or pronunciation."
        )
    return Proposal(sensitivity, words)


class _Evidence:
    def __init__(
        self,
        phrase: Phrase,
        verify: bool,
        heard: Sequence[tuple[float, float, Verdict | None]],
        soaked: Mapping[Setup, float],
    ) -> None:
        self._present = phrase.sensitivity
        self._now = phrase.sensitivity * STEPS
        self._soaked = soaked
        self._threshold = thresholds_of(phrase, verify).at if heard else lambda _: 0.0
        self._scores = {
            verdict: sorted(score for _, score, given in heard if given == verdict)
            for verdict in ("true", "false", None)
        }
        # Whoever turned a loose sensitivity down may have fled false accepts that were not marked.
        trusted = self._threshold(max(phrase.sensitivity, DEFAULT_SENSITIVITY))
        self._scores[None] = [score for score in self._scores[None] if score >= trusted]
        self._all = Tally(0, *map(len, self._scores.values()))

    def proposal(self) -> Proposal:
        allowed = [step for step in range(self._highest() + 1) if self._is_safe(step)]
        best = min([self._now, *allowed], key=lambda step: (self._cost(step), -step))
        before, after = self._passing(self._now), self._passing(best)
        if abs(best - self._now) < 0.5:
            return Proposal(self._present, f"keep sensitivity {self._present:g}. {self._why_not()}")
        words = f"sensitivity {self._present:g} -> {best / STEPS:g} "
        if best < self._now:
            removed = f"{before.false - after.false} of {counted(before.false, 'false accept')}"
            words += f"removes {removed}, and loses {_change(before - after, before)}."
            return Proposal(best / STEPS, words + f" {self._why_not()}" * bool(after.false))
        gained = after - before
        if gained.true or gained.unjudged:
            words += f"wins back {_change(gained, self._all)}"
        else:
            words += "should miss less"
        admitted = f"{gained.false} of {counted(self._all.false - before.false, 'false accept')}"
        return Proposal(best / STEPS, f"{words}, and lets in {admitted} known.")

    def _passing(self, step: float) -> Tally:
        least = self._threshold(self._present if step == self._now else step / STEPS)
        return Tally(0, *(len(each) - bisect_left(each, least) for each in self._scores.values()))

    def _lost(self, step: float) -> int:
        missed = self._all - self._passing(step)
        return missed.true + missed.unjudged

    def _cost(self, step: float) -> int:
        return MISSES_PER_FALSE_ACCEPT * self._passing(step).false + self._lost(step)

    def _is_safe(self, step: int) -> bool:
        known = self._all.true + self._all.unjudged
        is_heard = self._lost(step) <= MOST_LOST * known and (step >= FLOOR or known >= WITNESSES)
        return step >= self._now or is_heard

    def _step_for(self, score: float) -> int:
        """The lowest at which `score` passes, or one more than the highest."""
        return bisect_left(
            range(STEPS + 1), True, key=lambda s: self._threshold(s / STEPS) <= score
        )

    def _highest(self) -> int:
        """The highest step that there is a reason to go to."""
        true, false, unjudged = self._scores.values()
        margin = 0 if self._passing(self._now).false else MARGIN
        reasons = [int(self._now)]
        reasons += [self._step_for(true[0]) + margin] if true else []
        reasons += [self._step_for(unjudged[0])] if unjudged else []
        for tried in {setup.sensitivity for setup in self._soaked}:
            seconds = sum(each for s, each in self._soaked.items() if s.sensitivity >= tried)
            if seconds >= SOAK_SECONDS:
                first_false = self._step_for(false[-1]) if false else STEPS
                reasons.append(min(round(tried * STEPS), first_false) - MARGIN)
        return min(max(reasons), STEPS)

    def _why_not(self) -> str:
        """Why it does not remove all the false accepts."""
        false, before = self._scores["false"], self._passing(self._now)
        if not false:
            return "No false accept is known: run `pwwd soak`, or mark them with `pwwd wrong`."
        clean = self._step_for(false[-1]) - 1
        if not before.false:
            known = counted(len(false), "false accept")
            return f"It keeps out the {known} known, as would any up to {clean / STEPS:g}."
        check = "Check the verdicts in `pwwd history`, or choose a longer phrase."
        if clean < 0:
            return f"The worst false accept scores so well that no sensitivity removes it. {check}"
        takes = f"To remove every false accept would take {clean / STEPS:g}"
        lost = before - self._passing(clean)
        if lost.true or lost.unjudged:
            return f"{takes}, and lose {_change(lost, before)}. {check}"
        return (
            f"{takes}, where it may be nearly deaf. Say the phrase {WITNESSES} times while pwwd"
            " listens, and tune again."
        )


def _change(part: Tally, whole: Tally) -> str:
    true = f"{part.true} of {counted(whole.true, 'true detection')}" * bool(whole.true)
    unjudged = f"{part.unjudged} of {whole.unjudged} unjudged" * bool(whole.unjudged)
    return " and ".join(filter(None, (true, unjudged))) or "no true detection, as none is known"
