"""The benchmark's results as a plot of misses against false accepts."""

from pathlib import Path

import numpy as np

from pww.tools.bench.measure import ALLOWED_FALSE_ACCEPTS, Result


def plot(results: list[Result], phrases: list[str], hours: float, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((max(3.4 * len(phrases), 6), 3.6), layout="constrained")
    panels = figure.subplots(1, len(phrases), sharey=True, squeeze=False)[0]
    lines = {}
    for panel, phrase in zip(panels, phrases, strict=True):
        for number, result in enumerate(results):
            if phrase in result.phrases:
                points = sorted(result.phrases[phrase].curve)
                rates = [point.false_accepts / hours for point in points]
                missed = np.minimum.accumulate([100 * point.missed for point in points])
                last = np.diff(rates, append=np.inf) > 0
                (lines[result.name],) = panel.step(
                    np.compress(last, rates), missed[last], f"C{number}.-", where="post"
                )
        panel.axvline(ALLOWED_FALSE_ACCEPTS / hours, color="grey", linestyle=":")
        panel.set(xlabel="False accepts an hour", xlim=(-0.4 / hours, 16 / hours), ylim=(0, 40))
        panel.set_title(phrase, parse_math=False)
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("Missed, %")
    figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=len(lines), frameon=False
    )
    figure.savefig(path, dpi=110)
