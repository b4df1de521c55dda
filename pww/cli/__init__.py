"""The `pww` command."""

import click

from pww.cli._common import Commands, run


@click.group(
    cls=Commands, package="pww.cli", context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="pwwd")
def pww() -> None:
    """Tools around the wake-word engine. To listen, use `pwwd`.

    `phones` shows what a phrase is heard as, `export` puts it on an ESP32-S3, and `bench` measures
    how well it is heard. The other commands make the models, which come ready with pwwd.
    """


def main() -> None:
    run(pww, "pww")
