"""The display of `pwwd monitor`: redrawn in place on a terminal, and a line at a time elsewhere."""

import math
import shutil
import sys
import time
from collections import deque
from collections.abc import Mapping
from typing import Any

import click

from pwwd.platform import clock
from pwwd.sinks.output import sentence_line

BAR_WIDTH = 30
TEXT_WIDTH = 57
QUIETEST_DB = -70
PEAK_SECONDS = 1.5  # A score peaks for a moment, too short to read.
LINE_SECONDS = 0.5
PHONES_SHOWN = 20


class Meter:
    def __init__(self) -> None:
        self._in_place = sys.stdout.isatty()
        self._recent: deque[tuple[float, Mapping[str, Any]]] = deque()
        self._phones: deque[str] = deque(maxlen=PHONES_SHOWN)
        self._lines_drawn = 0
        self._last_line = -math.inf

    def note(self, detection: Mapping[str, Any]) -> None:
        heard = f'heard "{detection["phrase"]}", score {detection["score"]:.2f}'
        if "sentence" in detection:
            slots = (f", {name}: {value}" for name, value in detection["slots"].items())
            heard = sentence_line(detection["sentence"]) + "".join(slots)
        click.echo(f"{self._erase()}{time.strftime('%T')} {heard}")

    def show(self, observation: Mapping[str, Any]) -> None:
        now = clock.now()
        self._recent.append((now, observation))
        while now - self._recent[0][0] > PEAK_SECONDS:
            self._recent.popleft()
        for phone in observation["phones"]:
            # One phone may span two observations.
            if not self._phones or phone != self._phones[-1]:
                self._phones.append(phone)
        if self._in_place:
            columns, rows = shutil.get_terminal_size()
            bar = min(BAR_WIDTH, max(BAR_WIDTH // 3, columns - TEXT_WIDTH))
            lines = self._lines(observation, observation["level_db"], bar)[: rows - 1]
            click.echo(self._erase() + "\n".join(line[: columns - 1] for line in lines))
            self._lines_drawn = len(lines)
        elif now - self._last_line >= LINE_SECONDS:
            level = max(seen["level_db"] for at, seen in self._recent if at > self._last_line)
            lines = self._lines(observation, level, BAR_WIDTH // 3)
            click.echo(" | ".join(" ".join(line.split()) for line in lines))
            self._phones.clear()
            self._last_line = now

    def _lines(self, observation: Mapping[str, Any], level: float, bar: int) -> list[str]:
        width = min(20, max(6, *map(len, observation["scores"])))
        lines = [
            f"{'level':{width}} {_bar(1 - level / QUIETEST_DB, bar)} {level:.0f} dBFS",
            f"{'phones':{width}} {' '.join(self._phones)}",
        ]
        for phrase, (_, threshold) in observation["scores"].items():
            scores = (seen["scores"].get(phrase, [None])[0] for _, seen in self._recent)
            best = max((score for score in scores if score is not None), default=-math.inf)
            # Scores rise to 0. The threshold is drawn two thirds of the way along.
            share = 2 / 3 + (best - threshold) / max(abs(threshold), 0.5) / 3
            score = f"{best:.2f}" if math.isfinite(best) else "none"
            lines.append(
                f"{phrase:{width}.{width}} {_bar(share, bar, marked=True)} "
                f"score {score}, threshold {threshold:.2f}"
            )
        if echo := observation.get("echo"):
            lines.append(f"{'echo':{width}} {echo}")
        return [*lines, observation["note"]] if observation["note"] else lines

    def _erase(self) -> str:
        lines, self._lines_drawn = self._lines_drawn, 0
        return f"\x1b[{lines}F\x1b[J" if lines else ""


def _bar(share: float, width: int, *, marked: bool = False) -> str:
    cells = ("#" * int(min(max(share, 0), 1) * width)).ljust(width, ".")
    mark = width * 2 // 3
    return f"[{cells[:mark]}{'|' * marked}{cells[mark:]}]"
