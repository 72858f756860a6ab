"""Our scores against those of ROUGE-1.5.5, of tilse and of NIST.

The quick tier, on invented text, needs tilse, which brings the Perl script. The full tier needs the benchmarks in
CTLS_DATA; CTLS_PREDICTIONS names the saved predictions to check, separated as in PATH.
"""

import gzip
import os
import random
import re
from datetime import date, timedelta

import pytest

from ctls.benchmarks.datasets import data_folder, load_dataset
from ctls.benchmarks.duc import read_summary, summary_files
from ctls.benchmarks.predictions import read_predictions
from ctls.evaluation.comparing import to_days
from ctls.evaluation.rouge import Rouge
from ctls.evaluation.timelines import score_timeline
from ctls.studies.peers import perl_rouge, tilse_scores

WORDS = """The the of a and was Port port's ports closed closing closure bridge Bridges ferries ferry sued suing
    children fought better went mice environmental environment agreement agreed inspections controlling
    12-week $2.50 1,200 U.S. e-mail don't café naïve İstanbul \u212a 北京 - -- , . () `` '' < a<b > x^2 &amp;
    generalisation yearly skies dying replacement adjustable hopefulness""".split()  # noqa: SIM905


def sentence(rng):
    return rng.choice([" ", " ", "  ", "\u00a0"]).join(rng.choices(WORDS, k=rng.randint(0, 14)))


def timeline(rng):
    days = (date(2021, 3, 1) + timedelta(rng.randrange(9)) for _ in range(rng.randint(1, 4)))
    return to_days([(day, [sentence(rng) for _ in range(rng.randint(0, 3))]) for day in days])


def assert_as_tilse(predicted, reference):
    ours, theirs = score_timeline(predicted, reference), tilse_scores(predicted, reference)
    for metric in ("ar1", "ar2", "date"):
        assert ours[metric].to_dict() == pytest.approx(theirs[metric].to_dict(), abs=1e-9), metric


@pytest.fixture
def tilse():
    pytest.importorskip("tilse")


@pytest.mark.parametrize("seed", range(int(os.environ.get("CTLS_RANDOM_TIMELINES", "8"))))
def test_random_timelines_score_as_in_tilse(tilse, seed):
    rng = random.Random(seed)
    assert_as_tilse(timeline(rng), timeline(rng))


def test_a_tie_goes_to_the_earlier_day_as_in_tilse(tilse):
    reference = to_days({"2021-03-01": ["bridges closing"], "2021-03-05": ["ferries"]})
    assert_as_tilse(to_days({"2021-03-03": ["bridge closed"]}), reference)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {"stem": False}),
        (["-m"], {}),
        (["-m", "-s"], {"remove_stop_words": True}),
        (["-m", "-l", "12"], {"words": 12}),
    ],
)
def test_random_summaries_score_as_in_perl(tilse, flags, options):
    rng = random.Random(0)

    def text():
        return "\n".join(rng.choice(["", " "]) + sentence(rng) for _ in range(rng.randint(1, 5)))

    cases = [([text(), text()], [text() for _ in range(rng.randint(1, 3))]) for _ in range(25)]
    for (summaries, references), theirs in zip(cases, perl_rouge(cases, *flags), strict=True):
        for ours, expected in zip(map(Rouge(references, **options), summaries), theirs, strict=True):
            for measure, score in ours.items():
                assert score.to_dict() == pytest.approx(expected[measure].to_dict(), abs=1e-4)


def test_every_row_of_nists_output_is_reproduced():
    folder = data_folder() / "duc2006"
    if not (outputs := sorted(folder.glob("**/rougejk.m.out.gz"))):
        pytest.skip("DUC 2006 is not in CTLS_DATA")
    row = r"(?m)^(\d+) ROUGE-(1|2|SU4) Eval (D\d+)\.M\.250\.(\w)-(\w)\.\d+ R:(\S+) P:(\S+) F:(\S+)"
    nist = {
        (number + letter, peer, f"rouge{measure.lower()}", left_out): tuple(map(float, figures))
        for peer, measure, number, letter, left_out, *figures in re.findall(
            row, gzip.decompress(outputs[-1].read_bytes()).decode()
        )
    }
    models, peers, ours = summary_files(folder, "models"), summary_files(folder, "peers"), {}
    for task in load_dataset(folder).tasks:
        rouge = Rouge(task.references, jackknife=True)
        for peer in filter(str.isdigit, peers[task.id]):
            for measure, scores in rouge.folds(read_summary(peers[task.id][peer])).items():
                for left_out, score in zip(models[task.id], scores, strict=True):
                    ours[task.id, peer, measure, left_out] = (score.recall, score.precision, score.f1)
    assert ours.keys() == nist.keys() and len(nist) == 21_000
    worst = max(abs(mine - theirs) for key in nist for mine, theirs in zip(ours[key], nist[key], strict=True))
    print(f"{len(nist)} rows; largest difference {worst:.1e}")
    assert worst < 1e-4


@pytest.mark.parametrize("path", [path for path in os.environ.get("CTLS_PREDICTIONS", "").split(os.pathsep) if path])
def test_saved_predictions_score_as_in_tilse(tilse, path):
    pairs = [(saved.output, task.reference) for saved, task in read_predictions(path) if saved.output]
    assert pairs
    for predicted, reference in pairs:
        assert_as_tilse(predicted, reference)
