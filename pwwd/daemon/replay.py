"""The loop on a file or a pipe, at full speed. It keeps no journal and opens no device."""

import time
from collections.abc import Iterator

import click

from pwwd.config import Flags
from pwwd.pipeline.events import Event, Wake
from pwwd.pipeline.pipeline import Pipeline
from pwwd.pipeline.sentence import sentence_warnings
from pwwd.platform.signals import until_stopped
from pwwd.sinks.output import line_for
from pwwd.sources.file import read_input


def replay(flags: Flags, name: str, *, as_json: bool) -> None:
    with until_stopped():
        settings = flags.load()
        # A recording must not set off the config's commands.
        acts = flags.command is not None or any(phrase.command for phrase in flags.phrases)
        pipeline = Pipeline(settings, requests=acts, sentences=True)
        for warning in pipeline.detector.warnings + sentence_warnings(settings):
            click.echo(f"warning: {warning}", err=True)
        commands = None
        if acts:
            from pwwd.platform.log import set_up_logging
            from pwwd.sinks.command import CommandSink

            set_up_logging()
            commands = CommandSink(live=False)

        def events() -> Iterator[Event]:
            for block in read_input(name, flags.channel, settings.channel):
                yield from pipeline.process(block)
            yield from pipeline.finish()

        started = time.monotonic()
        try:
            for event in events():
                if line := line_for(event, as_json):
                    click.echo(line)
                if commands:
                    if name == "-" and isinstance(event, Wake):
                        # A pipe that keeps pace with the clock has a microphone at its other end.
                        elapsed = time.monotonic() - started
                        commands.live = event.detection.time < 1.05 * elapsed + 1
                    commands.handle(event)
            if commands:
                commands.finish()
        finally:
            if commands:  # A request that Ctrl-C or a damaged file cuts off is kept.
                for event in pipeline.interrupt():
                    commands.handle(event)
                commands.close()
