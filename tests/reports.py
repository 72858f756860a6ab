"""Reports that are hard to show, for the tests of the formats and of the page."""

from datetime import date, timedelta

from ctls.events.events import Entry, Source
from ctls.events.results import Candidate, Report, Request, Result

HOSTILE = (
    "<script>document.title='run'</script><img src=https://tracker.example/a onerror=alert(1)>",
    "\"'></title></style></a></details><iframe src=https://tracker.example/b>",
    "![x](https://tracker.example/c) [x](javascript:alert(1)) <https://tracker.example> www.tracker.example",
    "# *a* __b__ `c` ~~d~~ | e | &amp; &#60; \\",
    "=1+1;@SUM(A1)",
    "1. $5 to $\\frac{10 {{ 7 * 7 }}",
    "---",
    "one\r\n\n2020-01-01  two\x1b[2J\x9b\x00\u202e\u2028\ud800",
    "W" * 400,
)
UNSAFE_URLS = (
    "javascript:alert(1)",
    " JaVaScRiPt:alert(1)//https://news.example",
    "data:text/html,x",
    "file:///notes.txt",
    "//news.example/a",
    "https://news.example/\x1b[2J",
)


def saying(text, url="https://news.example/a"):
    """A report with `text` in every field that comes from outside."""
    day = date(2021, 3, 4)
    sources = (
        Source(text, day, text, text, url, text, text, text, text),
        Source(text, day, None, None, None, f"{text}.", text),
    )
    candidates = (Candidate(day, text, {text: 0.5}), Candidate(day, text, {text: 0.25}, dropped=text))
    result = Result(Request(text, text), (Entry(day, (text,), sources, 2, text),), candidates, notes=(text,))
    return Report(text, (result,), read=3, skipped={text: 1}, coverage={day: 2})


def spanning(first, last, constraints=1, entries=2, sources=1):
    """A report whose entries are spread evenly from `first` to `last`."""
    days = [first + timedelta((last - first).days * step // max(entries - 1, 1)) for step in range(entries)]
    made = []
    for day in days:
        text = f"Something happened in the harbour on day {day.toordinal()}."
        cited = (Source(f"a{n}", day, f"Report {n}", "Post", f"https://post.example/{n}", text) for n in range(sources))
        made.append(Entry(day, (text,), tuple(cited), sources))
    results = tuple(Result(Request(constraint=f"Focus on matter {n}."), tuple(made)) for n in range(constraints))
    return Report(None, results, read=entries * sources, coverage=dict.fromkeys(days, sources))


EXTREMES = {
    "no timelines": Report(None, ()),
    "no articles": Report(None, (Result(Request(), ()),)),
    "one day": spanning(date(2021, 3, 4), date(2021, 3, 4), entries=3),
    "decades": spanning(date(1961, 5, 1), date(2024, 2, 29), entries=60),
    "the whole calendar": spanning(date.min, date.max),
    "many constraints": spanning(date(2021, 3, 4), date(2021, 4, 1), constraints=12),
    "many sources": spanning(date(2021, 3, 4), date(2022, 3, 4), sources=300),
}
