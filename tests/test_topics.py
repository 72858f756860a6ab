from datetime import date

import pytest

from ctls import Index
from ctls.corpus.articles import Article

TEXTS = {
    "holt": "Mayor Ann Holt opened the Harbour bridge on Monday and promised lower tolls.",
    "middle": "Ann B. Holt, the mayor, defended the tolls at a council meeting on Tuesday.",
    "surname": "Mayor Holt told the council on Wednesday that the tolls would fall.",
    "namesake": "Tom Holt, a councillor, attacked the tolls at a council meeting on Thursday.",
    "scattered": "Marco Vane played polo with Ann Reed and Tom Holt on Friday. Marco Vane won.",
    "quake": "An earthquake struck Libya on Saturday, and Libyan ports were closed.",
    "ireland": "Pistorius ran in Ireland on Sunday.",
    "oil": "A spill fouled the beach on Monday, and the oil was traced to a BP tanker.",
}


@pytest.fixture(scope="module")
def index():
    with Index([Article(id=id, published=date(2021, 3, 15), text=text) for id, text in TEXTS.items()]) as index:
        yield index


def found(index, topic):
    return {article.id for article in index.store.articles(topic)}


@pytest.mark.parametrize("topic", ["Ann Holt", "ann holt", "ANN HOLT", "Anne Holt"])
def test_a_name_keeps_its_surname_and_leaves_out_namesakes(index, topic):
    assert found(index, topic) == {"holt", "middle", "surname"}


@pytest.mark.parametrize(
    ("topic", "id"),
    [
        ("bp oil spill", "oil"),
        ("BP Oil Spill", "oil"),
        ("BP oil disaster", "oil"),
        ("Libya Earthquake", "quake"),
        ("Marco and Reed", "scattered"),
    ],
)
def test_keywords_may_stand_anywhere(index, topic, id):
    assert found(index, topic) == {id}


@pytest.mark.parametrize(("typed", "meant"), [("Pistorious", "Pistorius"), ("Lybia", "Libya")])
def test_a_slip_is_put_right_and_said(index, typed, meant):
    timeline = index.timeline(typed)
    assert timeline.entries and timeline.entries == index.timeline(meant).entries
    assert timeline.result.notes[0] == f'The topic "{typed}" was taken to be "{meant}".'


@pytest.mark.parametrize(
    ("topic", "suggestion"),
    [
        ("Marco Polo", "Marco Vane"),
        ("Golden Gate bridge", "Harbour bridge"),
        ("golden gate bridge", "Harbour bridge"),
        ("Tay bridge tolls", "Harbour bridge"),
        ("Iceland", "Ireland"),
        ("Sue Holt", "Tom Holt"),
    ],
)
def test_a_topic_that_no_article_has_is_empty_and_says_so(index, topic, suggestion):
    timeline = index.timeline(topic, "lawsuits last year")
    note, _ = timeline.result.notes
    assert timeline.entries == []
    assert note.startswith(f'No article mentions "{topic}". Did you mean') and suggestion in note


@pytest.mark.parametrize("topic", ["?", 'bridge" OR *', "NEAR(a b)", "İstanbul ß 北京", "\\1 $", "x " * 300])
def test_a_topic_is_only_words(index, topic):
    assert not index.timeline(topic).entries or "bridge" in topic
