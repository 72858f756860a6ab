import ast
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
ORDER = "base corpus reading models graph events store methods report editing api evaluation benchmarks studies cli"
LAYERS = ORDER.split()


def modules(package):
    return {str(file.relative_to(package)): file.read_text() for file in package.rglob("*.py")}


def test_the_package_is_a_fresh_export(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "ctls").mkdir()
    shutil.copy(ROOT / "ctls/__init__.py", tmp_path / "ctls")
    subprocess.run([Path(sys.executable).with_name("nbdev-export")], cwd=tmp_path, check=True)
    fresh, kept = modules(tmp_path / "ctls"), modules(ROOT / "ctls")
    stale = [name for name in fresh.keys() | kept.keys() if fresh.get(name) != kept.get(name)]
    assert not stale, "run `make export`, and delete the modules of deleted notebooks"


def imported_layers(name, source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            start = ["ctls", *Path(name).parts][: -node.level] if node.level else []
            parts = [*start, *(node.module or node.names[0].name).split(".")]
            if parts[0] == "ctls":
                yield [*parts, node.names[0].name][1]


def test_a_layer_imports_only_from_those_before_it():
    pairs = {
        (Path(name).parts[0].removesuffix(".py"), layer)
        for name, source in modules(ROOT / "ctls").items()
        if not name.startswith("_")
        for layer in imported_layers(name, source)
    }
    assert ("methods", "store") in pairs
    assert not [(user, used) for user, used in pairs if LAYERS.index(used) > LAYERS.index(user)]


def test_notebooks_hold_no_error_or_local_path():
    for notebook in (ROOT / "nbs").rglob("*.ipynb"):
        outputs = [output for cell in json.loads(notebook.read_text())["cells"] for output in cell.get("outputs", [])]
        assert all(output["output_type"] != "error" for output in outputs), notebook
        assert not re.search(r"[\s\"'(]/(?:home|Users|root|tmp|work)/", json.dumps(outputs)), notebook
