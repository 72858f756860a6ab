"""Fetching CREST, the oracle, and the tools for making a benchmark."""

import csv
import io
import json
import re
import shutil
import tarfile
from pathlib import Path

import huggingface_hub
import pandas as pd
import pytest

from ctls.base.errors import CtlsError, InputError, ModelError
from ctls.benchmarks import fetching
from ctls.benchmarks.datasets import load_dataset
from ctls.benchmarks.fetching import fetch_crest
from ctls.benchmarks.making import build_benchmark, dataset_statistics, filter_covered
from ctls.benchmarks.oracle import retrieve
from ctls.benchmarks.proposals import propose_constraints, save_constraints
from ctls.benchmarks.sheets import agreement, questions, read_sheet, write_sheet
from ctls.models.backends import Scripted
from ctls.models.calls import CachedModel

DEMO = Path(__file__).parents[1] / "data/demo/crest"


def scripted(script, **options):
    return CachedModel(Scripted(script, **options))


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """The demo corpus without its constraints, which are at a local address, and with members that don't belong."""
    monkeypatch.setattr(fetching, "_CONSTRAINTS_URL", (DEMO / "constraint_dict.json").as_uri())
    with tarfile.open(tmp_path / "crest.tar.gz", "w:gz") as tar:
        link = tarfile.TarInfo("Link/timelines.jsonl")
        link.type, link.linkname = tarfile.SYMTYPE, str(DEMO / "Harbour_bridge/timelines.jsonl")
        tar.addfile(link)
        for name in (
            "../keywords.json",
            "../../stray.txt",
            str(tmp_path / "stray.txt"),
            "Harbour_bridge/._articles.jsonl",
        ):
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
        tar.add(DEMO / "Harbour_bridge", "./crest-filtered/Harbour_bridge")
    return tmp_path / "crest.tar.gz"


def test_fetching_takes_only_the_benchmarks_files(tmp_path, archive, monkeypatch):
    monkeypatch.setenv("CTLS_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *names, repo_type: str(archive))
    assert files_in(fetch_crest()) == files_in(DEMO)
    assert len(files_in(tmp_path)) == len(files_in(DEMO)) + 1
    with pytest.raises(InputError, match="already exists"):
        fetch_crest()


def test_a_failed_fetch_leaves_nothing(tmp_path, archive, monkeypatch):
    def offline(*names, repo_type):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(CtlsError, match=r"huggingface\.co/datasets/mrqorib/crest"):
        fetch_crest(tmp_path / "data/crest")
    for content in (archive.read_bytes()[:3000], b"no archive"):
        archive.write_bytes(content)
        with pytest.raises(InputError, match="can't be unpacked"):
            fetch_crest(tmp_path / "data/crest", archive)
    assert not list((tmp_path / "data").iterdir())


def test_the_oracle_reports_unreadable_answers_and_stops_if_all_are(capsys):
    (topic,) = load_dataset(DEMO).topics
    ask = [topic.articles()[:3], topic.timelines, topic.title]
    answers = iter(["1", "Perhaps.", "None"])
    assert retrieve(*ask, scripted(lambda prompt: next(answers))) == [ask[0][0]]
    assert "1 of the model's 3" in capsys.readouterr().err
    with pytest.raises(ModelError):
        retrieve(*ask, scripted(lambda prompt: "Perhaps."))
    with pytest.raises(InputError, match="no room"):
        retrieve(*ask, scripted(str, context=300))


@pytest.fixture
def topics(tmp_path):
    """One topic with its timeline and two constraints, not yet annotated."""
    shutil.copytree(DEMO, tmp_path / "topics", ignore=shutil.ignore_patterns("[0-9]", "constraint_dict.json"))
    chosen = pd.DataFrame({"topic": "Harbour_bridge", "constraint": ["Focus on lawsuits.", "=1+1"]})
    save_constraints(chosen, tmp_path / "topics")
    return tmp_path / "topics"


def fill(topics, name, answer):
    """A sheet as a spreadsheet in another locale might save it."""
    path = topics.with_name(name)
    write_sheet(topics, path)
    sheet = pd.read_csv(path, dtype=str)
    sheet = sheet.assign(adheres=[answer(row) for row in sheet.itertuples()], date="4/3/21")
    sheet.to_csv(path, sep=";", index=False, encoding="cp1252", errors="replace")
    return path


def by_year(row):
    return "yes" if row.date < "2022" and "lawsuits" in row.constraint else "no"


def test_a_sheet_holds_no_formula_and_is_never_overwritten(topics, tmp_path):
    write_sheet(topics, tmp_path / "sheet.csv")
    rows = csv.reader(io.StringIO((tmp_path / "sheet.csv").read_text("utf-8-sig")))
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert read_sheet(tmp_path / "sheet.csv") == {}
    with pytest.raises(InputError, match="already exists"):
        write_sheet(topics, tmp_path / "sheet.csv")


def test_a_tie_needs_a_third_sheet(topics, tmp_path):
    sheets = [fill(topics, "first.csv", by_year), fill(topics, "second.csv", lambda row: "No")]
    with pytest.raises(InputError, match="tied"):
        build_benchmark(topics, sheets, tmp_path / "built")
    sheets.append(fill(topics, "third.csv", lambda row: by_year(row).replace("no", "")))
    (task,) = load_dataset(build_benchmark(topics, sheets, tmp_path / "built")).tasks
    assert list(task.reference) == [
        each.day for each in questions(topics) if (each.number, each.day.year) == ("0", 2021)
    ]


def test_answers_to_a_reworded_constraint_are_refused(topics, tmp_path):
    sheet, constraints = fill(topics, "sheet.csv", by_year), topics / "constraint_dict.json"
    constraints.write_text(constraints.read_text().replace("lawsuits", "ferries"))
    with pytest.raises(InputError, match="changed"):
        build_benchmark(topics, [sheet], tmp_path / "built")


def test_an_unclear_answer_is_refused_with_its_row(topics):
    with pytest.raises(InputError, match="row 2: adheres must be yes or no"):
        read_sheet(fill(topics, "sheet.csv", lambda row: "maybe"))


def test_kappa_on_a_table_worked_by_hand():
    pairs = [(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15
    first, second = (dict(enumerate(answers)) for answers in zip(*pairs, strict=True))
    assert list(vars(agreement(first, second | {"extra": True})).values()) == pytest.approx([50, 0.7, 0.4])


def test_the_filter_keeps_what_the_model_finds_and_says_who_judged(tmp_path):
    (topic,) = load_dataset(DEMO).topics
    day = min(topic.tasks[0].reference)
    model = scripted(lambda prompt: re.search(rf"(\d+)\. {day}:", prompt)[1])
    filtered = filter_covered(DEMO, tmp_path / "filtered", model)
    assert all(list(task.reference) == [day] for task in load_dataset(filtered).tasks)
    assert json.loads((filtered / "coverage.json").read_text()) == {"judged_by": "script"}
    assert dataset_statistics(filtered)["articles per topic"] == len(topic.articles())


def test_a_model_that_proposes_nothing_is_an_error():
    with pytest.raises(ModelError):
        propose_constraints(DEMO, scripted(lambda prompt: "I can't."))
