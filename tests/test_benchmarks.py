"""Reading benchmarks, running them, and resuming."""

import gzip
import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from datetime import date
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import pytest

from ctls.base.errors import CtlsError, InputError, ModelError
from ctls.benchmarks import fingerprints, runs, systems
from ctls.benchmarks.datasets import load_dataset
from ctls.benchmarks.fingerprints import code_fingerprint, dependencies
from ctls.benchmarks.predictions import read_predictions, rescore
from ctls.benchmarks.runs import benchmark
from ctls.benchmarks.tables import compare, score_table
from ctls.evaluation.comparing import write_json_lines
from ctls.graph.presets import PRESETS
from ctls.models.backends import Scripted
from ctls.models.calls import CachedModel
from ctls.store import indexing

DEMO = Path(__file__).parents[1] / "data/demo"
NEWS = {
    "2021-02-20": "A survey of the bridge began today.",
    "2021-03-04": "Inspectors closed the bridge today.",
    "2021-04-12": "Residents sued over the bridge today.",
    "2021-04-18": "Ferries replaced the bridge today.",
    "2021-09-21": "A judge dismissed the bridge claim today.",
}


def reference(*days):
    return [[f"{day} 00:00:00", [NEWS[day]]] for day in days]


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def make_topic(folder, *timelines, title=None):
    articles = [{"id": day, "time": day, "title": title, "text": text} for day, text in NEWS.items()]
    write_json_lines(articles, folder / "articles.jsonl")
    write_json_lines(timelines, folder / "timelines.jsonl")


@pytest.fixture
def crest(tmp_path):
    constraints = {"0": "Focus on the closure.", "1": "Focus on the lawsuit.", "2": "Focus on nothing."}
    for topic in ("East_bridge", "North_bridge", "West_bridge"):
        folder = tmp_path / "crest" / topic
        make_topic(folder, reference("2021-03-04", "2021-04-12", "2021-09-21"), title=topic.replace("_", " "))
        for number, days in enumerate([["2021-03-04"], ["2021-04-12", "2021-09-21"], []]):
            write_json_lines([reference(*days)], folder / str(number) / "timelines.jsonl")
    topics = {path.name: constraints for path in (tmp_path / "crest").iterdir()}
    (tmp_path / "crest/constraint_dict.json").write_text(json.dumps(topics))
    return tmp_path / "crest"


@pytest.fixture
def t17(tmp_path):
    make_topic(tmp_path / "t17/hbr", reference("2021-03-04", "2021-04-12"), reference("2021-04-12", "2021-09-21"))
    (tmp_path / "t17/hbr/keywords.json").write_text('["harbour", "bridge"]')
    return tmp_path / "t17"


@pytest.fixture(autouse=True)
def same_code(monkeypatch):
    """Reading our modules for each run would be most of these tests' time."""
    monkeypatch.setattr(runs, "code_fingerprint", lambda module, stop=None: "code")


def latest(articles, request, skip=0):
    return {article.published: [article.text] for article in articles[::-1][skip:][: request.dates]}


def everything(articles, request):
    return {article.published: [article.text] for article in articles}


def stored(store, request):
    return everything(store.articles(), request)


def days(rows):
    return [[day.isoformat() for day in saved.output] for saved, _ in read_predictions(rows.attrs["predictions"])]


def steady(rows):
    return rows.drop(columns=["seconds", "commit"])


def test_crest_has_a_task_for_each_timeline_with_entries_and_no_window(crest, monkeypatch):
    monkeypatch.setenv("CTLS_DATA", str(crest.parent))
    tasks = load_dataset("crest").tasks
    assert [task.id for task in tasks[:3]] == ["East_bridge/0", "East_bridge/1", "North_bridge/0"]
    wanted = ["East bridge", "Focus on the lawsuit.", 2, 1, None, None, True]
    assert list(vars(tasks[1].request).values()) == wanted


def test_the_authors_preprocessed_articles_are_read(t17):
    plain = t17 / "hbr/articles.jsonl"
    tagged = [json.loads(line) | {"sentences": [{"raw": "Not this."}]} for line in plain.read_text().splitlines()]
    content = "\n".join(map(json.dumps, tagged)).encode()
    plain.with_name("articles.preprocessed.jsonl.gz").write_bytes(gzip.compress(content))
    plain.unlink()
    assert [article.text for article in load_dataset(t17).topics[0].articles()] == list(NEWS.values())


@pytest.mark.parametrize("method", [everything, stored])
def test_timeline17_hides_articles_outside_the_span_and_entities_widens_it(t17, method):
    assert load_dataset(t17).tasks[0].request.topic == "harbour bridge"
    assert days(benchmark(t17, method)) == [list(NEWS)[1:3], list(NEWS)[2:]]
    assert days(benchmark(t17.rename(t17.with_name("entities")), method))[0] == list(NEWS)[1:4]


def test_dates_outside_the_span_are_not_scored(t17):
    rows = benchmark(t17, lambda articles, request: {request.since: ["Shut."], date(1999, 1, 1): ["Built."]})
    assert rows.date_precision.tolist() == [1, 1]


@pytest.mark.parametrize(("name", "hint"), [("crest", "mrqorib"), ("t17", "news-tls"), ("duc2007", "duc.nist.gov")])
def test_a_missing_benchmark_says_where_to_get_it(tmp_path, monkeypatch, name, hint):
    monkeypatch.setenv("CTLS_DATA", str(tmp_path))
    with pytest.raises(InputError, match=hint):
        benchmark(name)


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("constraint_dict.json", None, "nusnlp/reacts"),
        ("constraint_dict.json", "[1]", "must have the form"),
        ("constraint_dict.json", "{}", "no constraint 0 for East_bridge"),
        ("East_bridge/articles.jsonl", None, "has no articles"),
        ("East_bridge/articles.jsonl", "", r"topic East_bridge: .*articles\.jsonl"),
        ("East_bridge/0/timelines.jsonl", "[[", "line 1: is not JSON"),
    ],
)
def test_a_damaged_benchmark_is_refused(crest, path, content, message):
    (crest / path).unlink()
    if content is not None:
        (crest / path).write_text(content)
    with pytest.raises(InputError, match=message):
        benchmark(crest, latest)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "casade"}, "must be one of"),
        ({"method": "lexrank"}, "protocol summary"),
        ({"method": "no_such_module:f"}, "can't be loaded"),
        ({"method": "math:pi"}, "not a function"),
        ({"method": "lexrank", "protocol": "summary", "jumps": 0.5}, "jumps"),
        ({"method": lambda articles, request: None}, "task East_bridge/0: a timeline must be"),
        ({"skp": 1}, "skp"),
        ({"dates": 3}, "set by the benchmark"),
        ({"topics": "South_bridge"}, "must be one of"),
        ({"tasks": 0}, "at least 1"),
        ({"topics": []}, "at least 1"),
        ({"articles": -1}, "at least 1"),
        ({"embedder": "unused"}, "methods that use an index"),
        ({"method": "cascade", "reflectoin": False}, "an option of cascade"),
        ({"method": "reacts"}, "needs a language model"),
        ({"protocol": "duc"}, "must be one of"),
        ({"oracle": "model-free", "oracle_base_url": "unused"}, "needs the name"),
    ],
)
def test_bad_options_are_refused(crest, options, message):
    with pytest.raises(InputError, match=message):
        benchmark(crest, **{"method": latest} | options)


@pytest.mark.parametrize(("error", "raised"), [(KeyError, CtlsError), (ModelError, ModelError)])
def test_a_failing_task_stops_the_run_by_name_and_keeps_the_rest(crest, capsys, monkeypatch, error, raised):
    def fragile(documents, query, words, preset):
        if len(asked) == 3:
            raise error("down")
        return asked.append(query) or ""

    asked = []
    monkeypatch.setattr(systems, "summarize", fragile)
    with pytest.raises(raised, match=r"task North_bridge/1.*down"):
        benchmark(crest, "lexrank", protocol="summary")
    benchmark(crest, "lexrank", protocol="summary", topics="East_bridge")
    assert "2 of 2 tasks were done" in capsys.readouterr().err


def test_samples_are_seeded(crest):
    one, again, other = (benchmark(crest, everything, tasks=3, articles=2, seed=s, resume=False) for s in (0, 0, 1))
    assert steady(one).equals(steady(again)) and days(one) != days(other)
    assert len(one) == 3 and set(one.articles) == {2}
    assert benchmark(crest, latest, topics=2).topic.nunique() == 2


def test_other_options_data_or_code_are_never_resumed(crest, capsys, monkeypatch):
    def resumed(method="lexrank", **options):
        benchmark(crest, method, protocol="summary", topics="East_bridge", **options)
        return "Resuming" in capsys.readouterr().err

    assert not resumed() and resumed() and resumed(name="another label")
    for options in ({"jump": 0.3}, {"seed": 1}, {"articles": 2}, {"oracle": "model-free"}, {"resume": False}):
        assert not resumed(**options), options
    assert [resumed(PRESETS["lexrank"].but(jump=jump)) for jump in (0.4, 0.5, 0.5)] == [False, False, True]
    for path in ("East_bridge/articles.jsonl", "East_bridge/0/timelines.jsonl", "constraint_dict.json"):
        (crest / path).write_text((crest / path).read_text().replace("clos", "shutt"))
        assert not resumed(), path
    for changed, kept in (("graph.summaries", False), ("benchmarks.runs", False), ("methods.registry", True)):
        monkeypatch.setattr(
            runs, "code_fingerprint", lambda module, stop=None, new=changed: "new" if module == new else "code"
        )
        assert resumed() == kept, changed


def test_a_users_function_is_run_afresh(crest):
    answers = {}
    assert not benchmark(crest, lambda articles, request: answers).length.any()
    answers["2021-03-04"] = ["Shut."]
    assert benchmark(crest, lambda articles, request: answers).length.all()


def test_an_opaque_option_starts_afresh(crest, capsys):
    for answer, score in (("None", 0), ("2021-03-04: Inspectors closed the bridge.", 1)):
        model = CachedModel(Scripted(lambda prompt, answer=answer: answer))
        assert benchmark(crest, "direct", model=model, tasks="East_bridge/0").date_f1.item() == score
        assert "can't be resumed" in capsys.readouterr().err


def test_our_fingerprint_follows_imports_and_the_data_files_that_they_name(tmp_path, monkeypatch):
    used = {
        "a/top.py": "def f():\n from ..b.c import low",
        "b/c/low.py": "names = 'weights.json', f'templates/{0}.txt'",
        "b/c/weights.json": "[]",
        "b/templates/prompt.txt": "",
    }
    files = used | {"b/c/other.py": "", "b/c/other.onnx": "", "report/templates/report.css": ""}
    write_files(tmp_path / "ctls", files)
    monkeypatch.setattr(fingerprints, "_PACKAGE", tmp_path / "ctls")
    for name in files:
        before = code_fingerprint("a.top")
        (tmp_path / "ctls" / name).write_text(files[name] + "\n")
        assert (code_fingerprint("a.top") != before) == (name in used), name


def test_a_methods_fingerprint_has_every_data_file_of_its_layers_and_no_stylesheet():
    package = Path(fingerprints.__file__).parents[1]
    shipped = {file for file in package.rglob("*.*") if file.suffix not in (".py", ".pyc")}
    modules = [("methods.registry", None), ("graph.summaries", None), ("benchmarks.runs", "benchmarks.systems")]
    timelines, summaries, runner = (set(dependencies(*module)[0]) for module in modules)
    assert {
        file for file in shipped if file.relative_to(package).parts[0] in ("corpus", "models", "methods")
    } <= timelines
    assert not any("report" in file.relative_to(package).parts for file in timelines | summaries | runner)
    assert package / "graph/growth.py" in summaries - runner and package / "methods/reacts.py" not in summaries | runner


RUN = """
import os, signal, sys
from ctls.benchmarks import runs, systems

def summarize(documents, query, words, preset):
    print(query, flush=True)
    if sys.argv[1:] == [query]:
        os.kill(os.getpid(), signal.SIGKILL)
    return documents[1].text

systems.summarize = summarize
runs.benchmark("crest", "lexrank", protocol="summary", predictions="out.jsonl")
"""


def test_a_killed_run_resumes_in_another_process(crest, monkeypatch):
    monkeypatch.chdir(crest.parent)

    def run(*fatal):
        done = subprocess.run([sys.executable, "-c", RUN, *fatal], capture_output=True, text=True)
        return done.returncode, len(done.stdout.splitlines())

    assert run("Focus on the lawsuit.") == (-signal.SIGKILL, 2)
    assert run() == (0, 5)
    whole = benchmark("crest", lambda documents, query, words: documents[1].text, protocol="summary")
    assert rescore("out.jsonl").filter(like="rouge").equals(whole.filter(like="rouge"))


def test_processes_give_the_same_rows(crest):
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        rows = benchmark(crest, "lexrank", protocol="summary", executor=executor)
    assert steady(rows).equals(steady(benchmark(crest, "lexrank", protocol="summary", resume=False)))


def test_a_topic_is_indexed_once_and_no_method_can_spoil_it(t17, monkeypatch):
    indexed, make_records = [], indexing.make_records
    monkeypatch.setattr(
        indexing, "make_records", lambda new, embedder: indexed.extend(new) or make_records(new, embedder)
    )
    benchmark(t17, lambda store, request: [] if store.remove(list(NEWS)) else None)
    assert all(days(benchmark(t17, stored))) and len(indexed) == len(NEWS)


def test_the_default_method_runs_on_the_demo():
    rows = benchmark(DEMO / "crest", tasks=["Harbour_bridge/0"], oracle="model-free")
    assert rows[["method", "oracle"]].to_numpy().tolist() == [["cascade", "model-free"]]
    assert rows.articles.item() < 71 and rows.date_f1.item() > 0


def test_a_models_usage_and_seed_are_in_the_rows(crest):
    model = CachedModel(Scripted(lambda prompt: "2021-03-04: Inspectors closed the bridge."))
    rows = benchmark(crest, "direct", model=model, topics="East_bridge", seed=3)
    assert rows.model_calls.tolist() == [1, 1] and rows.date_f1.tolist() == [1, 0]
    assert json.loads(rows.parameters[0]) == {"model": "script", "seed": 3} and set(rows.model) == {"script"}


def test_the_oracle_with_a_model_is_labelled_by_it(crest):
    model = CachedModel(Scripted(lambda prompt: "2" if "Ferries" in prompt else "None", name="judge"))
    rows = benchmark(crest, everything, oracle=model, topics=1)
    assert days(rows) == [["2021-04-18"]] * 2 and set(rows.oracle) == {"judge"}


def test_rows_hold_no_text_secret_or_path(crest):
    options = {"base_url": "hidden", "api_key": "hidden", "prompts": crest / "East_bridge"}
    text = benchmark(crest, lambda articles, request, **options: everything(articles, request), **options).to_csv()
    assert not any(private in text for private in ("hidden", "Inspectors", "Focus", str(crest)))


def test_saved_predictions_follow_moved_data_but_not_changed_data(crest, tmp_path):
    rows = benchmark(crest, latest, predictions=tmp_path / "saved/latest.jsonl")
    moved = shutil.move(crest, tmp_path / "saved")
    assert rescore(tmp_path / "saved/latest.jsonl", moved).equals(rows)
    write_json_lines([reference("2021-04-18")], Path(moved, "West_bridge/0/timelines.jsonl"))
    with pytest.raises(InputError, match="other data"):
        rescore(tmp_path / "saved/latest.jsonl", moved)


def test_predictions_never_replace_another_kind_of_file(crest):
    with pytest.raises(InputError, match="won't be overwritten"):
        benchmark(crest, latest, predictions=crest / "East_bridge/articles.jsonl")


def test_unlike_runs_have_unlike_labels(crest):
    labels = [benchmark(crest, latest, tasks=1, **options).name.item() for options in ({}, {"skip": 1, "articles": 2})]
    assert labels == ["latest", "latest(skip=1, articles=2)"]


def test_only_like_runs_are_compared(crest):
    good, bad = benchmark(crest, everything), benchmark(crest, lambda articles, request: {})
    assert compare(good, bad).set_index(["metric", "part"]).loc[("date", "recall"), "difference"] == 1
    assert len(score_table(pd.concat([good, bad]))) == 2 * 9
    for other in (bad[1:], bad.assign(data="other"), pd.concat([good, bad])):
        with pytest.raises(InputError):
            compare(good, other)


def test_a_plain_folder_is_a_summary_benchmark_and_summaries_are_cut(tmp_path):
    files = {"documents/a.txt": "Cracks closed the bridge. Ferries run.", "references/one.txt": "Cracks closed it."}
    write_files(tmp_path / "bridge", files | {"query.txt": "Why?\n"})
    rows = benchmark(tmp_path, lambda documents, query, words: [documents[0].text, query])
    assert (rows.length.item(), rows.rouge1_recall.item()) == (3, 2 / 3)


def test_duc_2005_is_read_despite_its_lower_case(tmp_path):
    files = {
        "duc2005_topics.sgml": "<topic><num> d301i </num><title> Bridges </title><narr> Why? </narr></topic>",
        "duc2005_docs/d301i/FT1": "<DOC><DOCNO>FT1</DOCNO><DATE>920512</DATE><TEXT>The bridge shut.</TEXT></DOC>",
        "results/ROUGE/models/D301.M.250.I.A": "It shut.",
        "results/BE/models/D301.M.250.I.B": "Not a text.",
    }
    write_files(tmp_path, files)
    (topic,) = load_dataset(tmp_path).topics
    assert list(vars(topic.tasks[0]).values()) == ["d301i", "Bridges. Why?", 250, ("It shut.",)]
    assert topic.documents()[0].published == date(1992, 5, 12)
