"""The baselines that our methods are measured against."""

import json
from datetime import date
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from ctls.base.errors import InputError
from ctls.benchmarks import runs
from ctls.benchmarks.baselines.bm25 import bm25
from ctls.benchmarks.baselines.datewise import DAY_COUNTS, _day_weights, count_days, datewise
from ctls.benchmarks.fingerprints import dependencies
from ctls.benchmarks.systems import BASELINES
from ctls.corpus.articles import Article
from ctls.events.results import Request

DEMO = Path(__file__).parents[1] / "data/demo"
NEWS = [
    Article(id="a", published=date(2021, 3, 1), text="The bridge will be inspected on 4 March 2021."),
    Article(id="b", published=date(2021, 3, 4), text="The bridge closed today. Bridge tolls ended today. It rained."),
    Article(id="c", published=date(2021, 3, 5), text="The bridge closed on 4 March 2021. Ferries are running."),
    Article(id="d", published=date(2021, 4, 12), text="Traders sued. Shops shut. Prices rose. Tenants sued."),
]


def test_a_days_counts_tell_sentences_from_articles_and_later_from_earlier():
    days, rows = count_days(NEWS, Request(until=date(2021, 3, 31)))
    assert days == [date(2021, 3, 1), date(2021, 3, 4), date(2021, 3, 5)]
    assert np.allclose(rows, [[0] * 6 + [3**-0.5], [1] * 6 + [3**-0.5], [0] * 6 + [3**-0.5]])
    other = Article(id="e", published=date(2021, 3, 5), text="It snowed on 1 March 2021.")
    first, fourth, _ = count_days([*NEWS, other], Request(until=date(2021, 3, 31)))[1]
    ratios = {name: fourth[place] / first[place] for place, name in enumerate(DAY_COUNTS) if first[place]}
    assert ratios == pytest.approx(
        {"sentences": 4, "sentences later": 1, "articles": 3, "articles later": 1, "published": 1}
    )


def test_a_topic_of_timeline17_gets_weights_that_never_saw_it():
    fitted = json.loads((files("ctls.benchmarks.baselines") / "datewise.json").read_text())
    assert len(fitted["without"]) == 9
    assert _day_weights("syria") == list(fitted["without"]["syria"].values()) != _day_weights("Harbour bridge")
    assert "datewise.json" in {file.name for file in dependencies("benchmarks.baselines.datewise")[0]}


def test_datewise_takes_the_most_mentioned_day_and_only_sentences_on_the_topic():
    assert list(datewise(NEWS, Request("bridge", dates=1))) == [date(2021, 3, 4)]
    timeline = datewise(NEWS, Request("bridge", dates=None, sentences=9))
    assert date(2021, 4, 12) not in timeline
    assert all("bridge" in sentence.lower() for sentences in timeline.values() for sentence in sentences)


def test_bm25_leaves_out_an_undated_sentence_far_down_an_article():
    assert bm25(NEWS, Request("bridge", "Focus on who sued.", sentences=2)) == {date(2021, 4, 12): ["Traders sued."]}
    assert bm25(NEWS, Request("bridge", 'volcano" OR NOT (')) == {}


@pytest.mark.parametrize("method", BASELINES.values())
def test_limits_hold_and_nothing_gives_nothing(method):
    timeline = method(NEWS, Request("bridge", dates=1, sentences=2, since=date(2021, 3, 2)))
    assert {day: len(set(sentences)) for day, sentences in timeline.items()} == {date(2021, 3, 4): 2}
    assert method(NEWS, Request("bridge", since=date(2022, 1, 1))) == method([], Request("bridge")) == {}


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_is_a_method_that_needs_no_index_and_resumes(name, monkeypatch, capsys):
    monkeypatch.delattr(runs, "indexed")
    first, again = (runs.benchmark(DEMO / "crest", name) for _ in range(2))
    assert set(first.method) == {name} and first.date_f1.mean() > 0.1
    assert again.equals(first) and "5 of 5 tasks were done" in capsys.readouterr().err
    with pytest.raises(InputError, match="makes timelines"):
        runs.benchmark(DEMO / "duc", name)
