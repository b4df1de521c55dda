"""The loop on a recording, at full speed. It keeps no journal and opens no device."""

import time
from collections.abc import Iterator
from pathlib import Path

import click

from pww import Detection, Detector
from pwwd.config import Flags, Settings
from pwwd.pipeline.raw_audio import size_of
from pwwd.platform.signals import until_stopped
from pwwd.sinks.output import detection_line
from pwwd.sources import file as recording

# With --run, so that a request is seen to end before the next phrase is heard.
ACTING_BYTES = size_of(0.25)


def replay(flags: Flags, name: str, *, as_json: bool) -> None:
    with until_stopped():
        settings = flags.load()
        detector = settings.detector()
        for warning in detector.warnings:
            click.echo(f"warning: {warning}", err=True)
        if name == "-":
            blocks = recording.from_stdin(flags.channel)
        else:
            blocks = recording.from_file(Path(name), flags.channel, settings.channel)
        if flags.command is None and not any(phrase.command for phrase in flags.phrases):
            for block in blocks:
                _say(detector.process(block), as_json)
            _say(detector.flush(), as_json)
        else:
            _hear_and_act(blocks, detector, settings, as_json, piped=name == "-")


def _hear_and_act(
    blocks: Iterator[bytes], detector: Detector, settings: Settings, as_json: bool, *, piped: bool
) -> None:
    from pwwd.platform.log import set_up_logging
    from pwwd.sinks.command.dispatcher import Dispatcher
    from pwwd.sinks.command.request_files import delete_leftovers

    set_up_logging()
    if any(phrase.record for phrase in settings.phrases):
        delete_leftovers()
    dispatcher = Dispatcher()
    started = time.monotonic()

    def act(detections: list[Detection], heard: float) -> None:
        _say(detections, as_json)
        for detection in detections:
            # A pipe that keeps pace with the clock has a microphone at its other end.
            live = piped and detection.time < 1.05 * (time.monotonic() - started) + 1
            dispatcher.act(detection, settings, heard - detection.time, live=live)

    for block in blocks:
        for start in range(0, len(block), ACTING_BYTES):
            part = block[start : start + ACTING_BYTES]
            dispatcher.hear(part)
            act(detector.process(part), detector.time)
    length = detector.time
    act(detector.flush(), length)
    dispatcher.finish()


def _say(detections: list[Detection], as_json: bool) -> None:
    for detection in detections:
        click.echo(detection_line(detection, as_json))
