import json
import random
import re
from datetime import date, datetime
from itertools import pairwise
from pathlib import Path

import pytest

from ctls import find_dates
from ctls.corpus.sentences import sentence_spans

CASES = [json.loads(line) for line in (Path(__file__).parent / "inputs/dates.jsonl").read_text().splitlines()]
WEDNESDAY = date(2021, 3, 10)


def days(text, published=WEDNESDAY):
    return [str(mention.date) for mention in find_dates(text, published) if mention.date]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"][:30])
def test_mistakes_of_other_taggers(case):
    found = days(case["text"], date.fromisoformat(case["published"]))
    assert found == case["days"] or (case.get("unsure") and not found)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It shut on Monday, 1 March.", ["2021-03-01"]),
        ("It shut on the 3rd of May last year.", ["2020-05-03"]),
        ("It shut on Sept . 3 , 2019 .", ["2019-09-03"]),
        ("IT SHUT ON FRIDAY.", ["2021-03-05"]),
        ("It shut on Tuesday last week.", ["2021-03-02"]),
        ("It shut last Wednesday.", ["2021-03-03"]),
        ("It shut the day before yesterday and reopens tomorrow morning.", ["2021-03-08", "2021-03-11"]),
        ("It shut last night.", ["2021-03-09"]),
        ("It shut on 2 March. The next day it reopened.", ["2021-03-02", "2021-03-03"]),
        ("In 2009, on 3 May, it shut.", ["2009-05-03"]),
        ("A history of the years from 1969 to 1973 will come out on 3 May.", ["2021-05-03"]),
        ("It shut a year ago today.", ["2020-03-10"]),
        ("It shut on New Year's Eve.", ["2020-12-31"]),
        ("It shut on 2020-12-01, or on 25/12/2020.", ["2020-12-01", "2020-12-25"]),
        ("It shut on 03/04/2020.", []),
        ("It shut two years ago, in May 2019.", []),
        ("It shuts every Monday, and on Black Friday.", []),
        ("About 20 may go, and in May 5,000 went.", []),
        ("It had been due to reopen on Friday.", ["2021-03-05"]),
        ("She said it would reopen on Friday.", ["2021-03-12"]),
        ("The hearing is on Monday.", ["2021-03-15"]),
    ],
)
def test_kinds_of_mention(text, expected):
    assert days(text) == expected


def test_a_rough_date_is_a_mention_without_a_day():
    (mention,) = find_dates("The talks collapsed in January.", datetime(2021, 3, 10, 9, 30))
    assert mention.date is None
    assert (mention.period.first, mention.period.last) == (date(2021, 1, 1), date(2021, 1, 31))


PIECES = [
    "on",
    "last",
    "next",
    "this",
    "the",
    "of",
    "in",
    "May",
    "march",
    "Sept.",
    "Friday",
    "SUNDAY",
    "yesterday",
    "today",
    "day",
    "days",
    "week",
    "year",
    "ago",
    "later",
    "0",
    "3",
    "29",
    "31",
    "99",
    "999",
    "2021",
    "0000",
    "1st",
    "02/29/21",
    "2021-13-01",
    ",",
    ".",
    "-",
    "/",
    "\n",
    "ſ",
    "İ",
    "K",
    "٣",
    "²",
    "February",
    "Christmas",
    "Eve",
    "will",
    "was",
    "a",
    "few",
    "following",
]


def scrambled(rng, length=40):
    return "".join(rng.choice(PIECES) + rng.choice([" ", " ", " ", ""]) for _ in range(rng.randrange(length)))


@pytest.mark.parametrize("published", [date.min, date(2020, 2, 29), date.max])
def test_any_text_gives_ordered_spans(published):
    rng, found = random.Random(0), 0
    for _ in range(700):
        text = scrambled(rng)
        edges = [edge for mention in find_dates(text, published) for edge in (mention.start, mention.end)]
        assert all(a <= b for a, b in pairwise([0, *edges, len(text)]))
        found += len(edges)
    assert found > 1000


def test_sentences_lose_no_word():
    rng = random.Random(1)
    for _ in range(500):
        text = scrambled(rng)
        kept = "".join(text[start:end] for start, end in sentence_spans(text))
        assert re.sub(r"\W", "", kept) == re.sub(r"\W", "", text)
