"""`pww synthesise`"""

from pathlib import Path

import click

from pww.tools.training.data.synthesise import synthesise


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--clips", type=click.IntRange(1), default=600, show_default=True)
def command(folder: Path, clips: int) -> None:
    """Make speech of rare words in FOLDER, with Flite, for `pww prepare`."""
    click.echo(f"Wrote {synthesise(folder, clips)}.")
