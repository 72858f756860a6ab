"""Stores from earlier versions, and the guard that keeps today's stores openable by later ones."""

import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest

import ctls
from ctls import Article, Index, InputError
from ctls.store import indexing
from ctls.store.store import Store

TESTS = Path(__file__).parent
DEMO = TESTS.parent / "data/demo/crest/Harbour_bridge/articles.jsonl"
PIERS = [Article(id=str(n), published=date(2021, 3, 5), text=f"Pier {n} closed on Thursday.") for n in range(300)]
RECORDED = (2, "e0ebbbbae022d45d")  # the edition, and a hash of what it derives from the demo


class Hashing:
    """An embedder whose vectors are the same on every machine, and change with the text that it is given."""

    name = "hashing"

    def __init__(self):
        self.texts = 0

    def __call__(self, texts):
        self.texts += len(texts)
        hashes = b"".join(hashlib.sha256(text.encode()).digest() for text in texts)
        return np.frombuffer(hashes, np.uint8).reshape(-1, 32) / 1024


def contents(store):
    return list(store.articles()), store.scan().records.tobytes(), len(store)


def test_the_records_change_only_with_the_edition():
    found = hashlib.sha256()
    for batch in indexing.index_batches(ctls.read_articles(DEMO), Hashing()):
        for each in batch:
            found.update(repr((each.wording, each.short, each.records.dtype.descr)).encode() + each.records.tobytes())
    edition, digest = max(indexing.EDITION, RECORDED[0] + 1), found.hexdigest()[:16]
    advice = f"set EDITION = {edition} in nbs/store/indexing.ipynb, and RECORDED = {edition, digest} in this file"
    assert (indexing.EDITION, digest) == RECORDED, f"Stores' records have changed: {advice}"


@pytest.fixture
def format_1(tmp_path):
    return Path(shutil.copy(TESTS / "stores/format-1.ctls", tmp_path / "old"))


def test_format_1_opens_whole(format_1, capsys):
    with closing(sqlite3.connect(format_1)) as db:
        db.row_factory = sqlite3.Row
        rows = db.execute("SELECT id, published, title, text, outlet, url, origin FROM articles").fetchall()
    articles = [Article(**dict(row) | {"published": date.fromordinal(row["published"])}) for row in rows]
    with Index.open(format_1) as index:
        assert "indexed again" in capsys.readouterr().err
        assert contents(index.store) == contents(Index(articles).store)
        assert date(2021, 4, 12) in [entry.date for entry in index.timeline("Harbour bridge").entries]
        assert index.add(articles) == {"present": 5}
        assert index.add(ctls.read_articles(DEMO)[:1]) == {"added": 1}
    Index.open(format_1).close()
    assert "indexed again" not in capsys.readouterr().err


def test_format_1_forgets_the_words_that_it_had_removed_and_knows_its_sources(format_1):
    with closing(sqlite3.connect(format_1)) as db, db:
        db.execute("INSERT INTO articles VALUES (99, 1, 1, 1, 737854, 'a2', NULL, NULL, NULL, NULL, 'Zorblatt')")
        db.execute("DELETE FROM articles WHERE key = 99")
        db.execute("UPDATE articles SET origin = 'exports/march.csv, row ' || key")
    assert b"zorblatt" in format_1.read_bytes()
    (source := format_1.with_name("march.csv")).write_text("the only copy")
    with Index.open(format_1) as index, pytest.raises(InputError, match="one of the inputs"):
        index.timeline().save(source)
    assert b"zorblatt" not in format_1.read_bytes().lower()


def test_a_refused_store_is_not_migrated(format_1):
    before = format_1.read_bytes()
    with pytest.raises(InputError, match="made with the embedder"):
        Store.open(format_1, Hashing())
    assert format_1.read_bytes() == before


@pytest.fixture
def outdated(tmp_path):
    """A store whose records and wordings are of the edition before, and of no use to this one."""
    with closing(Store.open(tmp_path / "news", Hashing())) as store:
        store.add(PIERS)
        store.db.execute("UPDATE records SET edition = edition - 1, data = x'00'")
        store.db.execute("UPDATE articles SET wording = x'00'")
    return tmp_path / "news"


def fresh(articles):
    store = Store.open(None, Hashing())
    store.add(articles)
    return contents(store)


HALTING = """
import sys
from test_migration import Hashing, Store
from ctls.store import migration

def halting(*arguments, batches=migration.index_batches):
    for number, batch in enumerate(batches(*arguments)):
        if number == 4:
            print(flush=True)
            input()
        yield batch

migration.index_batches = halting
print(len(Store.open(sys.argv[1], Hashing()).scan().records))
"""


def halfway(path):
    """Another process, which has migrated some of the store and goes on when it is sent a line."""
    command, pipe = [sys.executable, "-c", HALTING, path], subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=TESTS, text=True)
    assert process.stdout.readline() == "\n"
    return process


def test_a_killed_migration_is_finished_where_it_stopped(outdated):
    with halfway(outdated) as process:
        process.kill()
    store = Store.open(outdated, Hashing())
    assert store.embedder.texts == len(PIERS) - 4 * 32
    assert contents(store) == fresh(PIERS)


def test_a_second_process_may_use_and_change_a_store_that_is_being_migrated(outdated):
    new = replace(PIERS[0], id="new", text="A ferry was added today.")
    with halfway(outdated) as process:
        store = Store.open(outdated, Hashing())
        assert contents(store) == fresh(PIERS)
        store.remove(each.id for each in PIERS[130:])
        store.add([new])  # takes the key of an article that the other process has in hand
        assert process.communicate("\n")[0] == "131\n"
    assert contents(store) == fresh([*PIERS[:130], new])


def test_a_newer_editions_records_are_never_read(outdated, monkeypatch):
    store = Store.open(outdated, Hashing())
    with monkeypatch.context() as later:
        later.setattr(indexing, "EDITION", indexing.EDITION + 1)
        Store.open(outdated, Hashing()).close()
    for use in (store.scan, lambda: Store.open(outdated, Hashing())):
        with pytest.raises(InputError, match="upgrade ctls"):
            use()


READER = """
import sys
from test_migration import Hashing, InputError, Store, contents, fresh, PIERS

for path in sys.argv[1:]:
    store = Store.open(path, Hashing())
    assert contents(store) == fresh(PIERS), path
    try:
        store.remove(["1"])
    except InputError as error:
        print(error)
"""


def test_stores_open_in_a_read_only_folder(outdated, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    shutil.copy(outdated, disk / "outdated")
    with closing(Store.open(outdated, Hashing())) as store:
        shutil.copy(outdated, disk / "current #1?")
        store.db.execute("DELETE FROM articles WHERE id = '1'")
        store.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        indexing.write_article(store.db, next(indexing.index_batches(PIERS[1:2], Hashing()))[0])  # in the log alone
        for name, ends in {"killed": ["", "-wal", "-shm"], "copied": ["", "-wal"]}.items():
            for end in ends:
                shutil.copy(f"{outdated}{end}", disk / f"{name}{end}")
    before = {file: file.read_bytes() for file in disk.iterdir()}
    for path in (*before, disk):
        path.chmod(0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    stores = [disk / name for name in ("outdated", "current #1?", "killed", "copied")]
    said = subprocess.check_output([*unprivileged, sys.executable, "-c", READER, *stores], cwd=TESTS, text=True)
    disk.chmod(0o755)
    assert said.count("the store is read-only") == 4
    assert {file: file.read_bytes() for file in disk.iterdir()} == before
