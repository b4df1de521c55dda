"""What `pww fit` and `pww validate` both take."""

from collections.abc import Callable
from typing import Any

import click

from pww.cli._common import EXISTING


def validation_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for decorate in (
        click.option(
            "--hours",
            type=click.FloatRange(0, min_open=True),
            default=5.4,
            show_default=True,
            help="Of background speech.",
        ),
        click.option(
            "--phrases",
            type=click.IntRange(1),
            default=500,
            show_default=True,
            help="Word spans, at most.",
        ),
        click.argument("model", type=EXISTING),
        click.argument("corpus", type=EXISTING),
    ):
        function = decorate(function)
    return function
