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
    assert report["articles"] == {"read": 6, "used": 2, "skipped": {"undated": 2, "duplicate": 2}}
    assert report["usage"] == {"model_calls": 0, "cached_calls": 0, "prompt_tokens": 0, "completion_tokens": 0}


def test_every_row_is_accounted_for(run):
    rows = [
        "2021-03-05,Inspectors closed the harbour bridge today.",
        "2021-03-06,INSPECTORS CLOSED THE HARBOUR BRIDGE TODAY.",
        "2021-04-13,The city sued the harbour bridge's builder today.",
        "2021-04-14,A bakery sold its first loaves today.",
        "2021-04-15,",
        "soon,The harbour bridge reopened.",
    ]
    Path("mixed.csv").write_text("\n".join(["date,text", *rows]))
    report = json.loads(run("timeline", "mixed.csv", "--topic", "Harbour bridge", "--format", "json"))
    skipped = {"duplicate": 1, "off topic": 1, "empty": 1, "undated": 1}
    assert report["articles"] == {"read": len(rows), "used": 2, "skipped": skipped}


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
        (["index", "store", "news.csv", "undated.csv"], "undated.csv"),
        (["index", "store", "news.csv", "--embedder", "no such model!"], "no such model!"),
        (["index", "no folder/store", "news.csv"], "no folder/store"),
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


def files_here():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


@pytest.mark.parametrize("store", ["new", "old"])
@pytest.mark.parametrize("files", [["missing.csv"], ["news.csv", "undated.csv"], ["late.csv", "--replace"]])
def test_a_refused_change_leaves_a_store_as_it_was(run, store, files):
    Path("undated.csv").write_text("title,text\nBridge,It closed.\n")
    Path("late.csv").write_text("date,text\n" + "".join(f"2021-03-05,Pier {n}.\n" for n in range(300)) + "03/04/2021,?")
    Path("first.csv").write_text("id,date,text\na1,2021-03-05,It closed.\n")
    run("index", "new", "first.csv")
    shutil.copy(ROOT / "tests/stores/format-1.ctls", "old")
    before = files_here()
    run("index", store, *files, "--remove", "a1", code=2)
    assert files_here() == before


def test_replacing_spares_another_exports_article(run):
    header = "id,date,title,text\n"
    Path("jan.csv").write_text(f"{header}1,2021-01-05,Bridge shut,Inspectors closed the bridge on Monday.")
    Path("feb.csv").write_text(f"{header}1,2021-02-05,City sues,The city sued the builder on Thursday.")
    Path("fix.csv").write_text(f"{header}1,2021-02-05,City sues,The city sued the builder on Wednesday.")
    run("index", "s", "jan.csv", "feb.csv")
    assert run("index", "s", "fix.csv", "--replace") == "s: 2 articles (1 added, 1 replaced)\n"
    assert run("index", "s", "fix.csv", "--replace") == "s: 2 articles (0 added, 1 present)\n"
    assert [day[:10] for day, _ in json.loads(run("timeline", "s", "--format", "jsonl"))] == [
        "2021-01-04",
        "2021-02-03",
    ]
    assert run("index", "s", "fix.csv", "--remove", "1") == "s: 1 articles (1 removed, 0 added, 1 present)\n"


def test_an_output_never_overwrites_a_store_or_what_it_was_read_from(run):
    Path("clips").mkdir()
    Path("clips/2021-03-05.txt").write_text("Bridge shut\n\nIt shut on Thursday.")
    Path("more.csv").write_text("date,text\n2021-05-05,A judge ruled today.\n")
    run("index", "s", "news.csv", Path("clips").absolute(), "more.csv")
    run("index", "other.json", "news.csv")
    Path("clips").rename("moved")
    Path("more.csv").rename("renamed.csv")
    Path("news.csv").write_text(f"{CSV}2021-06-01,Added since.\n")
    Path("link.csv").symlink_to("news.csv")
    before = files_here()
    for name in ["s", "s-wal", "other.json", "news.csv", "link.csv", "renamed.csv", "moved/2021-03-05.txt"]:
        assert "won't be overwritten" in run("timeline", "s", "-o", name, "--format", "json", code=2)
    assert files_here() == before
    Path("notes.csv").write_text("not an input")
    for name in ["notes.csv", "moved/news.csv", "moved/news.csv"]:
        run("timeline", "s", "-o", name)


def test_our_own_files_are_not_read_as_articles(run):
    Path("news").mkdir()
    shutil.move("news.csv", "news")
    asked = ["timeline", "news", "--format", "json"]
    first = run(*asked)
    for format in [*FORMATS, "csv"]:
        run("timeline", "news", "--format", format, "-o", f"news/2021-05-05 {format}.txt")
    run("timeline", "news", "-o", "news/t.csv")
    run("index", "news/store", "news")
    Path("news/summary.json").write_text(run("summarize", "news", "--format", "json"))
    assert run(*asked) == first
    named = json.loads(run("timeline", "news/news.csv", "news/t.csv", "--format", "json"))
    assert named["timelines"] == json.loads(first)["timelines"]
    assert "written by ctls" in run("timeline", "news/t.csv", code=2)


def test_a_summary_holds_no_key(run):
    Path("feed.csv").write_text("guid,text\nhttps://post.example/7?token=SECRET,The bridge closed on Thursday.\n")
    for format in ("text", "json"):
        shown = run("summarize", "feed.csv", "--format", format)
        assert "https://post.example/7" in shown and "SECRET" not in shown


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's device that is always full")
def test_a_full_standard_output_is_named(run):
    with Path("/dev/full").open("w") as full:
        command = [Path(sys.executable).with_name("ctls"), "timeline", "news.csv"]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 2
    assert ended.stderr.endswith("ctls: standard output: can't be written (No space left on device)\n")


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
    kept = [file.relative_to(ROOT) for file in ROOT.glob("ctls/**/*.*") if file.suffix != ".pyc"]
    assert kept and not [file for file in kept if not (tmp_path / "site" / file).is_file()]
    assert "The city sued the builder" in page
