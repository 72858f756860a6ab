"""What every summary promises, whatever the preset and however poor the text."""

import json
import math
import subprocess
import sys
from datetime import date

import numpy as np
import pytest

from ctls.base.errors import InputError
from ctls.corpus.articles import Document
from ctls.graph import similarity, texts
from ctls.graph.concepts import concept_links, link_strengths, wordnet_senses
from ctls.graph.presets import PRESETS
from ctls.graph.summaries import DocumentCluster, Sentence, Summary, summarize
from ctls.graph.texts import Texts
from ctls.graph.units import paragraphs

SENSES = {
    "boat": [{"vessel", "water", "small"}, {"dish", "gravy"}],
    "ship": [{"send", "goods"}, {"vessel", "water"}],
    "ferries": [{"vessel", "water", "passenger"}, {"vessel", "water", "small"}],
    "judge": [{"court", "official"}],
}
STORIES = [
    Document(
        id="later",
        published=date(2021, 4, 13),
        text="Residents go to court\nPORT ELLIS, Maine (AP) -- Residents sued the port over the closed harbour bridge. "
        "A judge will hear the lawsuit in September.\nThe port closed the harbour bridge on Thursday.",
    ),
    Document(
        id="first",
        published=date(2021, 3, 5),
        text="PORT ELLIS — The port closed the harbour bridge on Thursday. Inspectors found a cracked cable on the "
        "bridge.\nFerries will carry commuters across the harbour.\n(Reporting by A. Holt)",
    ),
]
SENTENCE_PRESETS = [name for name, preset in PRESETS.items() if preset.graph.unit == "sentence"]


def lexicon(word):
    return [frozenset(sense) for sense in SENSES.get(word, [])]


@pytest.fixture(autouse=True)
def small_lexicon(monkeypatch):
    monkeypatch.setitem(similarity.SIMILARITIES, "concept-link", lambda texts: concept_links(texts, lexicon))


@pytest.mark.parametrize("preset", SENTENCE_PRESETS)
@pytest.mark.parametrize("words", [9, 20, 250])
def test_a_summary_quotes_whole_sentences_in_order_within_its_words(preset, words):
    sentences = summarize(STORIES, "Why did the bridge close?", words, preset).sentences
    sources = {story.id: story for story in STORIES}
    places = [(sources[s.source].published, sources[s.source].text.index(s.text)) for s in sentences]

    assert 0 < sum(len(s.text.split()) for s in sentences) <= words
    assert places == sorted(places)
    assert len({s.text for s in sentences}) == len(sentences)
    assert all(s.text.endswith(".") and "PORT ELLIS" not in s.text for s in sentences)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("query", [None, "", "the of", "zeppelin"])
@pytest.mark.parametrize(
    ("bodies", "sentences"),
    [
        ([], 0),
        (["", " \n ", "..."], 0),
        (["Ports close."], 1),
        (["It is.", "And so it was."], 2),
        (["It is. It is.", "It is."], 1),
        (["The bridge closed. The bridge closed."] * 3, 1),
        (["THE BRIDGE CLOSED. FERRIES WERE ADDED."], 2),
        (["bridge closed", "ferries added"], 2),
        (["大桥关闭了。渡轮增加了。"], 2),
    ],
)
def test_poor_text_gives_a_sensible_summary(bodies, sentences, query, preset):
    summary = summarize([Document(id=str(n), text=body) for n, body in enumerate(bodies)], query, preset=preset)
    assert all(math.isfinite(sentence.score) for sentence in summary.sentences)
    assert preset not in SENTENCE_PRESETS or len(summary.sentences) == sentences


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_query_decides_what_is_said(preset):
    assert "judge" in str(summarize(STORIES, "When will a judge hear the lawsuit?", 8, preset))
    assert "Ferries" in str(summarize(STORIES, "ferries for commuters", 8, preset))


def test_a_bare_headline_is_summarised():
    assert str(summarize([Document(id="a", title="Bridge closed", text="")])) == "Bridge closed"


def test_a_summary_too_short_for_any_sentence_says_why(capsys):
    assert summarize(STORIES, words=2) == Summary()
    assert "no sentence of at most 2 words" in capsys.readouterr().err


@pytest.mark.parametrize("options", [{"words": 0}, {"preset": "best"}, {"similarity": lambda a, b: math.nan}])
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        summarize(STORIES, **options)


def test_a_cluster_compares_its_texts_once_for_all_settings():
    pairs = []

    def recorded(one, other):
        pairs.append((one, other))
        return len(set(one.split()) & set(other.split()))

    cluster, preset = DocumentCluster(STORIES), PRESETS["paper"].but(similarity=recorded)
    scores = [cluster.scores(preset.but(edges_per_step=e, skew=skew)) for e, skew in [(1, 0), (2, 0), (1, -1)]]
    assert len(pairs) == len(scores[0]) ** 2
    assert not np.allclose(scores[0], scores[1])


@pytest.mark.parametrize(
    "text",
    [
        "Holt - the port's director - resigned.",
        "THE BRIDGE - A LANDMARK - IS CLOSED.",
        "BP — which owns the pier — objected.",
        "U.S.-Canadian talks resumed.",
        "The Port Authority (PA) -- Holt's employer -- objected.",
        "-5 degrees was the lowest reading.",
    ],
)
def test_a_dash_alone_makes_no_dateline(text):
    assert list(paragraphs(text)) == [text]


def test_a_summary_renders_its_text_as_text():
    summary = Summary((Sentence("<b>Tolls</b> rose\x1b[2J.", "a&b", 0.5),))
    assert json.loads(summary.to_json()) == {
        "sentences": [{"text": "<b>Tolls</b> rose\x1b[2J.", "source": "a&b", "score": 0.5}]
    }
    assert summary.to_text() == "<b>Tolls</b> rose[2J. [a&b]"
    assert "<b>" not in summary._repr_html_() and "a&amp;b" in summary._repr_html_()


@pytest.mark.parametrize("block", [4, 2**20])
def test_two_concepts_are_as_close_as_their_closest_senses(block, monkeypatch):
    monkeypatch.setattr(texts, "_BLOCK", block)
    links = link_strengths(list(SENSES), lexicon).toarray()
    assert links[0, 2] == pytest.approx(1) and 0.5 < links[0, 1] < 1 and links[0, 3] == 0
    assert np.allclose(links, links.T)


def test_wordnet_links_words_of_like_meaning():
    try:
        wordnet_senses("boat")
    except InputError:
        pytest.skip("WordNet is not installed")
    rows = concept_links(Texts(["The attorney spoke.", "A lawyer.", "A banana."]))
    _, alike, unlike = rows(np.array([0]), texts.ALL)[0]
    assert alike > 0.9 > unlike


def run_python(script):
    start = "import sys\nfrom ctls.corpus.articles import Document\nfrom ctls.graph.summaries import summarize\n"
    documents = "documents = [Document(id='a', text='Ports close. Ferries sail.')]\n"
    return subprocess.run([sys.executable, "-c", start + documents + script], capture_output=True, text=True)


def test_a_missing_wordnet_says_how_to_get_it():
    run = run_python("import nltk; nltk.data.path.clear(); summarize(documents, preset='paper')")
    assert "InputError" in run.stderr and "nltk.downloader wordnet" in run.stderr


def test_a_summary_without_a_query_loads_no_heavy_library():
    run = run_python("summarize(documents); print(*sys.modules)")
    assert run.returncode == 0
    assert not {"onnxruntime", "torch", "pandas", "nltk", "igraph", "matplotlib"} & set(run.stdout.split())


@pytest.mark.parametrize("documents", ["stories.csv", ["The bridge closed."]])
def test_a_path_or_a_string_is_no_document(documents):
    with pytest.raises(InputError, match="read_documents"):
        summarize(documents)
