"""The command-line flags that override the config file."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from pww.cli._common import ARGUMENTS
from pwwd.config.settings import PhraseSettings, Settings, phrase_key
from pwwd.errors import ConfigError
from pwwd.platform import paths

PHRASE_OPTIONS = ("phrase", "phones", "sensitivity", "language", "verify", "energy_gate")
LISTENING_OPTIONS = (*PHRASE_OPTIONS, "device", "channel")

# In `Context.meta`, which a subcommand shares with `pwwd`: flags may come on either side of it.
_VALUES = "pwwd.values"
# Given once, each of these goes to every phrase. Given several times, each use has its own phrases.
_FOR_PHRASES = ("command", "sensitivity", "language", "phones")

_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "phrase": ("--phrase", {
        "multiple": True, "metavar": "TEXT",
        "help": "Listen for this in place of the config's phrases. May repeat.",
    }),
    "command": ("--run", {
        "multiple": True, "metavar": "COMMAND",
        "help": "A shell command. Give one for all phrases, or one after each.",
    }),
    "phones": ("--phones", {
        "multiple": True, "metavar": "PHONES",
        "help": "How the phrase before it sounds, such as 'S AA K UH R AH'. May repeat.",
    }),
    "sensitivity": ("--sensitivity", {
        "multiple": True, "type": float, "metavar": "0..1",
        "help": "Higher misses less and fires falsely more; 0.5 unless set. "
        "Give one for all phrases, or one after each.",
    }),
    "language": ("--language", {
        "multiple": True, "metavar": "CODE",
        "help": "The phrase's language, such as es; en unless set. "
        "Give one for all phrases, or one after each.",
    }),
    "device": ("--device", {
        "metavar": "NAME", "help": "A number or part of a name from `pwwd devices`.",
    }),
    "channel": ("--channel", {
        "type": click.IntRange(0), "metavar": "N",
        "help": "The channel to hear, from 0. Unless set, one with a live microphone.",
    }),
    "verify": ("--verify/--no-verify", {
        "help": "--no-verify runs the engine alone, as the firmware does: lighter, less exact.",
    }),
    "energy_gate": ("--energy-gate/--no-energy-gate", {
        "help": "Ignore phrases no louder than the room's noise. On unless set.",
    }),
    "config": ("--config", {
        "type": click.Path(path_type=Path), "metavar": "FILE",
        "help": "In place of ~/.config/pwwd/config.yaml.",
    }),
}  # fmt: skip


@dataclass(frozen=True)
class Flags:
    """Kept so that a reload applies them again. None, or no phrases, leaves the file's value."""

    config: Path | None = None
    phrases: tuple[PhraseSettings, ...] = ()
    # These four go to every phrase.
    command: str | None = None
    sensitivity: float | None = None
    phones: tuple[str, ...] | None = None
    language: str | None = None

    device: str | None = None
    channel: int | None = None
    verify: bool | None = None
    energy_gate: bool | None = None

    @property
    def config_path(self) -> Path:
        return (self.config or paths.config_file()).absolute()

    @property
    def overrides_file(self) -> bool:
        """Whether any flag but --config was given."""
        return self != Flags(self.config)

    def load(self, *, need_phrases: bool = True) -> Settings:
        """Read the file afresh, and lay the flags over it. The default file may be absent."""
        settings = Settings()
        if self.config or self.config_path.exists():
            from pwwd.config.file import read_settings

            settings = read_settings(self.config_path)
        phrases = self.phrases or settings.phrases
        if need_phrases and not phrases:
            if self.config_path.exists():
                raise ConfigError(f"{self.config_path} has no phrases: add one, or give --phrase")
            raise ConfigError("no phrase to listen for: try `--phrase sakura`, or run `pwwd init`")
        if self.phones and len(phrases) != 1:
            raise ConfigError("--phones needs to know its phrase: put it after a --phrase")
        for_each = self._given(*_FOR_PHRASES)
        return replace(
            settings,
            phrases=tuple(self._with_run(replace(phrase, **for_each)) for phrase in phrases),
            **self._given("device", "channel", "verify", "energy_gate"),
        )

    def _with_run(self, phrase: PhraseSettings) -> PhraseSettings:
        """--run replaces all of the config's commands. With sentences, it runs for a sentence."""
        if self.command is None or not phrase.sentences:
            return phrase
        sentences = tuple(replace(each, command=self.command) for each in phrase.sentences)
        return replace(phrase, command=None, sentences=sentences)

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


def settings_options(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command --config and the options named. It receives them as one argument, `flags`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def with_flags(*args: Any, **kwargs: Any) -> Any:
            context = click.get_current_context()
            if context.invoked_subcommand:  # The rest of its flags are still to be parsed.
                return function(*args, flags=Flags(), **kwargs)
            _refuse_others(context, (*names, "config"))
            return function(*args, flags=_flags(context), **kwargs)

        decorated: Callable[..., Any] = with_flags
        for name, (flag, details) in reversed(_OPTIONS.items()):
            if name in (*names, "config"):
                decorated = click.option(
                    flag, name, default=None, expose_value=False, callback=_keep, **details
                )(decorated)
        return decorated

    return decorate


def _keep(context: click.Context, option: click.Parameter, value: Any) -> None:
    values = context.meta.setdefault(_VALUES, {})
    if option.multiple:
        values[option.name] = (*values.get(option.name, ()), *value)
    elif value is not None:
        values[option.name] = value


def _refuse_others(context: click.Context, taken: tuple[str, ...]) -> None:
    """A flag that came before a subcommand which does not take it must not pass unnoticed."""
    for name, value in context.meta[_VALUES].items():
        if value != () and name not in taken:
            flag, subcommand = _OPTIONS[name][0], context.info_name
            if any(flag in option.opts for option in context.command.params):
                context.fail(f"Put {flag} after `{subcommand}`.")
            context.fail(f"`{subcommand}` takes no {flag}: drop it, or set it in config.yaml.")


def _flags(context: click.Context) -> Flags:
    values = dict(context.meta[_VALUES])
    texts = values.pop("phrase", ())
    fields: list[dict[str, Any]] = [{"phrase": text} for text in texts]
    for name in _FOR_PHRASES:
        given = values.pop(name, ())
        if name == "phones" and len(texts) <= 1:
            values[name] = given or None
        elif len(given) == 1 and name != "phones":
            values[name] = given[0]
        elif given:
            order = [item for item in _order_typed(context) if item in ("phrase", name)]
            for value, owners in zip(given, _owners(order, name), strict=True):
                _assign(name, value, [fields[index] for index in owners])
    unique = {phrase_key(item["phrase"]): PhraseSettings(**item) for item in fields}
    if len(unique) < len(fields) and any(len(item) > 1 for item in fields):
        raise click.UsageError("The same --phrase is given twice: keep one.")
    return Flags(phrases=tuple(unique.values()), **values)


def _order_typed(context: click.Context) -> list[str]:
    """The name of each option that took a value. click does not say how they were interleaved."""
    names = {
        flag: str(option.name)
        for option in (*context.find_root().command.params, *context.command.params)
        if isinstance(option, click.Option) and not option.is_flag
        for flag in option.opts
    }
    order, words = [], iter(context.meta[ARGUMENTS])
    for word in words:
        flag, has_value, _ = word.partition("=")
        if flag in names:
            order.append(names[flag])
            if not has_value:
                next(words, None)
    return order


def _owners(order: list[str], name: str) -> list[list[int]]:
    """For each use of the option `name`, the numbers of the phrases that it is meant for."""
    uses = order.count(name)
    phrases = ["phrase"] * uses
    if order in (phrases + [name] * uses, [name] * uses + phrases, [name, "phrase"] * uses):
        return [[index] for index in range(uses)]
    owners: list[list[int]] = []
    group: list[int] = []
    for position, item in enumerate(order):
        if item == name:
            owners.append(group[-1:] if name == "phones" else group)
        else:
            continues = order[position - 1 : position] == ["phrase"]
            group = [*(group if continues else []), position - len(owners)]
    return owners


def _assign(name: str, value: Any, phrases: list[dict[str, Any]]) -> None:
    if not phrases or (name != "phones" and name in phrases[0]):
        flag = _OPTIONS[name][0]
        raise click.UsageError(
            f"Cannot tell which phrase each {flag} is for: put it after its own."
        )
    for fields in phrases:
        fields[name] = (*fields.get(name, ()), value) if name == "phones" else value
