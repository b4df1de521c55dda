"""Saying on stdout that a phrase was heard."""

from collections.abc import Callable

from pww import Detection
from pwwd.platform.outlet import Outlet

STDOUT = 1


def detection_line(detection: Detection, as_json: bool) -> str:
    if as_json:
        return detection.to_json()
    return f'heard "{detection.phrase}" at {detection.time:.2f} s, score {detection.score:.2f}'


class Announcer:
    """For the live loop, which no reader may hold up."""

    def __init__(self, as_json: bool, on_reader_gone: Callable[[], None]) -> None:
        self._as_json = as_json
        self._outlet = Outlet(STDOUT, on_reader_gone)

    def __call__(self, detection: Detection) -> None:
        self._outlet.write(detection_line(detection, self._as_json) + "\n")

    def __enter__(self) -> Announcer:
        return self

    def __exit__(self, *_: object) -> None:
        self._outlet.drain()
