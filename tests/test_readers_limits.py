"""Oversized input is refused, and large input streams, in a process with little memory and time."""

import gzip
import io
import subprocess
import sys
import tarfile
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps and the memory figure are Linux's")

CAPPED = """
import collections, re, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
from ctls.base.errors import InputError
from ctls.reading.readers import stream_articles
try:
    print(sum(1 for _ in stream_articles(sys.argv[1], collections.Counter())), "articles")
except InputError as error:
    print(error)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
MEGABYTE = b"The end. " * 111_111


def read_capped(path):
    """What reading `path` says, and its peak memory in megabytes."""
    said, peak = subprocess.check_output([sys.executable, "-c", CAPPED, path], text=True).splitlines()
    return said, int(peak) / 1000


def gzip_bomb(start=b""):
    return gzip.compress(start) + gzip.compress(MEGABYTE) * 5000


def zip_bomb():
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(260):
            archive.writestr(f"{number}.xml", bytes(10**6))
    return content.getvalue()


def tar_bomb():
    member = tarfile.TarInfo("a.txt")
    member.size = 5000 * len(MEGABYTE)
    return gzip_bomb(member.tobuf())


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "date"
    book.save(content := io.BytesIO())
    return content.getvalue()


def repeated_value():
    texts = pyarrow.DictionaryArray.from_arrays([0] * 5000, [MEGABYTE.decode()])
    table = pyarrow.table({"date": ["2021-03-05"] * 5000, "text": texts})
    pyarrow.parquet.write_table(table, content := io.BytesIO())
    return content.getvalue()


def entities(root):
    declared = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    return f'<!DOCTYPE {root} [<!ENTITY e0 "ha">{declared}]><{root}><title>&e10;</title></{root}>'.encode()


OVERSIZED = {
    "a.csv.gz": (gzip_bomb, "unpacks to more than 250 MB"),
    "a.json.gz": (gzip_bomb, "unpacks to more than 250 MB"),
    "a.html.gz": (gzip_bomb, "limit for its kind is 64 MB"),
    "a.zip": (zip_bomb, "unpacks to more than 250 MB"),
    "a.xlsx": (zip_bomb, "unpacks to more than 250 MB"),
    "a.tgz": (tar_bomb, "unpacks to more than 250 MB"),
    "a.parquet": (repeated_value, "unpacks to more than 250 MB"),
    "far.xlsx": (far_cell, "limit exceeded"),
    "line.jsonl.gz": (lambda: gzip.compress(MEGABYTE) * 70, "line 1 is too large"),
    "2021-03-05.txt": (lambda: MEGABYTE * 3, "limit for an article is 2,000,000 characters"),
    "deep.json": (lambda: b"[" * 10**6, "nested too deeply"),
    "deep.jsonl": (lambda: b'{"a":' * 200 + b"1" + b"}" * 200, "nested too deeply"),
    "deep.xml": (lambda: b"<a>" * 10**5 + b"</a>" * 10**5, "nested too deeply"),
    "deep.md": (lambda: b"---\na: " + b"[" * 10**5 + b"\n---\n", "nested too deeply"),
    "a.xml": (lambda: entities("export"), "XML entities"),
    "a.rss": (lambda: entities("rss"), "XML entities"),
    "a.md": (lambda: b"---\na: &a [x, x]\nb: [*a, *a]\n---\n", "YAML aliases"),
}


@pytest.mark.parametrize("name", OVERSIZED)
def test_oversized_input_is_refused(name, tmp_path):
    make, cause = OVERSIZED[name]
    (tmp_path / name).write_bytes(make())
    said, _ = read_capped(tmp_path / name)
    assert name in said and cause in said


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.json").open("wb") as file:
        file.write(b"[" + b" " * 9000)
        file.truncate(10**10)
    assert "limit for its kind is 500 MB" in read_capped(tmp_path / "a.json")[0]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [("a.csv", b"date,text\n", b"%s,%s\n"), ("a.jsonl", b"", b'{"date": "%s", "text": "%s"}\n')],
    ids=["csv", "jsonl"],
)
def test_a_large_file_streams_though_its_last_row_settles_the_dates(name, header, row, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.write(header)
        file.writelines(row % (stamp, MEGABYTE[:100_000]) for stamp in [b"05/03/2021"] * 799 + [b"13/04/2021"])
    said, peak = read_capped(tmp_path / name)
    assert said == "800 articles" and peak < 70  # the file has 80 MB
