"""ROUGE, the timeline metrics and the statistics, on their edges."""

import json
from datetime import date, datetime
from itertools import product

import pytest
from scipy.stats import binomtest

from ctls.api import Timeline, Timelines
from ctls.base.errors import InputError
from ctls.evaluation.comparing import evaluate, read_timelines
from ctls.evaluation.rouge import Rouge, Score, mean_score
from ctls.evaluation.significance import averaged, bootstrap, randomisation_test
from ctls.events.events import Entry
from ctls.events.results import Report, Request, Result

CLOSED = ["2021-03-04", ["The port closed the bridge."]]
SUED = ["2021-04-12 00:00:00", ["Residents sue the port."]]


def write(path, *timelines):
    path.write_text("".join(json.dumps(timeline) + "\n" for timeline in timelines))
    return path


def test_files_are_paired_by_line_and_f1_comes_from_the_means(tmp_path):
    predicted = write(tmp_path / "predicted.jsonl", [CLOSED, SUED], [SUED])
    reference = write(tmp_path / "reference.jsonl", [CLOSED], [CLOSED, SUED])
    scores = evaluate(predicted, str(reference)).to_dict("index")
    assert list(scores) == ["ar1", "ar2", "date"]
    assert scores["date"] == {"precision": 0.75, "recall": 0.75, "f1": 0.75}


ENTRIES = (Entry(date(2021, 3, 4), tuple(CLOSED[1]), (), 1),)


@pytest.mark.parametrize(
    "timeline",
    [
        [CLOSED],
        [[CLOSED]],
        dict([CLOSED]),
        {datetime(2021, 3, 4, 23): CLOSED[1][0]},
        [(date(2021, 3, 4), CLOSED[1])],
        ENTRIES,
        [ENTRIES],
        Result(Request(), ENTRIES),
        Timeline(Report(None, (Result(Request(), ENTRIES),))),
        Timelines(Report(None, (Result(Request(), ENTRIES),))),
    ],
)
def test_every_form_of_timeline_scores_alike(timeline):
    assert (evaluate(timeline, [CLOSED]) == 1).all(axis=None)
    assert (evaluate([CLOSED], timeline) == 1).all(axis=None)


def test_an_empty_prediction_scores_zero(tmp_path):
    for empty in ([], {}, Result(Request(), ()), write(tmp_path / "a.jsonl", []), write(tmp_path / "b.jsonl")):
        assert (evaluate(empty, [CLOSED]) == 0).all(axis=None)


def test_a_line_separator_in_a_sentence_does_not_end_the_line(tmp_path):
    (tmp_path / "a.jsonl").write_text('\ufeff[["2021-03-04", ["Café\u2028shut"]]]\r\n\r\n', "utf-8")
    assert read_timelines(tmp_path / "a.jsonl") == [{date(2021, 3, 4): ("Café\u2028shut",)}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[["2021-03-04", ["Shut."]]', "line 1: is not JSON"),
        (b'\n[["4 March", ["Shut."]]]', "line 2: '4 March' is not a date"),
        (b'[["2021-03-04", [3]]]', "must be strings"),
        (b'[["2021-03-04"]]', "an entry must be"),
        (b"7", "must be a list"),
        (b'{"topic": "Bridge"}', "is not a date"),
        (b"\xff\xfe\x00", "is not UTF-8"),
        (b"[]\n[]\n", "holds 2 timelines"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "bad.jsonl").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.jsonl.*{cause}"):
        evaluate(tmp_path / "bad.jsonl", [CLOSED])


def test_a_reference_must_exist_and_have_entries(tmp_path):
    for reference in (tmp_path / "none", tmp_path, write(tmp_path / "blank"), write(tmp_path / "empty", [])):
        with pytest.raises(InputError, match=reference.name):
            evaluate([CLOSED], reference)


@pytest.mark.parametrize("options", [{"references": []}, {"measures": ["rougeL"]}, {"words": 0}])
def test_rouge_refuses_bad_options(options):
    with pytest.raises(InputError):
        Rouge(**{"references": ["Shut."]} | options)


def test_randomisation_is_the_sign_test_when_every_gap_is_equal():
    first = [Score(1, 1)] * 9 + [Score(0, 0)] * 3
    second = [Score(0, 0)] * 9 + [Score(1, 1)] * 3
    p = randomisation_test(averaged(first), averaged(second), list("abcdefghijkl"))
    assert p["recall"] == pytest.approx(binomtest(9, 12).pvalue, abs=0.015)


def test_randomisation_matches_every_exchange_of_topics():
    first = [Score(0.9, 0.2), Score(0.5, 0.6), Score(0.7, 0.7), Score(0.1, 0.4), Score(0.6, 0.9)]
    second = [Score(0.3, 0.3), Score(0.4, 0.1), Score(0.8, 0.5), Score(0.2, 0.5), Score(0.1, 0.2)]
    topics, gaps = [0, 0, 1, 2, 3], []
    for swaps in product([0, 1], repeat=4):
        pairs = [(b, a) if swaps[topic] else (a, b) for a, b, topic in zip(first, second, topics, strict=True)]
        ours, theirs = zip(*pairs, strict=True)
        gaps.append(abs(mean_score(ours).f1 - mean_score(theirs).f1))
    exact = sum(gap >= gaps[0] - 1e-12 for gap in gaps) / len(gaps)
    assert randomisation_test(averaged(first), averaged(second), list(map(str, topics)))["f1"] == pytest.approx(
        exact, abs=0.02
    )


def test_fewer_than_six_topics_give_no_interval():
    scores = averaged([Score(level / 10, 0.5) for level in range(6)])
    assert 0 < bootstrap(scores, list("abcdef"))["precision"][0] < 0.25
    low, high = bootstrap(scores, list("abcdee"))["f1"]
    assert low != low and high != high
