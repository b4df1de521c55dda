"""`pww bench`"""

from pathlib import Path

import click

from pww.cli._common import EXISTING, NEW_FILE, require
from pww.tools.bench.measure import confusions, measure
from pww.tools.bench.plot import plot
from pww.tools.bench.rivals import RIVALS
from pww.tools.bench.streams import STANDARD, Material
from pww.tools.bench.systems import Pww, System
from pww.tools.bench.tables import confusion_table, tables


@click.command()
@click.option(
    "--phrases",
    type=EXISTING,
    required=True,
    help="A folder for each phrase, named after it, inside this one; or a manifest.",
)
@click.option(
    "--background", type=EXISTING, required=True, help="Hours of speech without the phrases."
)
@click.option("--noise", type=EXISTING, required=True, help="Recordings to mix in.")
@click.option(
    "--orders",
    type=EXISTING,
    help="Measure sentences instead, on this clone of Picovoice's speech-to-intent-benchmark.",
)
@click.option("--music", type=EXISTING, help="Recordings for the music condition.")
@click.option(
    "--conditions",
    is_flag=True,
    help="Also try a room, a talker, fast speech, music, no noise, 0 dB, babble and 8 kHz.",
)
@click.option("--rooms", type=EXISTING, help="Measured responses, in place of simulated rooms.")
@click.option(
    "--near",
    "pairs",
    nargs=2,
    multiple=True,
    metavar="SAID SET",
    help="Count how often the recordings of SAID fire the phrase SET. Repeatable.",
)
@click.option(
    "--rival",
    "rivals",
    type=click.Choice([*RIVALS, "rhino"], False),
    multiple=True,
    help="Run this engine too. Repeatable.",
)
@click.option(
    "--clips",
    type=click.IntRange(1),
    metavar="N",
    help="Use only this many recordings of each phrase.",
)
@click.option(
    "--hours",
    type=click.FloatRange(0, min_open=True),
    metavar="HOURS",
    help="Use only this much background.",
)
@click.option("--model", metavar="FILE", help="A model file, in place of the one that ships.")
@click.option(
    "--plot",
    "picture",
    type=NEW_FILE,
    help="Draw misses against false accepts in this PNG or SVG file.",
)
def command(
    phrases: Path,
    background: Path,
    noise: Path,
    orders: Path | None,
    music: Path | None,
    conditions: bool,
    rooms: Path | None,
    pairs: tuple[tuple[str, str], ...],
    rivals: tuple[str, ...],
    clips: int | None,
    hours: float | None,
    model: str | None,
    picture: Path | None,
) -> None:
    """Measure misses, false accepts, delay and CPU time.

    Each PATH is a folder of audio files, one such file, a .jsonl manifest or a Common Voice .tsv.
    """
    if any((name == "rhino") != bool(orders) for name in rivals):
        raise click.UsageError("--orders has one rival, rhino, which needs it.")
    if orders:
        if music or conditions or rooms or pairs or hours or model or picture:
            raise click.UsageError("--orders goes only with --rival and --clips.")
        from pww.tools.bench.sentences import Engine, Rhino, bench_sentences

        with require("rivals"):
            engines: list[Engine] = [Rhino(orders)] if rivals else []
        click.echo(bench_sentences(orders, phrases, background, noise, engines, clips))
        return
    with require("rivals" if rivals else "bench"):
        import pocketsphinx  # noqa: F401

        if picture:
            import matplotlib  # noqa: F401
        systems: list[System] = [
            Pww(True, model),
            Pww(False, model),
            *(RIVALS[name]() for name in rivals),
        ]
    if picture and (picture.suffix.lower() not in (".png", ".svg") or not picture.parent.is_dir()):
        raise click.UsageError("--plot needs a .png or .svg file in a folder that exists.")
    material = Material(phrases, background, noise, music, clips, hours, rooms)
    if unknown := [said for said, _ in pairs if said not in material.phrases]:
        raise click.UsageError(f"--near: --phrases has no recordings of {unknown[0]!r}.")
    if material.unreadable:
        click.echo(f"Left out {material.unreadable} unreadable files.", err=True)
    names, stream = list(material.phrases), material.background_stream()
    chosen = material.conditions() if conditions else [STANDARD]
    results = []
    for system in systems:
        if any(map(system.knows, names)):
            results.append(measure(system, material, stream, chosen))
        else:
            click.echo(f"{system.name} has a model for none of these phrases.", err=True)
    background_hours = stream.seconds / 3600
    click.echo(tables(results, names, chosen, background_hours))
    if pairs:
        shares = {system.name: confusions(system, material, [*pairs]) for system in systems[:2]}
        click.echo(f"\n{confusion_table(shares, [*pairs])}")
    if picture:
        plot(results, names, background_hours, picture)
