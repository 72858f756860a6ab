"""A plain install: the commands work without any extra, and what needs one names it."""

import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest
from mock_server import completion, text_of
from packaging.requirements import Requirement

from ctls.base.extras import EXTRAS
from ctls.cli import main
from ctls.graph.concepts import wordnet_senses
from ctls.models.hub import has_gpu

ROOT = Path(__file__).parents[1]
HEAVY = {"onnx", "sklearn", "IPython"}.union(*EXTRAS.values())
NEWS = "date,text\n2021-04-13,The city sued the builder on Monday.\n2021-04-14,Shops sued the builder on Monday.\n"


@pytest.fixture(autouse=True)
def news(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("news.csv").write_text(NEWS)


@pytest.fixture
def plain(monkeypatch):
    for name in HEAVY:
        monkeypatch.setitem(sys.modules, name, None)
    wordnet_senses.cache_clear()


def test_the_commands_need_no_extra(server):
    server.answer = lambda body: completion("Yes" if "Yes or No" in text_of(body) else "2021-04-12: The city sued.")
    timeline = ["timeline", "news.ctls", "--constraint", "Focus on the lawsuits."]
    outputs = [f"timeline.{ending}" for ending in ("txt", "html", "xlsx", "docx")]
    references = str(ROOT / "data/demo/crest/Harbour_bridge/timelines.jsonl")
    commands = [
        ["index", "news.ctls", "news.csv"],
        *([*timeline, "-o", output] for output in outputs),
        [*timeline, "--method", "reacts", "--model", "any", "--base-url", server.url, "-o", "reacts.txt"],
        ["evaluate", references, references],
        ["summarize", "news.csv", "--query", "Who sued?"],
    ]
    script = f"""if True:
        from importlib.machinery import PathFinder
        find = PathFinder.find_spec
        PathFinder.find_spec = lambda name, *rest: None if name in {HEAVY} else find(name, *rest)
        from ctls.cli import main
        for command in {commands}:
            assert main(command) == 0, command
        import ctls
        ctls.Index("news.csv").timeline().plot()
        import sys
        assert not sys.modules.keys() & {HEAVY}"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert run.returncode == 0, run.stderr
    assert "Shops sued" in run.stdout and all(Path(output).stat().st_size for output in outputs)
    assert all("sued" in Path(output).read_text() for output in ("timeline.txt", "reacts.txt"))


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("timeline news.csv --method reacts --model some/model", "local"),
        ("timeline news.csv --embedder some/encoder", "local"),
        ("summarize news.csv --preset paper", "wordnet"),
        ("index news.ctls news.csv --scheduler tcp://127.0.0.1:0", "dask"),
    ],
)
def test_what_needs_an_extra_names_it(plain, capsys, command, extra):
    assert main(command.split()) == 2
    assert f'pip install ".[{extra}]"' in capsys.readouterr().err


def test_a_gpu_is_not_used_without_torch(plain, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda program: program)
    assert not has_gpu.__wrapped__()


def test_the_extras_install_what_is_looked_for():
    parser = ConfigParser()
    parser.read(ROOT / "settings.ini")

    def modules(key):
        return {Requirement(line).name.replace("-", "_") for line in parser["DEFAULT"][key].split()}

    assert {extra: modules(f"{extra}_requirements") for extra in EXTRAS} == {e: set(m) for e, m in EXTRAS.items()}
    assert not modules("requirements") & HEAVY
