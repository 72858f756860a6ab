import json
from pathlib import Path

import pytest

from ctls.corpus.sentences import split_sentences, without_dateline

CASES = [json.loads(line) for line in (Path(__file__).parent / "inputs/sentences.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"][:40])
def test_listed_texts(case):
    assert split_sentences(case["text"]) == case["sentences"]


@pytest.mark.parametrize(
    "marked",
    [
        "It sank with forty aboard at about 9 a.m. Tuesday.|Nobody was hurt.",
        "IT SANK AT 9 A.M. TUESDAY.|NOBODY WAS HURT.",
        "It sank at 9 p.m. Eastern time.|It was found at 6 a.m. Sept. 3.",
        "It sank at 9 p.m. New York time on Monday.",
        "It sank at 9 p.m. (0200 GMT) on Monday.",
        "At 9 a.m. Holt left the port.|Shortly after 10:30 p.m. Vane followed.",
        "It sank at 9 a.m.|Divers came at 5 p.m.|The search ended.",
        "Polls shut at 9 p.m.|Tuesday's vote was close.",
        "Polls shut at 9 p.m.|Tuesday was calm.",
        "The U.S. Senate voted.|The U.S. Marines left the U.K.|Police said little.",
        "She won in the ‘80s.|She lost later.|The dockers’ union left.",
        'A 6" pipe burst.|It flooded.|A 9" pipe held.',
        'He said "It is shut. Go to pier 9" and left.|She stayed.',
        "Holt et al. (2004) agreed.|Vane et al. [12], however, did not.",
    ],
)
def test_sentences_end_at_the_bars(marked):
    assert split_sentences(marked.replace("|", " ")) == marked.split("|")


@pytest.mark.parametrize(
    "line",
    [
        "Jane Smith (Labour) - Leeds council's leader - resigned on Thursday.",
        "Ann Holt (Green) - Tarnwick's mayor since May, resigned.",
        "Ann Holt (CNN) - Tarnwick's only reporter - resigned.",
        "NASA — America's space agency — cancelled the launch on Thursday.",
        "UNICEF (New York) -- Holt's employer -- has objected.",
        "IBM, Intel and Dell - America's oldest makers - were fined.",
        "The port was not fined on Thursday, contrary to a report by a news agency (Reuters) — The Times repeated it.",
        "The port complained to the Associated Press (AP) — Holt had asked it to.",
    ],
)
def test_a_subject_is_no_dateline(line):
    assert without_dateline(line, line) == line


@pytest.mark.parametrize(
    ("dateline", "rest"),
    [
        ("OSLO — ", "The bill — long delayed — passed."),
        ("OSLO — ", "The bill passed — but only just."),
        ("OSLO (AP) — ", "The bill passed — twice."),
        ("OSLO (Tarnwick Gazette) - ", "The bill passed."),
        ("Oslo, Norway (CNN) -- ", "The bill passed."),
        ("Tolls to rise in spring OSLO | Mon Mar 8, 2021 OSLO, March 8 (Reuters) - ", "The bill passed."),
    ],
)
def test_a_dateline_goes(dateline, rest):
    assert without_dateline(dateline + rest, dateline + rest) == rest
