import json
import random
import re
from datetime import date, datetime
from itertools import pairwise
from pathlib import Path

import pytest

from ctls import Article, Index, find_dates, read_articles
from ctls.corpus.articles import full_text
from ctls.corpus.sentences import sentence_spans
from ctls.events.passages import Dating, find_passages
from ctls.report.wording import grounds


def cases(name):
    return [json.loads(line) for line in (Path(__file__).parent / "inputs" / name).read_text().splitlines()]


CASES = cases("dates.jsonl")
WEDNESDAY = date(2021, 3, 10)


def days(text, published=WEDNESDAY):
    return [str(mention.date) for mention in find_dates(text, published) if mention.date]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"][:30])
def test_mistakes_of_other_taggers(case):
    found = days(case["text"], date.fromisoformat(case["published"]))
    assert found == case["days"] or (case.get("unsure") and not found)


STILL_MISREAD = {
    "The technology that we use today was unthinkable then.",
    "Such a journey would be impossible today.",
    "Students are planning a march on Saturday.",
    "Most restrictions end on Monday.",
    "The inquest opened on Monday and continues on Friday.",
}


def test_ordinary_news():
    news = cases("more-dates.jsonl")
    wrong = {case["text"] for case in news if days(case["text"], date.fromisoformat(case["published"])) != case["days"]}
    assert len(news) == 200
    assert wrong <= STILL_MISREAD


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
        ("The bridge, built in 1968, on 8 March lost a pier.", ["2021-03-08"]),
        ("After the May 1968 riots it was rebuilt, and it shut on 20 July.", ["2020-07-20"]),
        ("In 2016 he won the seat, but he was arrested on 8 March.", ["2021-03-08"]),
        ("In 2016 he moved to Rome. He was arrested on 5 June.", []),
        ("It was shut from 28 December to 3 January 2019.", ["2018-12-28", "2019-01-03"]),
        ("It was shut on March 3-5, 2019.", ["2019-03-03", "2019-03-05"]),
        ("It shut on March 3, 20 days after the storm.", ["2021-03-03"]),
        ("The bridge was closed on 10 April.", []),
        ("It shut on Friday 8 March.", []),
        ("On Tuesday Holt told Congress that it was shut.", ["2021-03-09"]),
        ("Holt told Congress Tuesday that it was shut.", ["2021-03-09"]),
    ],
)
def test_kinds_of_mention(text, expected):
    assert days(text) == expected


def test_a_rough_date_is_a_mention_without_a_day():
    (mention,) = find_dates("The talks collapsed in January.", datetime(2021, 3, 10, 9, 30))
    assert mention.date is None
    assert (mention.period.first, mention.period.last) == (date(2021, 1, 1), date(2021, 1, 31))


def events(text, title=None, **fields):
    """The passages that may become entries, each as its first three words, day and dating."""
    article = Article(**{"id": "a", "published": WEDNESDAY, "title": title, "text": text} | fields)
    return [
        (" ".join(full_text(article)[slice(*each.span)].split()[:3]), str(each.day), each.dating.name)
        for each in find_passages(article)
        if each.dating < Dating.SCHEDULED
    ]


def test_a_day_is_not_lent_to_the_next_event():
    text = "Police arrested Ada Holt on Saturday. A court refused her bail."
    assert events(text, "Holt refused bail") == [
        ("Holt refused bail", "2021-03-10", "ASSUMED"),
        ("Police arrested Ada", "2021-03-06", "STATED"),
        ("A court refused", "2021-03-10", "ASSUMED"),
    ]
    assert events(text, "Police arrest Holt")[0] == ("Police arrest Holt", "2021-03-06", "INHERITED")


def test_a_day_is_not_lent_to_the_event_before():
    assert events("Ada Holt has been refused bail. She was arrested on Saturday.")[0][1:] == ("2021-03-10", "ASSUMED")
    assert events("Ada Holt has been arrested. She was arrested on Saturday.")[0][1:] == ("2021-03-06", "INHERITED")


@pytest.mark.parametrize(
    "text",
    [
        "Ada Holt was charged over Saturday's fire.",
        "The judge set the trial for December 6.",
        "The union called a strike for Friday.",
    ],
)
def test_another_events_day_leaves_the_sentence_undated(text):
    assert [event[1:] for event in events(text)] == [("2021-03-10", "ASSUMED")]


@pytest.mark.parametrize(
    "text",
    [
        "1996 He is diagnosed with cancer.\n1999 He wins the race.",
        "1996: He is diagnosed with cancer. He stops racing.",
        "1996 - he is diagnosed with cancer.",
        "1996\nHe is diagnosed with cancer.",
        "October 1996 He is diagnosed with cancer.",
        "1996-98 He is treated for cancer.",
        "• 1996 He is diagnosed with cancer. 1999 He wins the race.",
    ],
)
def test_a_chronologys_line_does_not_take_the_articles_day(text):
    assert events(text, "A life in dates") == []


@pytest.mark.parametrize(
    "line", ["On {day} {month} 2019 the port shut.", "{month} {day}: The port shuts.", "{day} {month}\nThe port shuts."]
)
def test_a_long_chronology_keeps_all_its_events(line):
    dates = [date(2019, month, day) for month in range(1, 13) for day in (4, 4, 21)]
    text = "\n".join(["2019", *(line.format(day=each.day, month=f"{each:%B}") for each in dates)])
    assert [event[1] for event in events(text)] == list(map(str, dates))


def test_an_ordinary_article_keeps_few_passages():
    assert len(events("The port shut on Monday. " * 40)) == 9


def test_a_story_stamped_in_utc(tmp_path):
    stories = {
        "2021-03-05T02:30:00Z": "The mayor resigned today after a council vote on Thursday afternoon.",
        "2021-04-09T02:30:00Z": "The port was closed yesterday after a crane fell.",
        "2021-05-07T02:30:00Z": "A ferry sank in the harbour on Thursday.",
        "2021-06-04T15:30:00Z": "The airport reopened today after a strike.",
    }
    path = tmp_path / "news.json"
    path.write_text(json.dumps([{"publishedAt": stamp, "content": text} for stamp, text in stories.items()]))

    def entries(**options):
        timeline = Index(read_articles(path, **options)).timeline(dates=10)
        return [(str(entry.date), grounds(entry)[0]) for entry in timeline.entries]

    assert entries() == [
        ("2021-03-04", 'Day from "today"'),
        ("2021-04-08", "Day assumed from a time in UTC"),
        ("2021-05-06", 'Day from "on Thursday"'),
        ("2021-06-04", 'Day from "today"'),
    ]
    assert entries(timezone="America/Los_Angeles")[1] == ("2021-04-07", 'Day from "yesterday"')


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


def test_any_text_gives_passages_within_it():
    rng, found = random.Random(2), 0
    for number in range(300):
        article = Article(
            id="a", published=WEDNESDAY, title=scrambled(rng, 6), text=scrambled(rng), maybe_late=number % 2 == 0
        )
        for passage in find_passages(article):
            assert full_text(article)[slice(*passage.span)].strip()
            found += 1
    assert found > 100


def test_sentences_lose_no_word():
    rng = random.Random(1)
    for _ in range(500):
        text = scrambled(rng)
        kept = "".join(text[start:end] for start, end in sentence_spans(text))
        assert re.sub(r"\W", "", kept) == re.sub(r"\W", "", text)
