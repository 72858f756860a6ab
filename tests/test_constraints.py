from datetime import date

import pytest

from ctls.methods.constraints import Constraint, read_constraint

TODAY = date(2022, 6, 1)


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
        ("Focus on the lawsuits, but not in 2021.", ["2020-01-01"], ["2021-06-01"]),
    ],
)
def test_dates_are_computed(text, inside, outside):
    constraint = read(text)
    assert (constraint.subject, constraint.excluded) == ("the lawsuits", "")
    assert all(constraint.allows(date.fromisoformat(day)) for day in inside)
    assert not any(constraint.allows(date.fromisoformat(day)) for day in outside)


@pytest.mark.parametrize(
    ("text", "subject", "excluded"),
    [
        ("Focus on everything except the lawsuits.", "", "the lawsuits"),
        ("Not the lawsuits", "", "the lawsuits"),
        ("Focus on anything but the lawsuits", "", "the lawsuits"),
        ("Do not include the lawsuits.", "", "the lawsuits"),
        ("Focus on the repairs, not the lawsuits.", "the repairs", "the lawsuits"),
        ("Focus on the repairs (excluding the lawsuits).", "the repairs", "the lawsuits"),
        ("Focus on the repairs. Ignore the lawsuits.", "the repairs", "the lawsuits"),
        ("Focus on events that are not related to the lawsuits.", "", "the lawsuits"),
        ("Focus on guilty and not guilty pleas.", "guilty and not guilty pleas", ""),
        ("Focus on the decision not to appeal.", "the decision not to appeal", ""),
        ("Focus on the 2021 election.", "the 2021 election", ""),
        ("Focus on news conferences.", "news conferences", ""),
        ("cover-ups", "cover-ups", ""),
    ],
)
def test_subjects_and_exclusions(text, subject, excluded):
    assert read(text) == Constraint(subject, excluded)


def test_anchors_and_ordinals():
    assert read("Focus on events after his release.") == Constraint(after="his release")
    assert read("Focus on protests before the trial.") == Constraint("protests", before="the trial")
    assert read("Focus on Holt's second trial.").ordinal == 1
    assert read("Focus on the first lady.").ordinal is None
