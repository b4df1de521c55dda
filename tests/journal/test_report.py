import base64
import re
import time
from html.parser import HTMLParser

import pytest

from pww.model.thresholds import thresholds_of
from pww.text.phrase import Phrase
from pwwd.sinks.journal.report import poisson_interval
from pwwd.sinks.journal.store import Clips, writing
from tests.journal.support import PHRASE, fill

HOSTILE = '"><script>alert(1)</script><img src=x>{{7*7}}'


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


# From the quantiles of the chi-squared distribution.
@pytest.mark.parametrize(
    ("count", "low", "high"),
    [(0, 0, 3.68888), (1, 0.025318, 5.57164), (10, 4.79539, 18.3904), (100, 81.364, 121.627),
     (1000, 938.973, 1063.95)],
)  # fmt: skip
def test_the_interval_is_the_exact_poisson_one(count, low, high):
    assert poisson_interval(count) == pytest.approx((low, high), rel=1e-4)


def test_the_rate_counts_false_ones_and_owns_up_to_the_unjudged(home):
    fill(home.state, [(-1, "false")] * 10 + [(-1, "true")] * 3 + [(-1, None)] * 2, hours=4)
    printed = home.invoke("report")
    assert "10 false accepts in 4.0 h: 2.50 per hour (95% interval 1.20 to 4.60)" in printed
    assert "With the 2 unjudged it could be 3.00 per hour" in printed


def test_phrases_models_modes_and_sensitivities_are_kept_apart(home):
    others = {"phrase": "computer", "model": "old", "mode": "engine", "sensitivity": 1}
    for hours, changed in enumerate([{}, *({name: value} for name, value in others.items())], 1):
        fill(home.state, [(-1, "false")] * 12, hours, **changed)
    assert sorted(line["false_per_hour"] for line in home.report()) == [2.4, 3, 4, 6, 12]


def test_a_report_can_be_narrowed(home):
    fill(home.state, [(-1, "false")], client="kitchen")
    fill(home.state, [(-1, "false")] * 2, client="hall", at=time.time() - 5 * 86_400)
    fill(home.state, [(-1, "false")] * 4, phrase="computer")
    assert [line["false"] for line in home.report("--phrase", "Smart  Mirror")] == [3]
    assert [line["false"] for line in home.report("--client", "hall")] == [2]
    assert [line["false"] for line in home.report("--days", "3")] == [4, 1]


def test_an_empty_journal_gives_no_rate(home):
    assert "empty" in home.invoke("report", "--html", str(home.path / "page.html"))
    fill(home.state, [(-1, "false")], hours=0)
    assert "too little listening" in home.invoke("report")


def test_the_page_is_private_self_contained_and_keeps_text_as_text(home):
    first, _ = fill(home.state, [(-1, "false"), (-5, "true")], phrase=HOSTILE, client=HOSTILE)
    with writing(home.state) as transaction:
        transaction.update(first, outcome="not run: <b>no</b>")
    Clips(home.state).save(first, b"\1\2" * 100)
    path = home.path / "page.html"
    path.touch(0o644)
    home.invoke("report", "--html", str(path))

    page = Parsed(path)
    names = [tag for tag, _ in page.tags]
    assert path.stat().st_mode & 0o077 == 0
    assert not {"script", "img", "link"} & set(names)
    assert HOSTILE in page.text
    assert "<b>no</b>" in page.text
    assert names.count("svg") == 2
    assert sorted(attrs["class"] for tag, attrs in page.tags if tag == "rect") == [
        *["false"] * 2,
        *["true"] * 2,
    ]
    (source,) = [attrs["src"] for _, attrs in page.tags if "src" in attrs]
    wav = base64.b64decode(source.removeprefix("data:audio/wav;base64,"))
    assert wav == Clips(home.state).read(first)


def test_the_page_has_a_summary_and_each_sensitivity_its_own_chart_and_threshold(home):
    threshold = thresholds_of(Phrase(PHRASE), True).at
    for sensitivity, count in ((0.3, 1), (0.9, 8)):
        heard = [(threshold(0.2), "true"), *[(threshold(sensitivity - 0.01), "false")] * count]
        fill(home.state, heard, hours=2, sensitivity=sensitivity)
    fill(home.state, [(-1, None)], model="old")
    home.invoke("report", "--html", str(path := home.path / "page.html"))

    page = Parsed(path)
    summary = " ".join(page.text.split()).partition("Summary")[2].partition(" at sensitivity")[0]
    assert "12 detections: 9 false, 2 true and 1 unjudged" in summary
    assert "0.3 2.0 h1100.500" in summary
    assert "0.9 2.0 h1804.00" in summary
    assert "earlier model" in summary
    assert re.findall(r"threshold (-?[\d.]+)", page.text) == [
        f"{threshold(sensitivity):.2f}" for sensitivity in (0.3, 0.9)
    ]
    chart = [attrs for tag, attrs in page.tags if tag in ("rect", "path")]
    line = next(float(a["d"][1:].split()[0]) for a in chart if a["class"] == "threshold")
    true_bar = next(float(a["x"]) for a in chart if a["class"] == "true")
    assert 44 < line < true_bar
