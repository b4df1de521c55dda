import click

from pwwd.config import LISTENING_OPTIONS, Flags, settings_options

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command("doctor")
@settings_options(*LISTENING_OPTIONS)
def command(flags: Flags) -> None:
    """Check the config, sound and service, and say what to fix.

    It listens for three seconds: say something. The exit status is 1 if it finds a problem.
    """
    from pwwd.diagnosis.checks import examine

    healthy = True
    for verdict, subject, text in examine(flags):
        click.echo(f"{click.style(f'{verdict:8}', _COLOURS[verdict])} {subject}: {text}")
        healthy &= verdict != "problem"
    if not healthy:
        raise SystemExit(1)
