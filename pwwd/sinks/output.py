"""The sink that says on stdout that a phrase was heard."""

from collections.abc import Callable

from pww import Detection
from pww.errors import PwwError
from pwwd.pipeline.events import Event, Understood, Wake
from pwwd.platform.outlet import Outlet

STDOUT = 1


def detection_line(detection: Detection, as_json: bool) -> str:
    if as_json:
        return detection.to_json()
    return f'heard "{detection.phrase}" at {detection.time:.2f} s, score {detection.score:.2f}'


def line_for(event: Event, as_json: bool, *, logged: bool = False) -> str | None:
    """A line that is `logged` names a sentence's template, and not the words that filled it."""
    match event:
        case Wake() if (
            as_json and event.phrase.sentences and (event.awaits_sentence or event.in_request)
        ):
            return None  # Its one line comes when the sentence has ended.
        case Wake(detection):
            return detection_line(detection, as_json)
        case Understood(result=result) if as_json:
            return result.to_json()
        case Understood(result=result):
            return sentence_line(result.template if logged else result.sentence)
    return None


def sentence_line(sentence: str | None) -> str:
    return "understood none of the sentences" if sentence is None else f'understood "{sentence}"'


class LiveOutput:
    """No reader may hold up listening. Lost lines are logged, and end in a non-zero exit."""

    def __init__(self, as_json: bool, on_reader_gone: Callable[[], None]) -> None:
        from pwwd.platform.systemd import is_service  # Which `--input` need not wait for.

        self._as_json, self._logged = as_json, is_service()
        self._outlet = Outlet(STDOUT, on_reader_gone, _log_loss)

    def handle(self, event: Event) -> None:
        if line := line_for(event, self._as_json, logged=self._logged):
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
