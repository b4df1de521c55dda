"""The `pww` command."""

import click

from pww.cli._common import Commands, run

SECTIONS = {
    "Work with a phrase": ("phones", "export"),
    "Measure how well phrases are heard": ("bench",),
    "Make new models (pwwd comes with its own)": (
        "synthesise", "prepare", "transcribe", "align", "train", "quantize", "fit", "validate",
        "lexicon",
    ),
}  # fmt: skip


@click.group(cls=Commands, package="pww.cli", sections=SECTIONS, plugins="pww.commands")
@click.version_option(package_name="pwwd")
def pww() -> None:
    """Tools around the wake-word engine. To listen, use `pwwd`."""


def main() -> None:
    run(pww, "pww")
