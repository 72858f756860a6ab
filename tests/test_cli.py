import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ctls.cli import _parser, main
from ctls.report.formats import FORMATS

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "data/demo"
CSV = "date,text\n2021-04-13,The city sued the builder on Monday.\n2021-03-05,Ferries were added today.\n,No date.\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("news.csv").write_text(CSV)

    def run(*arguments, code=0):
        assert main(list(map(str, arguments))) == code
        captured = capsys.readouterr()
        return captured.err if code else captured.out

    return run


def test_json_has_the_public_shape(run):
    asked = ["--constraint", "Focus on the lawsuits.", "--constraint", "Focus on the ferries.", "--format", "json"]
    report = json.loads(run("timeline", "news.csv", "news.csv", *asked))
    assert [[entry["date"] for entry in each["entries"]] for each in report["timelines"]] == [
        ["2021-04-12"],
        ["2021-03-05"],
    ]
    entry = report["timelines"][0]["entries"][0]
    assert (entry["date_from"], entry["written"], entry["support"]) == ("on Monday", False, 1)
    assert entry["sources"][0].keys() >= {"id", "published", "title", "outlet", "url", "quote"}
    assert report["articles"]["used"] == 2
    assert report["articles"]["read"] == 2 + sum(report["articles"]["skipped"].values())
    assert report["usage"]["model_calls"] == 4


def test_a_store_stands_for_its_articles(run):
    assert run("index", "store", "news.csv") == "store: 2 articles (2 added, 1 undated)\n"
    assert "0 added, 2 present" in run("index", "store", "news.csv")
    stored, read = (json.loads(run("timeline", source, "--format", "json")) for source in ("store", "news.csv"))
    assert stored["timelines"] == read["timelines"]
    assert "1 removed" in run("index", "store", "--remove", stored["timelines"][0]["entries"][0]["sources"][0]["id"])


def test_every_format_is_offered():
    for format in FORMATS:
        assert _parser().parse_args(["timeline", "x", "--format", format]).format == format


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["timeline", "missing.csv"], "missing.csv"),
        (["timeline", "empty.csv"], "empty.csv"),
        (["timeline", "undated.csv"], "undated.csv"),
        (["timeline", "news.csv", "-o", "news.csv"], "one of the inputs"),
        (["timeline", "news.csv", "--model", "no such model!"], "no such model!"),
        (["timeline", "news.csv", "--embedder", "no such model!"], "no such model!"),
        (["timeline", "news.csv", "--dates", "0"], "dates"),
        (["index", "news.csv", "undated.csv"], "not a ctls store"),
        (["index", "store", "missing.csv"], "missing.csv"),
        (["index", "store", "undated.csv"], "undated.csv"),
        (["summarize", "news.csv", "--preset", "best"], "preset"),
        (["benchmark", "crest"], "ctls fetch"),
    ],
)
def test_bad_input_exits_2_and_changes_nothing(run, monkeypatch, arguments, named):
    monkeypatch.delenv("CTLS_DATA", raising=False)
    Path("empty.csv").touch()
    Path("undated.csv").write_text("title,text\nBridge,It closed.\n")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert named in run(*arguments, code=2)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_a_saved_timeline_can_be_evaluated(run):
    assert run("timeline", "news.csv", "-o", "ours.jsonl") == ""
    Path("theirs.jsonl").write_text('[["2021-04-12", ["The city sues the builder."]]]\n')
    scores = json.loads(run("evaluate", "ours.jsonl", "theirs.jsonl", "--format", "json"))
    assert scores["date"] == pytest.approx({"precision": 0.5, "recall": 1, "f1": 2 / 3})


def test_summarize(run):
    summary = json.loads(run("summarize", "news.csv", "--query", "Who sued?", "--words", "8", "--format", "json"))
    assert [sentence["text"] for sentence in summary["sentences"]] == ["The city sued the builder on Monday."]


def test_benchmark_and_rescore(run):
    table = run("benchmark", DEMO / "crest", "--no-reflection", "--predictions", "saved.jsonl", "-o", "rows.csv")
    assert run("benchmark", DEMO / "crest", "--rescore", "saved.jsonl") == table
    assert len(Path("rows.csv").read_text().splitlines()) == 6


def test_starting_loads_no_heavy_library():
    code = "import sys, ctls.cli; print(*sys.modules); ctls.Index; print(*sys.modules)"
    first, second = (
        set(line.split()) for line in subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    )
    assert "numpy" not in first
    assert not second & {"torch", "matplotlib", "pandas", "transformers", "openai"}


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "ctls", source / "ctls")
    for name in ("setup.py", "settings.ini", "pyproject.toml", "MANIFEST.in", "README.md"):
        shutil.copy(ROOT / name, source)
    install = ["pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--target", tmp_path / "site", source]
    subprocess.run([sys.executable, "-m", *install], check=True)
    (tmp_path / "news.csv").write_text(CSV)
    code = "import ctls.cli as c; print(c.__file__); c.main(['timeline', '../news.csv', '--format', 'html'])"
    page = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "site", text=True)
    assert page.startswith(str(tmp_path / "site"))
    assert "The city sued the builder" in page
