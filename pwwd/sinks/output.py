"""The sink that says on stdout that a phrase was heard."""

from collections.abc import Callable

from pww import Detection
from pww.errors import PwwError
from pwwd.pipeline.events import Event, Wake
from pwwd.platform.outlet import Outlet

STDOUT = 1


def detection_line(detection: Detection, as_json: bool) -> str:
    if as_json:
        return detection.to_json()
    return f'heard "{detection.phrase}" at {detection.time:.2f} s, score {detection.score:.2f}'


def line_for(event: Event, as_json: bool) -> str | None:
    return detection_line(event.detection, as_json) if isinstance(event, Wake) else None


class LiveOutput:
    """No reader may hold up listening. Lost lines are logged, and end in a non-zero exit."""

    def __init__(self, as_json: bool, on_reader_gone: Callable[[], None]) -> None:
        self._as_json = as_json
        self._outlet = Outlet(STDOUT, on_reader_gone, _log_loss)

    def handle(self, event: Event) -> None:
        if line := line_for(event, self._as_json):
            self._outlet.write(line + "\n")

    def __enter__(self) -> LiveOutput:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._outlet.drain()
        if self._outlet.lost and not error:
            raise PwwError(f"detections that could not be written to stdout: {self._outlet.lost}")


def _log_loss(reason: str) -> None:
    from loguru import logger  # Which `--input` need not wait for.

    logger.error("cannot write to stdout ({}): detections are not being printed", reason)
