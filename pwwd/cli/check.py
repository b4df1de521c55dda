"""`pwwd check`"""

from typing import TYPE_CHECKING

import click

from pww.phones import spoken
from pww.text.phrase import Phrase
from pwwd.config import Flags, PhraseSettings, settings_options

if TYPE_CHECKING:
    from pww.model.thresholds import Thresholds

COMFORTABLE_PHONES = 6


@click.command("check")
@click.argument("words", metavar="PHRASE", nargs=-1, required=True)
@settings_options("phones", "sensitivity", "verify")
def command(flags: Flags, words: tuple[str, ...]) -> None:
    """Say how well a phrase will work, before you use it."""
    from dataclasses import replace

    from pww.model.thresholds import thresholds_of
    from pww.text.rivals import soundalikes

    text = " ".join(words)
    configured = Flags(flags.config).load(need_phrases=False).find(text)
    settings = replace(flags, phrases=(configured or PhraseSettings(text),)).load()
    phrase = settings.phrases[0].to_phrase()
    thresholds = thresholds_of(phrase, settings.verify)
    rate = thresholds.false_accepts_per_hour(phrase.sensitivity)

    click.echo("Pronunciations:")
    for phones in phrase.pronunciations:
        click.echo(f"  {' '.join(phones)}")
    click.echo(
        f"Expected false accepts: {_roughly(rate)} of non-stop speech, "
        f"at sensitivity {phrase.sensitivity:g}"
    )
    click.echo(f"Sounds like: {', '.join(soundalikes(phrase)) or 'no common word'}")
    click.echo(f"Advice: {' '.join(_advice(phrase, thresholds))}")


def _roughly(per_hour: float) -> str:
    if per_hour < 0.01:
        return "under 1 in 100 hours"
    if per_hour < 0.7:
        return f"about 1 in {float(f'{1 / per_hour:.1g}'):.0f} hours"
    return f"about {float(f'{per_hour:.1g}'):.0f} an hour"


def _advice(phrase: Phrase, thresholds: Thresholds) -> list[str]:
    from pww.text.lexicon import in_dictionary
    from pww.text.normalise import words

    if min(len(spoken(phones)) for phones in phrase.pronunciations) < COMFORTABLE_PHONES:
        advice = [
            "It is short, so it is easily missed or mistaken: put a word such as 'hey' first."
        ]
    elif thresholds.is_risky:
        advice = ["It sounds like everyday speech: add a word, or choose a rarer one."]
    else:
        advice = ["A good phrase."]
    if not phrase.phones and (guessed := [w for w in words(phrase.text) if not in_dictionary(w)]):
        advice.append(
            f"The sound of {', '.join(map(repr, guessed))} is a guess from the spelling: "
            "if it is wrong, use `pwwd enroll` or --phones."
        )
    return advice
