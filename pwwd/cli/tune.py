from pathlib import Path

import click

from pww.text.languages import DEFAULT_LANGUAGE, language_code
from pww.text.phrase import Phrase
from pwwd.cli._journal import client_option
from pwwd.config import Flags, Settings, settings_options
from pwwd.config.settings import phrase_key
from pwwd.control.client import running
from pwwd.errors import JournalError
from pwwd.platform import paths
from pwwd.sinks.journal.store import Setup, viewing


@click.command("tune")
@click.option("--phrase", "texts", multiple=True, metavar="TEXT", help="Only this. May repeat.")
@client_option
@settings_options("verify")
@click.option("--apply", is_flag=True, help="Write the proposals to the config, and reload it.")
def command(flags: Flags, texts: tuple[str, ...], client: str | None, apply: bool) -> None:
    """Propose a lower or higher sensitivity for each phrase.

    It weighs the false accepts that a sensitivity removes against the true detections that it
    loses, by what was heard with this model and mode. Unjudged detections count as true.
    """
    from pwwd.sinks.journal.tuning import propose

    settings = flags.load(need_phrases=False)
    with viewing(paths.state_folder(), client=client) as view:
        points, tallies = view.points(), view.tallies()
    latest = {phrase_key(setup.phrase): setup for setup in reversed([*points, *tallies])}
    wanted = texts or [item.phrase for item in settings.phrases] or list(latest)
    if not wanted:
        raise JournalError("the journal has no detections to tune by: run `pwwd soak` first")

    changes: dict[Phrase, float] = {}
    for text in wanted:
        phrase = _as_in_use(text, settings, latest.get(phrase_key(text)))
        proposal = propose(phrase, settings.verify, points, tallies)
        click.echo(f"{phrase.text!r}: {proposal.explanation}")
        if proposal.sensitivity != phrase.sensitivity:
            changes[phrase] = proposal.sensitivity
    if settings.phrases and not texts:
        for key in sorted({phrase_key(setup.phrase) for setup in tallies if tallies[setup].false}):
            if not settings.find(key):
                click.echo(f"{key!r} is not in the config: name it with --phrase to tune it.")
    if changes and apply:
        _apply(changes, settings, flags.config_path)
    elif changes:
        click.echo(f"Add --apply to write this to {flags.config_path}.")


def _as_in_use(text: str, settings: Settings, latest: Setup | None) -> Phrase:
    """A phrase that the config lacks was given by flags, and the journal knows how."""
    if known := settings.find(text) or latest:
        return known.to_phrase()
    raise JournalError(f"neither the config nor the journal has {text!r}: see `pwwd report`")


def _apply(changes: dict[Phrase, float], settings: Settings, path: Path) -> None:
    from pwwd.config.edit import set_key_of_phrases

    new = [phrase for phrase in changes if not settings.find(phrase.text)]
    usual = language_code(settings.language or DEFAULT_LANGUAGE)
    if languages := {phrase.text: phrase.language for phrase in new if phrase.language != usual}:
        set_key_of_phrases(path, "language", languages)
    if phones := {phrase.text: phrase.phones for phrase in new if phrase.phones}:
        set_key_of_phrases(path, "phones", phones)
    set_key_of_phrases(path, "sensitivity", {phrase.text: to for phrase, to in changes.items()})
    click.echo(f"Wrote {path}. A listener's own --phrase or --sensitivity still overrides it.")
    for daemon in running(path):
        daemon.ask("reload")
        click.echo(f"Reloaded pwwd (pid {daemon.pid}).")
