"""What the experiments share: records of what made a result, names, and tables."""

import json
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest

import ctls
from ctls.base.errors import InputError
from ctls.benchmarks.origins import revision
from ctls.benchmarks.tables import compare, score_table
from ctls.report.latex import to_latex
from ctls.studies.graphs import Clusters
from ctls.studies.grids import grid_table
from ctls.studies.staleness import changes_since
from ctls.studies.study import Study

ROOT = Path(__file__).parents[1]
DUC = str(ROOT / "data/demo/duc")
ONE = {"one": {}}


def saved(folder, compute, imports=(), **settings):
    Study(settings, folder, folder, {}, imports=imports).rows("scores", compute)
    return folder / "scores.csv"


def sweep():
    return Clusters(DUC, 1, 4).but(similarity="cosine").sweep(ONE)


def test_graph_code_makes_graph_results_stale_and_a_stylesheet_does_not(tmp_path):
    saved(tmp_path / "results/edges", sweep)
    shutil.copytree(ROOT / "ctls", tmp_path / "ctls", ignore=shutil.ignore_patterns("*.onnx"))

    def check_after_changing(*names):
        for name in names:
            file = tmp_path / "ctls" / name
            file.write_bytes(file.read_bytes() + b"\n")
        command = "from ctls.studies.staleness import check_results; check_results('results')"
        done = subprocess.run([sys.executable, "-c", command], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout

    others = "report/templates/report.css", "report/style.py", "studies/scores.py", "methods/cascade/method.py"
    assert check_after_changing(*others) == (0, "current  edges/scores\n")
    assert check_after_changing("graph/walk.py") == (1, "stale    edges/scores: ctls/graph/walk.py\n")


def test_rows_without_a_method_rest_on_what_the_notebook_imports(tmp_path):
    saved(tmp_path, lambda: pd.DataFrame({"task": ["a"]}), ["graph.walk"])
    files = json.loads((tmp_path / "sources.json").read_text())["scores"]["files"]
    assert "graph/walk.py" in files and "graph/growth.py" not in files


def test_another_version_of_a_library_makes_results_stale(tmp_path):
    rows, record = saved(tmp_path, sweep), tmp_path / "sources.json"
    record.write_text(record.read_text().replace(f"scipy=={version('scipy')}", "scipy==0.9 absent-library==1"))
    assert list(changes_since(rows)) == ["made with scipy==0.9"]


def test_rows_name_their_libraries_and_models():
    row = ctls.benchmark(DUC, "lexrank", tasks=1).iloc[0]
    assert f"scipy=={version('scipy')}" in row["libraries"].split()
    assert row["revisions"].startswith("Xenova/all-MiniLM-L6-v2@751bff")


def test_a_folder_of_weights_has_a_revision_that_follows_its_files(tmp_path):
    before = revision(str(tmp_path))
    (tmp_path / "config.json").write_text("{}")
    assert revision(str(tmp_path)) != before


@pytest.mark.parametrize("changed", [{"jump": 0.9}, {"articles": 3}, {"method": "textrank"}])
def test_unlike_runs_under_one_name_are_not_averaged(changed):
    first, second = (
        ctls.benchmark(DUC, **{"method": "lexrank", "name": "mine", "tasks": 1} | each) for each in ({}, changed)
    )
    for average in (score_table, lambda rows: compare(rows, first)):
        with pytest.raises(InputError, match="give each run its own name"):
            average(pd.concat([first, second]))
    assert len(score_table(pd.concat([first.assign(trial=1), second.assign(trial=2)]))) == 9


def test_runs_that_differ_only_in_what_is_private_are_still_told_apart(tmp_path):
    rows = sweep()
    for number in (1, 2):
        saved(tmp_path / f"edges-laptop-{number}", lambda: rows, base_url=f"http://127.0.0.1:{number}")
    assert list(grid_table(tmp_path, "edges").index) == ["one (edges-laptop-1)", "one (edges-laptop-2)"]


def test_a_similarity_of_ones_own_is_run_afresh(tmp_path, monkeypatch):
    (tmp_path / "my_similarity.py").write_text("def longer(one, other):\n    return len(other) ** 4\n")
    monkeypatch.syspath_prepend(tmp_path)
    clusters = Clusters(DUC, 1).but(similarity="my_similarity:longer")
    before = clusters.sweep(ONE)
    monkeypatch.setattr("my_similarity.longer", lambda one, other: len(other) ** -4)
    assert clusters.sweep(ONE)["rouge1_recall"].item() != before["rouge1_recall"].item()


def test_the_embedder_of_a_sweep_is_the_one_that_is_named():
    with pytest.raises(InputError, match="can't be loaded"):
        Clusters(DUC, 1, 2).but(similarity="embedding", embedder=str(ROOT / "data/demo")).sweep(ONE)


def test_a_setting_that_the_sweep_would_override_is_refused():
    with pytest.raises(InputError, match="skew is what this experiment varies"):
        Clusters(DUC).but(skew=2).sweep({"s = 0": {"skew": 0}})


def test_a_table_of_any_text_and_every_committed_table_compile(tmp_path):
    from pypdf import PdfReader

    texts = [
        "[first]",
        "*star",
        r"\input{x} & 5% #1 $a_b^c$ ~",
        "a<b>c|d",
        "α ≤ Δ − λ†",
        '--flag ?` "q"',
        "two\n\nlines",
        "é",
    ]
    hard = pd.DataFrame({"p": 1e-9, "a_b <c>": -1e-9, "sets": [("a_b",)] * len(texts)}, pd.Index(texts, name="[x_y]"))
    tables = [to_latex(hard), to_latex(pd.concat({"50% α": hard, "b_": hard}, axis="columns"))]
    tables += [path.read_text() for path in sorted(ROOT.glob("figures/*/*.tex"))]
    body = "\n\n".join(tables)
    (tmp_path / "all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1000:]
    printed = PdfReader(tmp_path / "all.pdf").pages[0].extract_text().replace(" ", "")
    assert all(
        text in printed for text in ("[first]<0.0010.000", "*star", "a<b>c|d", "5%#1", "α≤", "--flag", "twolines")
    )
