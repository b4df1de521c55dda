from collections import defaultdict
from pathlib import Path

import click

from pww.text.phrase import Phrase
from pwwd.cli._journal import client_option
from pwwd.config import Flags, Settings, settings_options
from pwwd.config.settings import phrase_key
from pwwd.control.client import running
from pwwd.platform import paths
from pwwd.sinks.journal import JournalError
from pwwd.sinks.journal.queries import Selection, viewing
from pwwd.sinks.journal.records import Entry


@click.command("tune")
@click.option("--phrase", "texts", multiple=True, metavar="TEXT", help="Only this. May repeat.")
@client_option
@settings_options("verify")
@click.option("--apply", is_flag=True, help="Write the proposals to the config, and reload it.")
def command(flags: Flags, texts: tuple[str, ...], client: str | None, apply: bool) -> None:
    """Propose sensitivities that remove the false accepts.

    It uses the verdicts from `soak`, `wrong` and `review` that were given on this model and mode,
    and says how many true detections each proposal would have cost.
    """
    from pww.model.weights import load_model
    from pwwd.sinks.journal.tuning import propose

    settings = flags.load(need_phrases=False)
    heard: dict[str, list[Entry]] = defaultdict(list)
    with viewing(paths.state_folder(), Selection(client=client)) as view:
        for entry in view.newest_first():
            heard[phrase_key(entry.setup.phrase)].append(entry)
    wanted = texts or [item.phrase for item in settings.phrases] or list(heard)
    if not wanted:
        raise JournalError("the journal has no detections to tune by: run `pwwd soak` first")

    cures: dict[Phrase, float] = {}
    for text in wanted:
        entries = heard[phrase_key(text)]
        phrase = _as_in_use(text, settings, entries)
        proposal = propose(phrase, load_model().id, settings.verify, entries)
        click.echo(f"{phrase.text!r}: {proposal.explain()}")
        if proposal.cures:
            cures[phrase] = proposal.sensitivity
    for key, entries in heard.items():
        left_out = not texts and settings.phrases and not settings.find(key)
        if left_out and any(entry.verdict == "false" for entry in entries):
            click.echo(f"{key!r} is not in the config: name it with --phrase to tune it.")
    if cures and apply:
        _apply(cures, settings, flags.config_path)
    elif cures:
        click.echo(f"Add --apply to write this to {flags.config_path}.")


def _as_in_use(text: str, settings: Settings, newest_first: list[Entry]) -> Phrase:
    """A phrase that the config lacks was given by flags, and the journal knows how."""
    if configured := settings.find(text):
        return configured.to_phrase()
    if newest_first:
        return newest_first[0].setup.to_phrase()
    raise JournalError(f"neither the config nor the journal has {text!r}: see `pwwd report`")


def _apply(cures: dict[Phrase, float], settings: Settings, path: Path) -> None:
    from pwwd.config.edit import set_key_of_phrases

    new = [phrase for phrase in cures if not settings.find(phrase.text)]
    if phones := {phrase.text: phrase.phones for phrase in new if phrase.phones}:
        set_key_of_phrases(path, "phones", phones)
    set_key_of_phrases(path, "sensitivity", {phrase.text: cure for phrase, cure in cures.items()})
    click.echo(f"Wrote {path}. A listener's own --phrase or --sensitivity still overrides it.")
    for daemon in running(path):
        daemon.ask("reload")
        click.echo(f"Reloaded pwwd (pid {daemon.pid}).")
