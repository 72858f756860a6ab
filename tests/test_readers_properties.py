"""Seeded properties of the readers: what is written is read back, and nothing but `InputError` is ever raised."""

import csv
import gzip
import io
import json
import random
from contextlib import suppress
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctls.base.errors import InputError
from ctls.reading.markup import plain_text
from ctls.reading.readers import read_articles
from ctls.reading.stamps import own_day, read_stamp

EXPORTS = Path(__file__).parent / "exports"
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=15)

days = st.dates(date(1971, 1, 1), date(2025, 1, 1))
pieces = st.sampled_from(["bridge", "Västra", "橋", "“shut”", '"so"', "it's", "a, b;", "x|y", "< 3", "R&D", "\\", "🌉"])
lines = st.lists(pieces, min_size=1, max_size=6).map(" ".join)
rows = st.lists(st.tuples(days, lines, st.lists(lines, max_size=3).map("\n".join)), min_size=1, max_size=4)


def read_back(name, content):
    with TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(content)
        return read_articles(Path(folder, name))


def as_csv(frame, **dialect):
    return frame.to_csv(index=False, **dialect).encode()


def as_xlsx(frame):
    frame.to_excel(content := io.BytesIO(), index=False)
    return content.getvalue()


def as_rss(frame):
    item = "<item><pubDate>{:%a, %d %b %Y} 23:30 -0800</pubDate><title>{}</title><description>{}</description></item>"
    items = "".join(item.format(day, escape(title), escape(text)) for day, title, text in frame.to_numpy())
    return f'<rss version="2.0"><channel>{items}</channel></rss>'.encode()


WRITERS = {
    "a.csv": as_csv,
    "semicolons.csv": lambda frame: as_csv(frame, sep=";", quoting=csv.QUOTE_ALL, lineterminator="\r\n"),
    "a.tsv": lambda frame: as_csv(frame, sep="\t").decode().encode("utf-16"),
    "a.json": lambda frame: frame.astype(str).to_json().encode(),
    "a.jsonl.gz": lambda frame: gzip.compress(frame.astype(str).to_json(orient="records", lines=True).encode()),
    "a.xml": lambda frame: frame.to_xml(parser="etree").encode(),
    "a.rss": as_rss,
    "a.xlsx": as_xlsx,
    "a.parquet": pd.DataFrame.to_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(rows)
def test_what_is_written_is_read_back(name, written):
    articles = read_back(name, WRITERS[name](pd.DataFrame(written, columns=["date", "title", "text"])))
    assert [(article.published, article.title, article.text) for article in articles] == written


@settings(seeded, max_examples=200)
@given(st.lists(days, min_size=1, max_size=3), st.sampled_from(["%d/%m/%Y", "%m/%d/%y", "%d.%m.%y %H:%M", "%y-%m-%d"]))
def test_numeric_dates_are_right_or_refused(written, spelling):
    try:
        articles = read_articles([{"date": day.strftime(spelling), "title": "Shut"} for day in written])
    except InputError as error:
        assert "--date-order" in str(error)
    else:
        assert [article.published for article in articles] == written


@settings(seeded, max_examples=100)
@given(days, st.times(), st.integers(-11, 13))
def test_an_offset_never_moves_the_day(day, time, hours):
    for stamp in (f"{day}T{time}{hours:+03}:00", f"{day:%a, %d %b %Y} {time:%H:%M:%S} {hours:+03}00"):
        assert own_day(read_stamp(stamp)) == day


@settings(seeded, max_examples=200)
@given(
    st.lists(st.sampled_from(["<p>", "</b>", "<", "&", "&#0;", "&#xd800;", "\0", "\ud800", "\r", "a", " "])).map(
        "".join
    )
)
def test_text_is_always_fit_to_store(field):
    assert not {0, 13} & set(plain_text(field).encode())


names = st.sampled_from(["date", "title", "text", "id", "url", "source", "name", "data", "columns", "year", "month"])
leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | days.map(str)
trees = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=5))


@settings(seeded, max_examples=60)
@given(trees)
def test_any_json_is_read_or_refused(tree):
    for name in ("a.json", "a.jsonl"):
        with suppress(InputError):
            assert all(
                article.id and (article.title or article.text) for article in read_back(name, json.dumps(tree).encode())
            )


def samples():
    frame = pd.read_csv(EXPORTS / "plain.csv")[["date", "title", "text"]]
    yield from ((path.name, path.read_bytes()) for path in sorted(EXPORTS.glob("*.*")))
    yield from ((name, WRITERS[name](frame)) for name in ("a.jsonl.gz", "a.xml", "a.xlsx", "a.parquet"))
    for name in ("clipping.pdf", "factiva.rtf", "newsletter.eml", "nexis-uni.DOCX", "proquest.html", "wordpress.xml"):
        yield name, (EXPORTS.parent / "inputs" / "databases" / name).read_bytes()
    yield "a.md", b"---\ndate: 2021-03-05\ntags: [a, b]\n---\n# Shut\n\nIt *shut* on [Thursday](x)."
    yield "a.html", b'<meta name="date" content="2021-03-05"><nav>x</nav><article><h1>Shut</h1><p>It shut.</article>'


def test_damaged_files_are_read_or_refused():
    chance = random.Random(0)
    for name, content in samples():
        for _ in range(40):
            start = chance.randrange(len(content))
            patch = chance.choice([b"", chance.randbytes(3), content[: chance.randrange(40)]])
            damaged = content[:start] + patch + content[start + chance.choice([len(patch), 9, len(content)]) :]
            try:
                assert all((article.text + (article.title or "")).encode() for article in read_back(name, damaged))
            except InputError as error:
                assert name in str(error)
