import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster

import ctls
from ctls import Article, CtlsError, Index, InputError
from ctls.base.parallel import batches, dask_executor
from ctls.store import database, schema
from ctls.store.store import Store

DEMO = Path(__file__).parents[1] / "data/demo/crest/Harbour_bridge/articles.jsonl"
DAY = date(2021, 3, 5)


def article(id, text, published=DAY):
    return Article(id=id, published=published, text=text)


def contents(store):
    return list(store.articles()), store.scan().records.tobytes(), len(store)


def test_pieces_in_any_order_make_the_same_store(tmp_path):
    articles = list(ctls.read_articles(DEMO))
    whole = Index(articles)
    random.Random(0).shuffle(articles)
    for piece in batches([*articles, *articles[:20]], 13):
        with Index.open(tmp_path / "news", create=True) as index:
            index.add(piece)
    with Index.open(tmp_path / "news") as pieces:
        assert contents(pieces.store) == contents(whole.store)
        asked = {"topic": "Harbour bridge", "constraints": ["Focus on the lawsuits.", None], "sentences": 2}
        assert [t.entries for t in pieces.timelines(**asked)] == [t.entries for t in whole.timelines(**asked)]
    assert [file.name for file in tmp_path.iterdir()] == ["news"]


class Counting:
    """An embedder that needs no model, and counts its work."""

    name = "counting"

    def __init__(self):
        self.texts = 0

    def __call__(self, texts):
        self.texts += len(texts)
        return np.full((len(texts), 16), 0.25, np.float32)


def test_adding_costs_only_the_new_articles():
    store, old, new = Store.open(None, Counting()), article("a", "It closed today."), article("b", "It opened today.")
    store.add([old])
    assert store.add([old, new, new]) == {"added": 1, "present": 2}
    assert store.embedder.texts == 2


def test_a_shared_id_keeps_both_unless_replacing():
    store, first, second = Store.open(None, Counting()), article("a", "It closed."), article("a", "It opened.")
    store.add([first, second, article("b", "It fell.")])
    assert len(store) == 3
    assert store.add([second], replace=True) == {"present": 1, "replaced": 1}
    assert [each.text for each in store.articles()] == ["It opened.", "It fell."]
    assert store.remove(["a", "unknown"]) == 1
    assert store.relevance(["opened"]) == {}


SUED = Article(id="1", published=DAY, title="City sues", text="The city sued the builder on Thursday.")
LATER = date(2021, 4, 5)


@pytest.mark.parametrize(
    ("changes", "replaced"),
    [
        ({"text": "Lawyers filed papers against Holt."}, 1),
        ({"title": "Builder taken to court", "text": "The city sued the builder on Wednesday."}, 1),
        ({"published": LATER}, 1),
        ({"url": "https://post.example/1"}, 1),
        ({"published": LATER, "text": "The city sued the port on Monday."}, 0),
        ({"published": LATER, "title": None, "text": "The city sued the builder on Monday."}, 0),
        ({"title": "Ferry added", "text": "The port added a ferry."}, 0),
        ({"title": None, "text": "The port added a ferry.", "outlet": "Courier"}, 0),
    ],
)
def test_only_a_version_of_an_article_replaces_it(capsys, changes, replaced):
    store = Store.open(None, Counting())
    store.add([SUED])
    assert store.add([replace(SUED, **changes)], replace=True)["replaced"] == replaced
    assert len(store) == 2 - replaced
    assert ("looks like another article" in capsys.readouterr().err) != bool(replaced)


def test_every_field_of_an_article_is_kept():
    store, late = Store.open(None, Counting()), replace(SUED, outlet="Post", url="u", origin="a.csv", maybe_late=True)
    store.add([late])
    for version in (late, replace(late, maybe_late=False), late):
        assert store.add([version]) == {"present": 1}
        assert list(store.articles()) == [version]


def test_a_removal_tells_of_unknown_ids_and_of_copies(tmp_path, capsys):
    store = Store.open(tmp_path / "news", Counting())
    store.add([SUED, replace(SUED, id="wire"), article("2", "It fell.")])
    assert store.remove(["1", "typo"]) == 1
    told = "No article has the id 'typo'.\nThe same words stay in the store under the id 'wire'.\n"
    assert capsys.readouterr().err == told


def files_holding(folder, word):
    return [file.name for file in folder.iterdir() if word in file.read_bytes().lower()]


def informant(n):
    text = f"The informant Zorblatt{n}x met police on Monday. " * (1 + n % 40)
    return Article(id=f"quix{n}", published=DAY, title="Wexcombe", text=text, origin="from-jane-doe.txt")


@pytest.mark.parametrize("how", ["remove", "replace"])
def test_removed_text_leaves_every_file_though_others_have_the_store_open(tmp_path, how):
    store, other = (Store.open(tmp_path / "news", Counting()) for _ in range(2))
    articles = [
        informant(n) if n % 5 == 0 else article(str(n), f"Pier {n} closed. " * (n % 30 + 1)) for n in range(500)
    ]
    store.add(random.Random(0).sample(articles, len(articles)))
    assert len(other) == 500 and files_holding(tmp_path, b"zorblatt")
    if how == "remove":
        assert store.remove(each.id for each in articles[::5]) == 100
        assert not any(files_holding(tmp_path, word) for word in (b"quix", b"wexcomb", b"jane"))
    else:
        assert store.add((replace(each, text="Withheld.") for each in articles[::5]), replace=True)["replaced"] == 100
    assert files_holding(tmp_path, b"zorblatt") == []
    assert len(other.relevance(["pier"])) == 400


def test_an_erasure_that_a_reader_held_up_is_told_and_then_finished(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.05)
    store, reader = (Store.open(tmp_path / "news", Counting()) for _ in range(2))
    store.add([informant(1)])
    with reader.snapshot(), pytest.raises(CtlsError, match="removed text stays in the file"):
        store.remove(["quix1"])
    assert files_holding(tmp_path, b"zorblatt")
    assert store.remove(["quix1"]) == 0
    assert files_holding(tmp_path, b"zorblatt") == []


def test_refused_articles_make_no_store(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        Index([DEMO, tmp_path / "missing.csv"], tmp_path / "news")
    assert not list(tmp_path.iterdir())


def test_a_short_text_can_be_news_again():
    store, headline = Store.open(None, Counting()), Article(id="a", published=DAY, title="Bridge closes", text="")
    store.add(replace(headline, id=str(day), published=date(2021, 3, day)) for day in (5, 6, 20))
    assert [each.id for each in store.articles()] == ["5", "20"]


def test_a_copy_of_an_open_store_is_whole(tmp_path):
    with Index([article("a", "It closed today.")], tmp_path / "news"):
        shutil.copy(tmp_path / "news", tmp_path / "copy")
    assert len(Index.open(tmp_path / "copy")) == 1


def test_what_is_not_our_store_is_refused_and_untouched(tmp_path):
    text, foreign, newer, other = (tmp_path / name for name in ("text", "foreign", "newer", "other"))
    text.write_text("date,text\n" * 100)
    for path in (newer, other):
        Store.open(path, Counting()).close()
    for path, change in [(foreign, "CREATE TABLE notes (text)"), (newer, f"PRAGMA user_version = {schema.FORMAT + 1}")]:
        with closing(sqlite3.connect(path)) as db:
            db.execute(change)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for path, cause in [
        (text, "not a ctls"),
        (foreign, "not a ctls"),
        (newer, "upgrade"),
        (other, "embedder counting"),
    ]:
        with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
            Index.open(path, embedder="another", create=True)
    with pytest.raises(InputError, match="no such store"):
        Index.open(tmp_path / "missing")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_reader_carries_on_and_a_second_writer_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_WAIT_SECONDS", 0.05)
    writer, other = (Store.open(tmp_path / "news", Counting()) for _ in range(2))
    writer.add([article("a", "It closed.")])
    with database.transaction(writer.db, write=True):
        writer.db.execute("DELETE FROM articles")
        assert [each.id for each in other.articles()] == ["a"]
        with pytest.raises(InputError, match="another program is writing"):
            other.add([article("b", "It opened.")])
    assert list(other.articles()) == []


WRITER = """
import sys
from datetime import date
import numpy as np
from ctls.corpus.articles import Article
from ctls.base.errors import InputError
from ctls.store.store import Store

embedder = type("Embedder", (), {"name": "counting", "__call__": lambda _, t: np.full((len(t), 16), 0.25)})()
print(flush=True)
store = Store.open(sys.argv[1], embedder)
try:
    store.add(
        Article(id=f"{n:07}", published=date(2021, 3, 5), text=f"Pier {n} closed today.")
        for n in range(max(len(store) - 5, 0), 10**7)
    )
except InputError as error:
    sys.exit(str(error))
"""


def checked_length(path):
    """How many articles the store has, having checked that each is whole and that there is no gap."""
    with closing(Store.open(path, Counting())) as store:
        assert store.db.execute("PRAGMA integrity_check").fetchone() == ("ok",)
        last = store.db.execute("SELECT coalesce(max(id), -1) FROM articles").fetchone()[0]
        assert len(store) == int(last) + 1 == len(store.scan().records) == len(store.relevance(["pier"]))
        return len(store)


def wait_for_more(path, length, writer):
    with closing(Store.open(path, Counting())) as store:
        while len(store) <= length:
            assert writer.poll() is None
            time.sleep(0.01)


def test_fifty_kills_lose_nothing(tmp_path):
    rng, lengths = random.Random(0), [0]
    for kill in range(1, 51):
        with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "news"], stdout=subprocess.PIPE) as writer:
            writer.stdout.readline()
            if kill % 5 == 0:  # so that some fall among the writes, however busy the machine
                wait_for_more(tmp_path / "news", lengths[-1], writer)
            time.sleep(rng.uniform(0, 0.1))
            writer.kill()
        lengths.append(checked_length(tmp_path / "news"))
    assert lengths == sorted(lengths)
    assert len(set(lengths)) > 10


def test_a_full_disk_loses_nothing(tmp_path):
    run = subprocess.run(
        [sys.executable, "-B", "-c", WRITER, tmp_path / "news"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
        capture_output=True,
        text=True,
    )
    assert run.stderr.startswith(f"{tmp_path / 'news'}: ")
    assert checked_length(tmp_path / "news") > 0


def test_a_dask_cluster_that_loses_a_worker_makes_the_same_store():
    articles = [article(str(n), f"Pier {n} closed on Thursday.") for n in range(400)]
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, dask_executor(cluster.scheduler_address) as executor:

        def with_a_kill():
            yield from articles[:300]
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
            yield from articles[300:]

        shared = Store.open()
        assert shared.add(with_a_kill(), executor=executor) == {"added": 400}
    assert contents(shared) == contents(Index(articles).store)
