import base64
import time
from html.parser import HTMLParser

import pytest

from pwwd.sinks.journal import JournalError
from pwwd.sinks.journal.changes import set_outcome
from pwwd.sinks.journal.clips import Clips
from pwwd.sinks.journal.database import writing
from pwwd.sinks.journal.rates import poisson_interval
from tests.journal.support import fill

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


def test_phrases_models_and_modes_are_kept_apart(home):
    for hours, changed in enumerate(
        [{}, {"phrase": "computer"}, {"model": "old"}, {"mode": "engine"}], 1
    ):
        fill(home.state, [(-1, "false")] * 12, hours, **changed)
    assert sorted(line["false_per_hour"] for line in home.report()) == [3, 4, 6, 12]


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
    with writing(home.state) as database:
        set_outcome(database, first, "exit status 1: <b>no</b>")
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


def test_wrong_marks_the_last_to_arrive_whatever_the_clock_said(home):
    with pytest.raises(JournalError, match="no live detection"):
        home.invoke("wrong")
    fill(home.state, [(-1, None)] * 2, client="hall")
    fill(home.state, [(-1, None)], at=time.time() - 3600)

    def verdicts_after(*args):
        home.invoke("wrong", *args)
        return [entry.verdict for entry in home.entries()]

    assert verdicts_after() == verdicts_after() == [None, None, "false"]
    assert verdicts_after("--client", "hall") == [None, "false", "false"]
    assert verdicts_after("--undo") == [None, "false", None]
