"""Every sh and python example in the README and the docs, run a page at a time, from top to bottom."""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import papermill.cli
import pytest
import seaborn as sns
import yaml
from markdown_it import MarkdownIt
from mock_server import completion, text_of

import ctls
from ctls.benchmarks import sheets
from ctls.cli import main
from ctls.evaluation.comparing import read_timelines, write_json_lines
from ctls.models import language
from ctls.models.served import Served

ROOT = Path(__file__).parents[1]
DEMO = ROOT / "data/demo"
BRIDGE = DEMO / "crest/Harbour_bridge"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# Commands that begin like this are not run. `make` and `papermill` are checked, below; anything else fails.
NOT_RUN = {
    "python3 -m venv": "makes the environment that these tests run in",
    ". .venv/bin/activate": "enters that environment",
    "pip install": "changes that environment",
    "apt-get install": "changes the machine; .ci/run does it",
    "pytest": "is part of the run that this test is in",
    "ctls fetch": "downloads from CREST's authors; test_benchmark_tools.py gives it local archives",
    "vllm serve": "is another project's server, for which ours stands in",
    "llama-server": "is another project's server, for which ours stands in",
    "ollama": "is another project's server, for which ours stands in",
}


def examples(page):
    """The line, language and code of each example. A block that has no language is sh if it opens with a command."""
    for token in MarkdownIt().parse(page.read_text()):
        if token.type in ("fence", "code_block"):
            name = token.info.strip() or ("sh" if re.match(r"(\w+=\S+ )*(ctls|make|papermill) ", token.content) else "")
            if name not in ("", "text", "json", "yaml", "csv"):
                yield token.map[0] + 1, name, token.content


def commands(code):
    """The words of each command in a shell example, with the variables that it sets."""
    for line in code.replace("\\\n", " ").splitlines():
        for command in line.split(" && "):
            words, variables = shlex.split(command, comments=True), {}
            while words and re.match(r"\w+=", words[0]):
                variables.update([words.pop(0).split("=", 1)])
            if words:
                yield words, variables


def check_make(arguments):
    """These targets take minutes or hours, so make only says what it would do."""
    subprocess.run(["make", "--dry-run", "-C", ROOT, *arguments], check=True, capture_output=True)
    for name in (argument.partition("=")[0] for argument in arguments if "=" in argument):
        assert f"$({name})" in (ROOT / "Makefile").read_text(), f"the Makefile has no {name}"


def check_papermill(arguments):
    """test_experiments.py runs the notebooks. Here the files must exist, and the parameters be the notebook's."""
    given = papermill.cli.papermill.make_context("papermill", arguments).params
    notebook = ROOT / given["notebook_path"].removeprefix("path/to/")
    names = {name for name, _ in (*given["parameters"], *given["parameters_raw"])}
    names.update(*map(yaml.safe_load, given["parameters_yaml"]))
    assert names <= papermill.inspect_notebook(str(notebook)).keys()
    assert all((ROOT / file).is_file() for file in given["parameters_file"])


def run_command(words, variables):
    program, *arguments = words
    if any(words[: len(start.split())] == start.split() for start in NOT_RUN):
        return
    if program == "ctls":
        with pytest.MonkeyPatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, os.environ[name] if name == "CTLS_DATA" else value)
            assert main(arguments) == 0, shlex.join(words)
    else:
        assert program in ("make", "papermill"), f"{program} can't be run: teach this test, or add it to NOT_RUN"
        (check_make if program == "make" else check_papermill)(arguments)


def run_page(page, scope):
    for line, name, code in examples(page):
        assert name in ("sh", "python"), f"{page.name}, line {line}: {name} is no language that can be run"
        if name == "python":
            exec(compile("\n" * line + code, page, "exec"), scope)
        else:
            for command in commands(code):
                run_command(*command)


def answer(prompt):
    """What a willing model says to each of our prompts."""
    if "Yes or No" in prompt:
        return "Yes"
    if "### Candidates" in prompt:
        return "1a: the start"
    if 'begins "Focus on"' in prompt:
        return "\n".join(f"Focus on part {len(prompt)}.{number}." for number in range(5))
    if "Answer with their numbers" in prompt:
        return "1, 2, 3"
    if quote := re.search(r"### Quotes\n- (.*)", prompt):
        return quote[1]
    events = re.findall(r"\((\d{4}-\d\d-\d\d)\) (.*?\.)(?:\s|$)", prompt)
    return "\n".join(f"{day}: {text}" for day, text in events[:3]) or "None"


@pytest.fixture
def models(server, monkeypatch):
    """Whatever model an example names, here or on a server, it gets the stand-in on loopback."""
    server.answer = lambda body: completion(answer(text_of(body)), prompt_tokens=len(json.dumps(body)) // 4)
    monkeypatch.setattr(language, "Served", lambda name, url, *options: Served(name, server.url, *options))
    monkeypatch.setattr(language, "Local", lambda name, *options: Served(name, server.url, *options, 60, 0))


@pytest.fixture
def annotators(monkeypatch):
    """A blank sheet is filled in as soon as it is written."""
    write_blank = sheets.write_sheet

    def write_sheet(dataset, path):
        write_blank(dataset, path)
        pd.read_csv(path).assign(adheres="yes").to_csv(path, index=False)

    monkeypatch.setattr(sheets, "write_sheet", write_sheet)


def own_functions():
    """The functions that the docs define, which are what they put in mine.py."""
    trees = (ast.parse(code) for page in PAGES for _, name, code in examples(page) if name == "python")
    return "\n".join(ast.unparse(node) for tree in trees for node in tree.body if isinstance(node, ast.FunctionDef))


def lay_out_files(folder):
    """The files that the examples name, made from the start of the demo corpus."""
    rows = pd.read_json(BRIDGE / "articles.jsonl", lines=True)[:15]
    tables = dict.fromkeys(["export", "news", "articles", "news/all"], rows)
    tables |= {"january": rows[:10], "february": rows[10:], "fixed": rows[:1].assign(title="Corrected")}
    for name, table in (tables | {"clippings/more": rows[:1]}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        table.to_csv(folder / f"{name}.csv", index=False)
    for topic in ("topics/Harbour_bridge", "data/crest/Harbour_bridge", "data/crest/Oscar_Pistorius"):
        write_json_lines(rows.to_dict("records"), folder / topic / "articles.jsonl")
    for topic in ("topics/Harbour_bridge", "data/crest/Harbour_bridge", "data/crest/Harbour_bridge/0"):
        (folder / topic).mkdir(exist_ok=True)
        shutil.copy(BRIDGE / "timelines.jsonl", folder / topic)
    shutil.copy(DEMO / "crest/constraint_dict.json", folder / "data/crest")
    shutil.copytree(folder / "topics", folder / "data/t17")
    shutil.copytree(DEMO / "duc", folder / "data/duc2006")
    (peers := folder / "data/duc2006/NISTeval/ROUGE/peers").mkdir()
    (peers / "D0001.M.250.A.1").write_text("Traders sued the Harbour Authority.")
    for name in ("demo", "milestones"):
        (folder / "data" / name).symlink_to(ROOT / "data" / name)
    shutil.copy(BRIDGE / "0/timelines.jsonl", folder / "predicted.jsonl")
    shutil.copy(BRIDGE / "timelines.jsonl", folder / "reference.jsonl")
    (folder / "figures").mkdir()
    (folder / "mine.py").write_text(own_functions())


@pytest.fixture
def scope(tmp_path, monkeypatch, models, annotators):
    """The names that Python examples take for granted, in a folder with the files that they do."""
    lay_out_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CTLS_DATA", str(tmp_path / "data"))
    monkeypatch.syspath_prepend(tmp_path)
    articles = ctls.read_articles("news.csv")
    scores = pd.DataFrame({"e": [1, 1, 2, 2], "rouge2": [0.07, 0.08, 0.08, 0.09]})
    with plt.rc_context():
        yield {
            **{"ctls": ctls, "pd": pd, "plt": plt, "sns": sns},
            **{"articles": articles, "todays_articles": articles[:4], "documents": articles[:4], "query": "Why shut?"},
            **{"predicted": read_timelines("predicted.jsonl"), "reference": read_timelines("reference.jsonl")},
            **{"summary": articles[1].text, "references": [article.text for article in articles[2:4]]},
            **{"scores": scores, "means": scores.groupby("e").mean()},
        }
    plt.close("all")
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("page", [page for page in PAGES if list(examples(page))], ids=lambda page: page.name)
def test_a_pages_examples_run(page, scope):
    run_page(page, scope)


@pytest.mark.parametrize(
    "example",
    [
        "```sh\nctls evaluate absent.jsonl absent.jsonl\n```",
        "```\nctls evaluate --colour\n```",
        "- In a list:\n\n  ```python\n  ctls.Indexes\n  ```",
        "```sh\nunknown-program --help\n```",
        "```sh\nmake nothing\n```",
        "```sh\npapermill nbs/experiments/edges.ipynb out.ipynb -p colour red\n```",
        "```bash\nctls --help\n```",
    ],
)
def test_a_wrong_example_is_caught(example, tmp_path):
    (tmp_path / "page.md").write_text(example)
    with pytest.raises((AssertionError, AttributeError, SystemExit, subprocess.CalledProcessError)):
        run_page(tmp_path / "page.md", {"ctls": ctls})
