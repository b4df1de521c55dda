"""The click options that override the config file, for any command that wants them."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from pwwd.config.flags import Flags
from pwwd.config.settings import PhraseSettings, phrase_key

PHRASE_OPTIONS = ("phrase", "phones", "sensitivity", "verify", "energy_gate")
LISTENING_OPTIONS = (*PHRASE_OPTIONS, "device", "channel")

# In `Context.meta`, which a subcommand shares with `pwwd`: flags may come on either side of it.
_VALUES, _ORDER = "pwwd.values", "pwwd.order"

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


def settings_options(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command --config and the options named. It receives them as one argument, `flags`."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def with_flags(*args: Any, **kwargs: Any) -> Any:
            context = click.get_current_context()
            _refuse_others(context, (*names, "config"))
            return function(*args, flags=_flags(context), **kwargs)

        decorated: Callable[..., Any] = with_flags
        for name, (flag, details) in reversed(_OPTIONS.items()):
            if name in (*names, "config"):
                decorated = click.option(
                    flag,
                    name,
                    cls=_OrderNotingOption if name == "config" else click.Option,
                    default=None,
                    expose_value=False,
                    callback=_keep,
                    **details,
                )(decorated)
        return decorated

    return decorate


class _OrderNotingOption(click.Option):
    """click groups a repeated option's values; only its parser knows how they were interleaved."""

    def add_to_parser(self, parser: Any, ctx: click.Context) -> None:
        super().add_to_parser(parser, ctx)
        parse = parser.parse_args

        def parse_and_note(args: list[str]) -> Any:
            values, rest, order = parse(args)
            ctx.meta.setdefault(_ORDER, []).extend(option.name for option in order)
            return values, rest, order

        parser.parse_args = parse_and_note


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
    for name in ("command", "sensitivity", "phones"):
        given = values.pop(name, ())
        if name == "phones" and len(texts) <= 1:
            values[name] = given or None
        elif len(given) == 1 and name != "phones":
            values[name] = given[0]
        elif given:
            order = [item for item in context.meta[_ORDER] if item in ("phrase", name)]
            for value, owners in zip(given, _owners(order, name), strict=True):
                _assign(name, value, [fields[index] for index in owners])
    unique = {phrase_key(item["phrase"]): PhraseSettings(**item) for item in fields}
    if len(unique) < len(fields) and any(len(item) > 1 for item in fields):
        raise click.UsageError("The same --phrase is given twice: keep one.")
    return Flags(phrases=tuple(unique.values()), **values)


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
