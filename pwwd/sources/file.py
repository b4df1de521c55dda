"""The audio that --input names: a file, or whatever is piped to stdin."""

import sys
from collections.abc import Iterator

from pww.audio import stream_audio, stream_pipe
from pww.errors import AudioError
from pwwd.pipeline.raw_audio import Samples


def read_input(name: str, channel: int | None, usual_channel: int | None) -> Iterator[Samples]:
    """`usual_channel` is the config's, meant for a microphone that has several."""
    if name != "-":
        return stream_audio(name, channel, usual_channel=usual_channel)
    if not sys.stdin or sys.stdin.isatty():
        raise AudioError(
            "--input - reads audio from a pipe: put `arecord -f S16_LE -r 16000 |` before `pwwd`"
        )
    return stream_pipe(sys.stdin.buffer, channel, usual_channel=usual_channel)
