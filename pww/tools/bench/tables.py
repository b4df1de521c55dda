"""The benchmark's results as Markdown tables."""

from collections.abc import Iterable

import numpy as np

from pww.tools.bench.measure import ALLOWED_FALSE_ACCEPTS, Result


def tables(results: list[Result], phrases: list[str], conditions: list[str], hours: float) -> str:
    def by_phrase(result: Result) -> list[str]:
        found = [result.phrases.get(phrase) for phrase in phrases]
        missed = [each.best.missed for each in found if each]
        return [
            *(f"{each.best.missed:.1%}" if each else "" for each in found),
            f"{np.mean(missed):.1%}" if all(found) else "",
            f"{result.cpu_ms_per_second:.2f}",
            *(
                f"{1000 * np.quantile(result.delays, q):.0f}" if result.delays else ""
                for q in (0.5, 0.95)
            ),
        ]

    def at_default(result: Result) -> list[str]:
        points = {phrase: each.default for phrase, each in result.phrases.items() if each.default}
        return [
            f"{points[p].missed:.1%}, {points[p].false_accepts / hours:.2f}" if p in points else ""
            for p in phrases
        ]

    def by_condition(result: Result) -> list[str]:
        rows = [each.missed_by_condition for each in result.phrases.values()]
        return [f"{np.mean([row[name] for row in rows]):.1%}" for name in conditions]

    sections = [
        (
            f"Missed at {ALLOWED_FALSE_ACCEPTS} false accepts in {hours:.2f} hours",
            [*phrases, "Mean", "CPU, ms a second", "Median delay, ms", "95th percentile"],
            by_phrase,
        ),
        ("At default settings: missed, and false accepts an hour", phrases, at_default),
    ]
    if len(conditions) > 1:
        title = "Missed by condition, at default settings"
        sections.append((title, conditions, by_condition))
    return "\n\n".join(
        f"{title}:\n\n" + _table(["System", *columns], ([r.name, *row(r)] for r in results))
        for title, columns, row in sections
    )


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def confusion_table(shares: dict[str, list[float]], pairs: list[tuple[str, str]]) -> str:
    header = ["System", *(f"{said}, for {listened_for}" for said, listened_for in pairs), "Mean"]
    rows = ([name, *(f"{x:.1%}" for x in (*own, np.mean(own)))] for name, own in shares.items())
    return "Fired by something near, at default settings:\n\n" + _table(header, rows)
