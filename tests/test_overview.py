"""The first look at a store, and what a first run shows in a notebook."""

import json
from pathlib import Path

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook
from reports import HOSTILE

from ctls import Index, read_articles
from ctls.base.progress import printable
from ctls.cli import main

DEMO = Path(__file__).parents[1] / "data/demo/crest/Harbour_bridge/articles.jsonl"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("overview") / "news.ctls"
    Index(DEMO, path).close()
    return str(path)


def test_a_store_alone_tells_what_to_ask_for(store, capsys):
    assert main(["index", store]) == 0
    shown, articles = capsys.readouterr().out, read_articles(DEMO)
    days = [article.published for article in articles]
    assert shown.startswith(f"{store}: {len(articles)} articles\n") and f"{min(days)} to {max(days)}" in shown
    assert all(words in shown for words in [articles[0].outlet, "Kelderhaven", "Focus on"])


def test_what_it_suggests_can_be_asked_for(store):
    with Index.open(store) as index:
        look = index.overview()
        assert len(look.names) > 3 and all(index.articles(name) for name in look.names)
    asked = " ".join(thread.constraint for thread in look.storylines)
    assert "repair" in asked and "ferr" in asked


@pytest.mark.parametrize(
    "texts",
    [[], ["Shut."], ["…"] * 30, [f"{n} 1." for n in range(30)], [f"{text} {n}" for text in HOSTILE for n in "abc"]],
)
def test_any_archive_can_be_looked_at(texts):
    rows = [{"date": f"{1990 + n}-03-05", "title": text, "outlet": text} for n, text in enumerate(texts)]
    shown = str(Index(rows or None).overview())
    assert printable(shown) == shown and ("from 1990-03-05" if texts else "no articles") in shown


def test_a_store_is_summarised_as_its_articles_are(store, capsys):
    asked = ["--query", "Why was the bridge closed?", "--words", "60", "--preset", "lexrank", "--format", "json"]
    assert main(["summarize", store, *asked]) == 0
    texts = {article.id: article.text for article in read_articles(DEMO)}
    sentences = json.loads(capsys.readouterr().out)["sentences"]
    assert sentences and all(sentence["text"] in texts[sentence["source"]] for sentence in sentences)
    assert main(["summarize", store, str(DEMO)]) == 2 and "stands alone" in capsys.readouterr().err


def test_a_notebook_gets_no_red_box():
    cell = """
import time
from ctls.base.progress import note, progress
import tqdm.auto
note("Downloading.")
for _ in progress(range(3), "Indexing"):
    time.sleep(0.6)
"""
    outputs = NotebookClient(new_notebook(cells=[new_code_cell(cell)])).execute().cells[0].outputs
    assert [(output.get("name"), output.get("text") or output["data"]) for output in outputs] == [
        ("stdout", "Downloading.\n"),
        (None, {"text/plain": ""}),
    ]
