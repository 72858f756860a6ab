"""The fast builder against the paper's pseudocode, and the walks against igraph."""

import random
import time
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from ctls.base.errors import InputError
from ctls.corpus.articles import Document
from ctls.graph import texts
from ctls.graph.growth import grow, window_count
from ctls.graph.parameters import DIRECTIONS, FREE_SKEW, MostSimilar, Parameters
from ctls.graph.presets import PRESETS, Preset, textrank_scores
from ctls.graph.similarity import similarity_rows
from ctls.graph.summaries import DocumentCluster
from ctls.graph.texts import Texts
from ctls.graph.units import UNITS, Unit, split_units
from ctls.graph.walk import in_degree, random_walk
from ctls.models.embedders import unit_rows

VOCABULARY = ["bridge", "port", "ferry", "cable", "judge", "storm", "mayor", "toll", "crane", "union", "the", "of"]


def literal_columns(units, longest):
    columns = []
    for number in sorted({unit.document for unit in units}):
        nodes = [node for node, unit in enumerate(units) if unit.document == number]
        parts = 1
        while longest and len(nodes) > parts * longest:
            parts += 1
        columns += [part.tolist() for part in np.array_split(nodes, parts)]
    return columns


def literal_graph(units, similarity, p):
    """The paper's Figure 1, choice by choice. Gives {node: timestep} and {(source, target): (timestep, weight)}."""
    columns = literal_columns(units, p.segmentation)
    column_of = {node: number for number, column in enumerate(columns) for node in column}
    e, i = p.edges_per_step or len(units), p.increment or len(units)
    starts = {0: 1} if p.skew == FREE_SKEW else {number: 1 + number * p.skew for number in range(len(columns))}
    graph, chosen, edges, step = {}, {node: [] for node in column_of}, {}, 0

    windows = window_count(len(units), p) if e < len(units) else 1

    def sigma(u, among, taken):
        open_to_u = [v for v in sorted(among) if v != u and v not in taken and (v - u) % windows == 0]
        if p.selection.threshold is not None:
            open_to_u = [v for v in open_to_u if similarity[u, v] > p.selection.threshold]
        return max(open_to_u, key=lambda v: similarity[u, v], default=None)

    def choices(u, among):
        picked = []
        while len(picked) < e and (v := sigma(u, among, chosen[u] + picked)) is not None:
            picked.append(v)
        return picked

    def add_next_units(number):
        for node in [node for node in columns[number] if node not in graph][:i]:
            graph[node] = step

    while len(graph) < len(units):
        step += 1
        existing = list(graph)
        for number, start in starts.items():
            if start <= step:
                add_next_units(number)
        if len(starts) < len(columns):
            opening = columns[len(starts)][0]
            wanted = any(opening in choices(u, [*graph, opening]) and similarity[u, opening] > 0 for u in existing)
            if wanted or len(graph) == len(existing):
                add_next_units(len(starts))
                starts[len(starts)] = step
        for u in graph:
            for v in choices(u, graph):
                chosen[u].append(v)
                weight = float(similarity[u, v]) if p.weighted else 1
                if column_of[u] != column_of[v]:
                    weight *= p.inter_document
                edge = {"forward": (u, v), "backward": (v, u), "undirected": (min(u, v), max(u, v))}[p.direction]
                first_step, other_weight = edges.get(edge, (step, 0))
                edges[edge] = (first_step, max(weight, other_weight))
    return graph, edges


def dealt(columns, count):
    """Windows that are dealt out like cards, as `literal_graph` expects."""
    return [np.arange(first, len(columns), count) for first in range(count)]


def lopsided(one, other):
    """A similarity that is not symmetric, is often tied, and is sometimes negative."""
    return (len(one) + 2 * len(other)) % 5 - 1


def random_case(seed):
    rng = random.Random(seed)

    def sentence():
        return " ".join(rng.choices(VOCABULARY, k=rng.randint(1, 5))).capitalize() + "." + rng.choice(" \n")

    documents = [
        Document(id=str(number), text="".join(sentence() for _ in range(rng.randint(0 if number else 1, 7))))
        for number in range(rng.randint(1, 5))
    ]
    parameters = Parameters(
        direction=rng.choice(DIRECTIONS),
        edges_per_step=rng.choice([1, 1, 2, 3, 7, 1000, None]),
        weighted=rng.choice([True, False]),
        inter_document=rng.choice([1, 1, 0.5, 0]),
        selection=MostSimilar(rng.choice(["cosine", "jaccard", "overlap", lopsided]), rng.choice([None, None, 0, 0.3])),
        unit=rng.choice([*UNITS, "sentence", "sentence"]),
        increment=rng.choice([1, 1, 2, 3, None]),
        skew=rng.choice([FREE_SKEW, FREE_SKEW, 0, 0, 1, 2, 9]),
        segmentation=rng.choice([None, None, 1, 2, 4]),
        window=rng.choice([None, None, 1, 4, 9]),
    )
    units = split_units(documents, parameters.unit)
    return units, similarity_rows(Texts([unit.context for unit in units]), parameters.selection.similarity), parameters


@pytest.mark.parametrize("in_blocks", [False, True])
def test_the_builder_equals_the_pseudocode(in_blocks, monkeypatch):
    if in_blocks:
        monkeypatch.setattr(texts, "_BLOCK", 40)
    for seed in range(300 * in_blocks, 300 * in_blocks + 300):
        units, rows, parameters = random_case(seed)
        arrivals, edges = literal_graph(units, rows(np.arange(len(units)), texts.ALL), parameters)
        graph = grow(units, rows, parameters, dealt).to_igraph()

        assert dict(enumerate(graph.vs["timestep"])) == arrivals, (seed, str(parameters))
        assert {edge.tuple: (edge["timestep"], edge["weight"]) for edge in graph.es} == edges, (seed, str(parameters))
        assert graph.ecount() == len(edges)


def test_the_walks_equal_igraphs_pagerank():
    for seed in range(200):
        units, rows, parameters = random_case(seed)
        if not units:
            continue
        graph, rng = grow(units, rows, parameters), np.random.default_rng(seed)
        peer, jump = graph.to_igraph(), rng.choice([0.01, 0.15, 0.5, 1])
        bias = rng.random(len(units)) * (np.arange(len(units)) % 2 == 0)
        generic = peer.pagerank(damping=1 - jump, weights="weight")
        biased = peer.personalized_pagerank(damping=1 - jump, reset=bias.tolist(), weights="weight")

        assert np.abs(random_walk(graph.weights, jump=jump) - generic).max() < 1e-8
        assert np.abs(random_walk(graph.weights, bias, jump) - biased).max() < 1e-8
        assert in_degree(graph.weights) == pytest.approx(peer.strength(mode="in", weights="weight"))


def test_the_worked_example_adds_3_6_and_9_edges():
    documents = [Document(id=name, text="Ports close. Cables crack. Ferries sail.") for name in "abc"]
    assert Counter(DocumentCluster(documents).graph(Preset()).to_igraph().es["timestep"]) == {1: 3, 2: 6, 3: 9}


def test_textrank_scores_equal_the_preset_on_the_same_vectors():
    vectors = unit_rows(np.random.default_rng(0).normal(size=(9, 4)))
    cluster = DocumentCluster([Document(id="a", text="Ports close. " * 9)], embedder=lambda _: vectors)
    assert textrank_scores(vectors) == pytest.approx(cluster.scores(PRESETS["textrank"].but(similarity="embedding")))


def test_a_huge_skew_takes_no_longer():
    documents = [Document(id=name, text="Ports close. Cables crack. Ferries sail.") for name in "abc"]
    graph = DocumentCluster(documents).graph(Preset().but(skew=10**9))
    assert graph.arrivals[-1] == 2 * 10**9 + 3


def many_units(count, per_document):
    return [Unit("text", "text", "id", number // per_document) for number in range(count)]


@pytest.mark.parametrize("parameters", [PRESETS["lexrank"].graph, PRESETS["paper"].graph, Parameters(skew=FREE_SKEW)])
def test_a_graph_that_would_not_fit_is_refused_before_any_comparison(parameters):
    start = time.process_time()
    with pytest.raises(InputError, match=r"50,000 sentences .* GB"):
        grow(many_units(50_000, per_document=25_000), pytest.fail, parameters)
    assert time.process_time() - start < 1


def test_a_sparse_graph_takes_less_memory_than_its_similarities(monkeypatch):
    monkeypatch.setattr(texts, "_BLOCK", 2**18)
    size, rng = 4_000, np.random.default_rng(0)
    tracemalloc.start()
    graph = grow(
        many_units(size, size),
        lambda rows, _: rng.random((len(rows), size), "f"),
        PRESETS["default"].but(window=None).graph,
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert graph.weights.nnz == size * 21 // 2
    assert peak < size**2 * 4 / 3


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_ten_times_the_sentences_take_ten_times_the_comparisons(preset):
    def comparisons(size):
        asked = []

        def rows(nodes, among):
            asked.append((len(nodes), len(among)))
            return np.ones(asked[-1], "f")

        grow(many_units(size, per_document=10), rows, PRESETS[preset].but(window=100).graph)
        return np.prod(asked, axis=1).sum()

    assert comparisons(5_000) == 10 * comparisons(500)


@pytest.mark.parametrize("subjects", [["Ports close.", "Bakers bake bread."], ["It is."]])
def test_windows_gather_the_documents_of_a_subject(subjects):
    documents = [Document(id=str(number), text=subjects[number % len(subjects)]) for number in range(12)]
    graph = DocumentCluster(documents).graph(Preset().but(window=3, edges_per_step=5)).to_igraph()
    assert [len(window) for window in graph.connected_components()] == [3] * 4
    assert all(edge.source_vertex["text"] == edge.target_vertex["text"] for edge in graph.es)


def test_only_the_commonest_keywords_become_nodes(monkeypatch):
    monkeypatch.setattr("ctls.graph.units._MOST_KEYWORDS", 2)
    document = Document(id="a", text="Gulls and ferries. A crane and a bridge. The bridge and ferries. The bridge.")
    assert [unit.text for unit in split_units([document], "word")] == ["ferries", "bridge"]


@pytest.mark.parametrize(
    ("setting", "value", "allowed"),
    [
        ("direction", "up", "forward, backward, undirected"),
        ("edges_per_step", 0, "at least 1"),
        ("edges_per_step", 1.5, "whole number"),
        ("weighted", "yes", "True or False"),
        ("inter_document", float("nan"), "from 0 to 1"),
        ("selection", "cosine", "MostSimilar"),
        ("similarity", "euclid", "cosine, jaccard"),
        ("threshold", -1, "from 0"),
        ("unit", "page", "word, phrase, sentence, paragraph, document"),
        ("increment", 0, "at least 1"),
        ("skew", -2, "at least -1"),
        ("segmentation", 0, "at least 1"),
        ("window", 0, "at least 1"),
        ("jump", 0, "from 0.01 to 1"),
        ("ranking", "hits", "walk, in-degree"),
        ("reranker", None, "top, mmr, coverage"),
        ("edges", 2, "edges_per_step"),
    ],
)
def test_an_invalid_setting_names_its_range(setting, value, allowed):
    with pytest.raises(InputError, match=allowed) as refusal:
        Preset().but(**{setting: value})
    assert setting in str(refusal.value)
