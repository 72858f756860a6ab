import json
from itertools import product
from pathlib import Path

import pandas as pd
import papermill
import pytest
import yaml

from ctls.base.errors import InputError, ModelError
from ctls.models.backends import Scripted
from ctls.models.calls import CachedModel
from ctls.studies import trials
from ctls.studies.grids import grid_table
from ctls.studies.study import run_systems, start_study

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "nbs/experiments"
NAMES = sorted(path.stem for path in FOLDER.glob("*.ipynb"))
PROFILES = {path.stem: yaml.safe_load(path.read_text()) for path in (FOLDER / "profiles").glob("*.yaml")}


def parameters_cell(name):
    cells = json.loads((FOLDER / f"{name}.ipynb").read_text())["cells"]
    [cell] = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
    return "".join(cell["source"])


def scope_of(name, **given):
    """The globals of an experiment after its parameters, without the cost of a kernel."""
    cells = [parameters_cell(name), "# Parameters\n" + "".join(f"{key} = {value!r}\n" for key, value in given.items())]
    scope = {"In": cells}
    exec("\n".join(cells), scope)
    return scope


def run(name, folder, **parameters):
    """Run an experiment from outside the repository, and give the folder that it made."""
    before = set(folder.glob(f"{name}-*"))
    papermill.execute_notebook(
        FOLDER / f"{name}.ipynb",
        folder / "out.ipynb",
        parameters | {"output": str(folder)},
        progress_bar=False,
        cwd=folder,
    )
    [made] = set(folder.glob(f"{name}-*")) - before
    return made


@pytest.fixture(autouse=True)
def no_benchmarks(monkeypatch, tmp_path):
    monkeypatch.setenv("CTLS_DATA", str(tmp_path / "none"))


@pytest.mark.parametrize("name", NAMES)
def test_every_experiment_runs_in_smoke(name, tmp_path):
    made = run(name, tmp_path, **PROFILES["smoke"])
    assert {path.suffix for path in made.iterdir()} == {".csv", ".json", ".pdf", ".png", ".tex"}
    assert all(len(pd.read_csv(path)) for path in made.glob("*.csv"))


def test_a_grid_of_two_similarities_by_two_jumps_gives_four_different_labelled_rows(tmp_path):
    (tmp_path / "mine.py").write_text("def shared(one, other):\n    return len({*one.split()} & {*other.split()})\n")
    grid = list(product(["cosine", "mine:shared"], [0.15, 0.5]))
    for similarity, jump in grid:
        given = {"documents": None, "presets": ["paper"], "graph": {"similarity": similarity, "jump": jump}}
        run("duc_ranking", tmp_path, **PROFILES["smoke"] | given)
    table = grid_table(tmp_path, "duc_ranking")
    assert list(table.index) == [f"paper (similarity={similarity}, jump={jump})" for similarity, jump in grid]
    assert not table.duplicated().any()


def test_a_profile_excuses_only_its_own_values():
    assert "skews" not in start_study("edges", scope_of("edges", **PROFILES["smoke"])).settings
    for profile in PROFILES.values():
        with pytest.raises(InputError, match="not 'skews'"):
            start_study("edges", scope_of("edges", **profile | {"skews": [3]}))


def test_a_researchers_method_is_tabled_beside_ours_with_a_paired_test(tmp_path):
    (tmp_path / "mine.py").write_text("def newest(documents, query, words):\n    return documents[-1].text\n")
    made = run("duc_ranking", tmp_path, **PROFILES["smoke"], own={"newest": {"method": "mine:newest"}})
    assert set(pd.read_csv(made / "own.csv")["method"]) == {"mine:newest"}
    assert all("newest" in (made / f"{table}.tex").read_text() for table in ("ranks", "own"))


def test_committed_rows_are_redrawn_without_benchmarks(tmp_path):
    made = run("skew", tmp_path, reuse="all")
    assert (made / "scores.tex").read_text() == (ROOT / "figures/skew/scores.tex").read_text()


def test_a_misspelt_parameter_stops_the_run(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match="not 'egdes'"):
        run("edges", tmp_path, **PROFILES["smoke"], egdes=[1])


@pytest.mark.parametrize("name", NAMES)
def test_only_the_laptop_settings_write_to_the_committed_folders(name):
    assert start_study(name, scope_of(name, **PROFILES["laptop"])).results == ROOT / "results" / name
    for given in (PROFILES["smoke"], PROFILES["paper"], {"seed": 1}):
        study = start_study(name, scope_of(name, **given))
        assert study.results.parent == study.figures.parent == ROOT / "runs"


def test_a_researchers_run_reuses_the_committed_rows_and_is_saved_apart():
    study = start_study("reflection", scope_of("reflection", own={"mine": {}}, reuse="all"))
    assert study.reuse["language_models"].parent == ROOT / "results/reflection"
    assert study.results.parent == study.figures.parent == ROOT / "runs"


def test_every_setting_of_a_profile_belongs_to_an_experiment():
    declared = {key for name in NAMES for key in scope_of(name)}
    assert not {key for profile in PROFILES.values() for key in profile} - declared


def test_missing_data_is_named_with_its_source():
    with pytest.raises(ValueError, match=r"duc\.nist\.gov"):
        run_systems("duc2006", {"lexrank": {"method": "lexrank"}})


def test_an_unreadable_answer_scores_zero_but_a_failing_model_stops_the_run(monkeypatch):
    def direct(script):
        monkeypatch.setattr(trials, "shared_model", lambda *_: CachedModel(Scripted(script)))
        system = {"direct": trials.paper_systems("script")["direct"]}
        return run_systems("data/demo/crest", system, tasks=1, articles=2, resume=False)

    def fail(prompt):
        raise ModelError("the server is down")

    assert direct(lambda prompt: "Lorem ipsum")[["length", "date_f1", "model_calls"]].to_numpy().tolist() == [[0, 0, 1]]
    with pytest.raises(ModelError, match="server is down"):
        direct(fail)
