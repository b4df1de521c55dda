"""The sensitivity that would have kept the false accepts out."""

from collections.abc import Sequence
from dataclasses import dataclass

from pww.model.thresholds import thresholds_of
from pww.text.phrase import Phrase
from pwwd.sinks.journal.queries import Tally
from pwwd.sinks.journal.records import Entry, mode_name, phones_of
from pwwd.sinks.journal.wording import counted

STEPS = 100


@dataclass(frozen=True)
class Proposal:
    """`firing` is what passes the phrase's sensitivity, and `kept` what passes the proposed one."""

    phrase: Phrase
    sensitivity: float
    firing: Tally
    kept: Tally
    false_here: int
    false_elsewhere: int

    @property
    def cures(self) -> bool:
        return self.firing.false > 0 and self.kept.false == 0

    def explain(self) -> str:
        firing, kept, present = self.firing, self.kept, f"sensitivity {self.phrase.sensitivity:g}"
        if not self.false_here:
            advice = "Run `pwwd soak`, or mark them with `pwwd wrong` or `pwwd review`."
            if self.false_elsewhere:
                advice = (
                    f"The {self.false_elsewhere} from another model, mode (see --no-verify) "
                    "or pronunciation cannot be compared."
                )
            return f"no false accept is known on this model and mode: keep {present}. {advice}"
        cost = f"costs {firing.true - kept.true} of {counted(firing.true, 'true detection')}"
        if firing.unjudged:
            cost += f" and {firing.unjudged - kept.unjudged} of {firing.unjudged} unjudged"
        removed = f"{firing.false - kept.false} of {counted(firing.false, 'false accept')}"
        if self.cures:
            return f"{present} -> {self.sensitivity:g} removes {removed}, and {cost}."
        if not firing.false:
            return (
                f"keep {present}, which already removes {counted(self.false_here, 'false accept')}."
                f" The highest that does is {self.sensitivity:g}."
            )
        return (
            f"no sensitivity removes every false accept: 0 removes {removed}, and {cost}."
            " Check the verdicts with `pwwd review --all`, or choose a longer phrase."
        )


def propose(phrase: Phrase, model: str, verify: bool, entries: Sequence[Entry]) -> Proposal:
    """The highest sensitivity, in hundredths, that none of the phrase's false accepts passes."""
    scale = (phones_of(phrase), model, mode_name(verify))
    comparable = [e for e in entries if (e.setup.phones, e.setup.model, e.setup.mode) == scale]
    false = [entry.score for entry in comparable if entry.verdict == "false"]
    bar = thresholds_of(phrase, verify).at

    def passing(sensitivity: float) -> Tally:
        least = bar(sensitivity)
        verdicts = [entry.verdict for entry in comparable if entry.score >= least]
        return Tally(0, verdicts.count("true"), verdicts.count("false"), verdicts.count(None))

    chosen = phrase.sensitivity
    if false:
        worst, choices = max(false), (step / STEPS for step in range(STEPS, 0, -1))
        chosen = next((choice for choice in choices if bar(choice) > worst), 0.0)
    elsewhere = sum(entry.verdict == "false" for entry in entries) - len(false)
    return Proposal(
        phrase, chosen, passing(phrase.sensitivity), passing(chosen), len(false), elsewhere
    )
