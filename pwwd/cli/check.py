"""`pwwd check`"""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from pww.phones import spoken
from pww.text.languages import ENGLISH
from pww.text.lexicon import in_dictionary
from pww.text.normalise import words
from pww.text.phrase import Phrase
from pwwd.config import Flags, PhraseSettings, settings_options

if TYPE_CHECKING:
    from pww.text.grammar import Grammar

COMFORTABLE_PHONES = 6
MOST_PAIRS = 30


@click.command("check")
@click.argument("typed", metavar="[PHRASE]", nargs=-1)
@settings_options("phones", "sensitivity", "language", "verify")
def command(flags: Flags, typed: tuple[str, ...]) -> None:
    """Say how well a phrase and its sentences will work, before you use them.

    Without PHRASE, check all that the config has.
    """
    from pwwd.pipeline.sentence import grammars_of

    if text := " ".join(typed):
        config = Flags(flags.config).load(need_phrases=False)
        own = config.find(text) or PhraseSettings(text)
        others = [each.to_phrase() for each in config.phrases if each is not own]
        flags = replace(flags, phrases=(own,))
    settings = flags.load()
    grammars, phrases = grammars_of(settings), others if text else settings.to_phrases()
    for each in settings.phrases:
        if not text:
            click.echo(f'== "{each.phrase}"')
        _check_phrase(each.to_phrase(), settings.verify, phrases)
        if each.sentences:
            _check_sentences(each, grammars[each.phrase])


def _check_sentences(phrase: PhraseSettings, grammar: Grammar) -> None:
    from pww.text.alike import sounding_alike

    for warning in grammar.warnings:
        click.echo(f"Advice: {warning}.")
    pairs = sounding_alike(grammar)
    click.echo("Sentences that may be confused:" if pairs else "Sentences: all are distinct.")
    for pair in pairs[:MOST_PAIRS]:
        one, other = (f'"{text}" (line {phrase.sentences[at].line})' for at, text in pair.sentences)
        how = "alike: the same, so neither is sure to run" if pair.is_same else "alike"
        click.echo(f"  {one} and {other} sound {how}")
    if len(pairs) > MOST_PAIRS:
        click.echo(f"  and {len(pairs) - MOST_PAIRS} more pairs")


def _check_phrase(phrase: Phrase, verify: bool, configured: list[Phrase]) -> None:
    from pww.model.thresholds import thresholds_of
    from pww.model.weights import load_model
    from pww.text.rivals import opposites_of, rivals_at_risk, rivals_of, soundalikes

    thresholds = thresholds_of(phrase, verify)
    rate = thresholds.false_accepts_per_hour(phrase.sensitivity)
    judged = verify and load_model().calibration.text is not None
    risks = rivals_at_risk(phrase, judged, configured)

    click.echo("Pronunciations:")
    for phones in phrase.pronunciations:
        click.echo(f"  {' '.join(phones)}")
    click.echo(
        f"Expected false accepts: {_roughly(rate)} of non-stop speech, "
        f"at sensitivity {phrase.sensitivity:g}"
    )
    click.echo(f"Sounds like: {', '.join(soundalikes(phrase)) or 'no common English word'}")
    if judged and not phrase.phones and (apart := [r for r in rivals_of(phrase) if r not in risks]):
        click.echo(f"Checked against: {', '.join(apart)}")
    if risks:
        click.echo(f"May be fired by: {', '.join(risks)}")
    opposites = [text for text in risks if text in opposites_of(phrase)]
    sound = spoken(phrase.pronunciations[0])
    twins = [p.text for p in configured if p != phrase and spoken(p.pronunciations[0]) == sound]
    advice = _advice(phrase, thresholds.is_risky, opposites, twins, judged)
    click.echo(f"Advice: {' '.join(advice)}")


def _roughly(per_hour: float) -> str:
    if per_hour < 0.01:
        return "under 1 in 100 hours"
    if per_hour < 0.7:
        return f"about 1 in {float(f'{1 / per_hour:.1g}'):.0f} hours"
    return f"about {float(f'{per_hour:.1g}'):.0f} an hour"


def _advice(
    phrase: Phrase, is_everyday: bool, opposites: list[str], twins: list[str], judged: bool
) -> list[str]:
    advice = [f"{phrase.warning}."] if phrase.warning else []
    if twins:
        advice.append(f"It sounds the same as {twins[0]!r}, so only one will fire: remove one.")
    if opposites:
        cure = "choose words that differ more" if judged else "turn `verify` on"
        advice.append(f"Saying {opposites[0]!r} may fire it: {cure}, or at least listen for both.")
    if not phrase.spellings:
        advice.append("Its opposite may fire it: name it by its words, so that pwwd can tell.")
    if len(spoken(phrase.pronunciations[0])) < COMFORTABLE_PHONES:
        advice.append(
            "It is short, so it is easily missed or mistaken: put a word such as 'hey' first."
        )
    elif is_everyday:
        advice.append("It sounds like everyday speech: add a word, or choose a rarer one.")
    advice = advice or ["A good phrase."]
    guessed = [word for word in words(phrase.text) if not in_dictionary(word)]
    if guessed and not phrase.phones and phrase.language == ENGLISH:
        advice.append(
            f"The sound of {', '.join(map(repr, guessed))} is a guess from the spelling: "
            "if it is wrong, use --language, `pwwd enroll` or --phones."
        )
    return advice
