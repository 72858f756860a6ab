import json
import random
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import pytest

from ctls.base.errors import InputError
from ctls.methods.constraints import Constraint, read_constraint

TODAY = date(2022, 6, 1)
CASES = [
    json.loads(line)
    for name in ("constraints", "more-constraints")
    for line in (Path(__file__).parent / f"inputs/{name}.jsonl").read_text("utf-8").splitlines()
]


def read(text):
    return read_constraint(text, TODAY)


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("Focus on the lawsuits in 2021.", ["2021-01-01", "2021-12-31"], ["2020-12-31", "2022-01-01"]),
        ("Focus on the lawsuits in 2019 and 2021.", ["2019-05-05", "2021-05-05"], ["2020-05-05"]),
        ("Focus on the lawsuits in 2018, 2019 or 2021.", ["2018-05-05", "2021-05-05"], ["2020-05-05"]),
        ("Focus on the lawsuits between 2019 and 2021.", ["2020-05-05"], ["2018-12-31", "2022-01-01"]),
        ("Focus on the lawsuits from 2019-2021.", ["2020-05-05"], ["2022-01-01"]),
        ("Focus on the lawsuits before March 2021.", ["2021-02-28"], ["2021-03-01"]),
        ("Focus on the lawsuits after 2020.", ["2021-01-01"], ["2020-12-31"]),
        ("Focus on the lawsuits after 2019 and before 2021.", ["2020-06-01"], ["2019-06-01", "2021-06-01"]),
        ("Focus on the lawsuits since 4 March 2021.", ["2021-03-04"], ["2021-03-03"]),
        ("Focus on the lawsuits in September.", ["2021-09-21"], ["2021-10-01"]),
        ("Focus on the lawsuits last year.", ["2021-09-21"], ["2022-01-01"]),
        ("Focus on the lawsuits in the 2010s.", ["2015-01-01"], ["2020-01-01"]),
        ("Focus on the lawsuits in the first half of 2021.", ["2021-06-30"], ["2021-07-01"]),
        ("lawsuits that did not happen in 2021", ["2020-01-01"], ["2021-06-01"]),
        ("lawsuits neither in 2019 nor in 2021", ["2020-01-01"], ["2019-06-01", "2021-06-01"]),
        ("lawsuits before 2010 or after 2020", ["2009-12-31", "2021-01-01"], ["2015-06-01"]),
        ("lawsuits between 2019 and now", ["2022-06-01"], ["2018-12-31"]),
        ("Focus on the lawsuits, but not in 2021.", ["2020-01-01"], ["2021-06-01"]),
    ],
)
def test_dates_are_computed(text, inside, outside):
    constraint = read(text)
    assert (constraint.subject, constraint.excluded) == ("lawsuits", "")
    assert all(constraint.allows(date.fromisoformat(day)) for day in inside)
    assert not any(constraint.allows(date.fromisoformat(day)) for day in outside)


@pytest.mark.parametrize(
    ("text", "subject", "excluded"),
    [
        ("Focus on everything except the lawsuits.", "", "lawsuits"),
        ("Not the lawsuits", "", "lawsuits"),
        ("Focus on anything but the lawsuits", "", "lawsuits"),
        ("Do not include the lawsuits.", "", "lawsuits"),
        ("Focus on the repairs, not the lawsuits.", "repairs", "lawsuits"),
        ("Focus on the repairs (excluding the lawsuits).", "repairs", "lawsuits"),
        ("Focus on the repairs. Ignore the lawsuits.", "repairs", "lawsuits"),
        ("Focus on events that are not related to the lawsuits.", "", "lawsuits"),
        ("Focus on guilty and not guilty pleas.", "guilty and not guilty pleas", ""),
        ("Focus on the decision not to appeal.", "decision not to appeal", ""),
        ("Focus on the 2021 election.", "2021 election", ""),
        ("Focus on news conferences.", "news conferences", ""),
        ("cover-ups", "cover-ups", ""),
    ],
)
def test_subjects_and_exclusions(text, subject, excluded):
    assert read(text) == Constraint(subject, excluded)


def test_anchors_and_ordinals():
    assert read("Focus on events after his release.") == Constraint(after="his release")
    assert read("Focus on protests before the trial.") == Constraint("protests", before="trial")
    assert read("Focus on Holt's second trial.").ordinal == 1
    assert read("Focus on the first lady.").ordinal is None


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["constraint"][:40])
def test_listed_constraints(case):
    constraint = read_constraint(case["constraint"], date(2022, 11, 18))
    for part in ("subject", "excluded", "after", "before"):
        assert getattr(constraint, part) == case.get(part, "")
    assert constraint.ordinal == case.get("ordinal")
    first, last, gap = case.get("first", "1900-01-01"), case.get("last", "2100-01-01"), case.get("outside", [])
    for edge in (first, last, *gap):
        for day in (date.fromisoformat(edge) + timedelta(step) for step in (-1, 0, 1)):
            within = case.get("first", "0") <= str(day) <= case.get("last", "9")
            assert constraint.allows(day) == (within and not (gap and gap[0] <= str(day) <= gap[1]))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("lawsuits after 2021 and before 2020", "after 2021 and before 2020"),
        ("lawsuits from 2021 to 2019", "from 2021 to 2019"),
        ("lawsuits in 2021, but not in 2021", 'not "2021"'),
        ("since 2021, lawsuits until March 2020", "until March 2020"),
        ("lawsuits, but no lawsuits", "lawsuits"),
        ("lawsuits on 31 February 2021", "31 February 2021"),
        ("lawsuits since 03/04/2021", "03/04/2021"),
    ],
)
def test_what_cannot_be_met_is_an_error_that_names_it(text, named):
    with pytest.raises(InputError, match=named):
        read(text)


def test_one_line_says_what_was_understood():
    assert str(read("the second trial after his arrest, not the appeals, since 2020")) == (
        'events about "trial"; the second episode; not about "appeals"; on the days from 2020-01-01; after "his arrest"'
    )
    assert str(read(None)) == "all events"


def test_any_words_give_a_constraint_or_an_input_error():
    rng, words = random.Random(0), [word for case in CASES for word in case["constraint"].split()]
    for _ in range(150):
        with suppress(InputError):
            constraint = read(" ".join(rng.choices(words, k=rng.randint(1, 9))))
            assert str(constraint).isprintable()
