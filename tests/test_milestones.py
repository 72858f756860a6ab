"""Scoring timelines by the events that they must have."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from ctls.base.errors import InputError
from ctls.benchmarks.datasets import load_dataset
from ctls.benchmarks.predictions import rescore
from ctls.benchmarks.runs import benchmark
from ctls.benchmarks.tables import compare, score_table
from ctls.cli import main
from ctls.evaluation.comparing import write_json_lines
from ctls.events.results import Request

DATA = Path(__file__).parents[1] / "data"
SUED = {"date": "2021-04-12", "event": "Traders sue.", "says": r"\bsue|lawsuit"}
WON = {"date": "2022-03-24", "event": "The traders win.", "says": "negligen|award"}
UPHELD = {"date": "2022-10-04", "event": "The award is upheld.", "says": "uph[eo]ld"}
LAWSUITS = {"topic": "Harbour_bridge", "request": "Focus on the lawsuits.", "milestones": [SUED, WON, UPHELD]}
ARCHIVE = {"topic": "Town", "archive": "town.jsonl", "request": "Who sued?", "milestones": [SUED]}


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setenv("CTLS_DATA", str(DATA / "demo"))
    shutil.copy(DATA / "demo/crest/Harbour_bridge/articles.jsonl", tmp_path / "town.jsonl")

    def write(*lines):
        write_json_lines(lines, tmp_path / "stories.jsonl")
        return tmp_path / "stories.jsonl"

    return write


def patchy(articles, request):
    days = {"2021-04-12": ["It rained.", "Traders SUE."], "2022-03-24": ["It rained."], "2022-10-05": ["Upheld."]}
    return days if request.topic else {}


def test_each_line_asks_for_twelve_entries_on_its_topic(written):
    other = LAWSUITS | {"request": "the trial", "wordings": ["the trial", "What of the trial?"]}
    dataset = load_dataset(written(LAWSUITS, ARCHIVE, other))
    assert (dataset.name, [topic.name for topic in dataset.topics]) == ("stories", ["Harbour_bridge", "Town"])
    assert {task.id: task.request for task in dataset.tasks} == {
        "Harbour_bridge/0": Request("Harbour bridge", "Focus on the lawsuits.", 12),
        "Harbour_bridge/1": Request("Harbour bridge", "the trial", 12),
        "Town/0": Request(None, "Who sued?", 12),
    }
    assert dataset.tasks[1].wordings == ("the trial", "What of the trial?")


def test_a_dataset_beside_the_file_gives_its_own_title(written, tmp_path):
    shutil.copytree(DATA / "demo/crest/Harbour_bridge", tmp_path / "t17/hbr")
    (tmp_path / "t17/hbr/keywords.json").write_text('["harbour", "bridge"]')
    (task,) = load_dataset(written(LAWSUITS | {"topic": "hbr", "dataset": "t17"})).tasks
    assert task.request == Request("harbour bridge", "Focus on the lawsuits.", 12)


def test_shares_are_pooled_over_milestones_and_empty_timelines_counted(written):
    rows = benchmark(written(LAWSUITS, ARCHIVE), patchy)
    assert rows[["length", "milestones", "on_day", "told"]].to_numpy().tolist() == [[4, 3, 2, 1], [0, 1, 0, 0]]
    table = score_table(rows).set_index("metric")
    assert table["value"].to_dict() == {"on_day": 2 / 4, "told": 1 / 4}
    assert table.loc["told", ["milestones", "empty"]].tolist() == [4, 1]
    assert rescore(rows.attrs["predictions"]).equals(rows)
    nothing = benchmark(written(LAWSUITS, ARCHIVE), lambda articles, request: {})
    assert compare(rows, nothing)["difference"].tolist() == [2 / 4, 1 / 4]
    thrice = pd.concat(rows.assign(topic=rows["topic"] + copy, task=rows["task"] + copy) for copy in "abc")
    assert score_table(thrice)["high"].tolist() == pytest.approx([10 / 16, 5 / 16], abs=0.05)


def test_a_timeline_of_every_day_is_refused(written):
    with pytest.raises(InputError, match="12 entries were asked for"):
        benchmark(written(LAWSUITS), lambda articles, request: {each.published: [each.title] for each in articles})


def test_missing_articles_stop_only_their_own_topic(written):
    path = written(LAWSUITS, ARCHIVE | {"archive": "absent.csv"}, LAWSUITS | {"topic": "Absent"})
    assert len(benchmark(path, patchy, topics="Harbour_bridge")) == 1
    for topic, name in (("Town", "absent.csv"), ("Absent", "crest/Absent")):
        with pytest.raises(InputError, match=f"{name}: is missing"):
            benchmark(path, patchy, topics=topic)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ([], 'line 2: "topic" must be given'),
        (LAWSUITS | {"request": None}, 'line 2: "request" must be given'),
        (LAWSUITS | {"milestones": []}, "line 2: .* one or more"),
        (LAWSUITS | {"milestones": [SUED | {"date": "April"}]}, "line 2: .*April"),
        (LAWSUITS | {"milestones": [SUED | {"says": "(sue"}]}, "line 2: .* no regular expression"),
        (LAWSUITS | {"archive": "town.jsonl"}, "two places"),
    ],
)
def test_a_faulty_line_is_refused(written, line, message):
    with pytest.raises(InputError, match=message):
        load_dataset(written(LAWSUITS, line))


def test_the_command_scores_the_default_method_and_rescores_it(written, tmp_path, capsys):
    command, saved = ["benchmark", str(written(LAWSUITS)), "--format", "json"], str(tmp_path / "saved.jsonl")
    assert main([*command, "--predictions", saved]) == 0
    on_day, told = table = json.loads(capsys.readouterr().out)
    assert on_day["value"] >= told["value"] > 0 and told["empty"] == 0
    assert main([*command, "--rescore", saved]) == 0
    assert json.loads(capsys.readouterr().out) == table


@pytest.mark.parametrize("name", ["requests", "tuning"])
def test_our_own_files_are_well_formed(name):
    assert len(load_dataset(DATA / f"milestones/{name}.jsonl").tasks) == 28
