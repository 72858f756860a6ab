from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import pytest

import ctls
from ctls import Article, Index, InputError
from ctls.corpus.articles import full_text
from ctls.events.results import Request
from ctls.methods.cascade.method import cascade
from ctls.models.backends import Scripted
from ctls.models.calls import CachedModel

DEMO = ctls.read_articles(Path(__file__).parents[1] / "data/demo/crest/Harbour_bridge/articles.jsonl")
TOPIC, LAWSUITS = "Harbour bridge", "Focus on the lawsuits."
TUESDAY = date(2021, 4, 13)


@pytest.fixture(scope="module")
def demo():
    return Index(DEMO)


def index_of(*texts):
    return Index([Article(id=f"a{n}", published=TUESDAY, text=text) for n, text in enumerate(texts)])


def days(timeline):
    return [str(entry.date) for entry in timeline.entries]


def test_every_entry_can_be_traced(demo):
    by_id = {article.id: article for article in DEMO}
    entries = demo.timeline(TOPIC, dates="all", sentences=2).entries
    assert len(entries) > 30
    for entry in entries:
        assert all(source.quote in full_text(by_id[source.id]) for source in entry.sources)
        assert all(any(sentence in source.quote for source in entry.sources) for sentence in entry.sentences)
        assert entry.support == len({source.id for source in entry.sources})
        first = by_id[entry.sources[0].id]
        assert entry.date_from in full_text(first) if entry.date_from else entry.date == first.published
        assert not entry.written


def test_the_lawsuits_and_only_they(demo):
    found = days(demo.timeline(TOPIC, LAWSUITS, dates="all"))
    assert {"2021-04-12", "2021-07-08", "2021-09-21", "2022-02-14", "2022-03-24", "2022-10-04"} <= set(found)
    assert not {"2021-03-04", "2021-03-05", "2021-11-09"} & set(found)
    assert len(found) == len(set(found))


def test_a_timeline_is_neither_padded_nor_silently_cut(demo):
    assert demo.timeline(TOPIC, "Focus on volcanic eruptions.").entries == []
    cut = demo.timeline(TOPIC, LAWSUITS, dates=2)
    assert len(cut.entries) == 2
    assert cut.result.more >= 4


def judge_by(score, accepts=0.5, convinces=0.5):
    def judge(events, topic, constraint):
        return list(map(score, events))

    judge.accepts, judge.convinces = accepts, convinces
    return judge


@pytest.mark.parametrize(("accepts", "convinces", "kept"), [(0.5, 0.5, 1), (0.4, 0.5, 2), (0.4, 0.6, 0)])
def test_a_judges_scores_are_taken_by_its_own_thresholds(accepts, convinces, kept):
    judge = judge_by(lambda event: 0.55 if "sued" in event else 0.45, accepts, convinces)
    store = index_of("The city sued the builder on Monday.", "Ferry crews went on strike on Friday.").store
    entries = cascade(store, Request(constraint=LAWSUITS), judge=judge).entries
    assert ["sued" in entry.sentences[0] for entry in entries] == [[], [True], [False, True]][kept]


def test_a_byline_is_no_part_of_an_entry():
    [entry] = index_of("By Ann Holt | 9:13 pm OSLO (Reuters) - The city sued the builder on Monday.").timeline().entries
    assert entry.sentences == ("The city sued the builder on Monday.",)


def test_dates_in_options_and_constraints(demo):
    limited = days(demo.timeline(TOPIC, LAWSUITS, since="2022", until="2022-03"))
    assert limited
    assert all("2022-01" <= day < "2022-04" for day in limited)
    assert {day[:4] for day in days(demo.timeline(TOPIC, "Focus on the lawsuits in 2021."))} == {"2021"}
    after = demo.timeline(TOPIC, "Focus on the lawsuits after the ferry crash.")
    assert min(days(after)) > "2021-11-09"
    assert "2021-11-09" in after.result.notes[1]


def test_an_exclusion():
    index = index_of("The city sued the builder on Monday.", "Ferry crews went on strike on Friday.")
    assert days(index.timeline(constraint="Everything except the lawsuits.")) == ["2021-04-09"]


def test_an_ordinal_picks_its_episode():
    trials = [(date(2015, 3, 2), "The fraud trial of Ada Holt"), (date(2019, 6, 3), "Ada Holt's trial for bribery")]
    index = Index([Article(id=name, published=day, text=f"{name} opened today.") for day, name in trials])
    assert days(index.timeline("Ada Holt", "Focus on the first trial.")) == ["2015-03-02"]
    assert days(index.timeline("Ada Holt", "Focus on her second trial.")) == ["2019-06-03"]


def test_two_events_of_one_day_both_appear():
    index = index_of("The city sued the builder on Monday.", "Ferry crews went on strike on Monday over pay.")
    assert days(index.timeline()) == ["2021-04-12"] * 2
    assert days(index.timeline(one_per_day=True)) == ["2021-04-12"]


@pytest.mark.parametrize(
    "text",
    [
        "The city sued the builder in January. It wanted 31 million.",
        "The city will sue the builder on Friday. It wants 31 million.",
        "The city is expected to sue the builder.",
        "The city will break its carefully managed silence today.",
        "The trial was due to open on Monday.",
        "The bridge has been shut since Thursday.",
    ],
)
def test_no_day_is_made_up(text):
    later = Article(id="later", published=TUESDAY + timedelta(30), text="A bakery opened today.")
    index = Index([Article(id="a", published=TUESDAY, text=text), later])
    assert days(index.timeline()) == ["2021-05-13"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("THE CITY SUED THE BUILDER ON MONDAY.", ["2021-04-12"]),
        ("It is what it is.", []),
        ("?!", []),
        ("word " * 500, []),
    ],
)
def test_odd_texts(text, expected):
    assert days(index_of(text).timeline(constraint=LAWSUITS, dates=50, sentences=3)) == expected


def test_edited_copies_do_not_add_support():
    story = "The city sued the builder of the bridge on Monday. It wants 31 million for the two cracked piers."
    first = Article(id="wire", published=TUESDAY, title="City sues builder", text=story)
    copy = replace(first, id="post", title="Builder is sued", text=story + " Subscribe for more.")
    own = replace(first, id="herald", text="A lawsuit against the bridge's builder was filed by the city on Monday.")
    (entry,) = Index([first, copy, own]).timeline().entries
    assert entry.support == 2


def test_a_topic_finds_its_own_articles(demo):
    assert demo.timeline(TOPIC, reflection=False).report.skipped["off topic"] >= 4
    nothing = demo.timeline("Zanzibar", LAWSUITS)
    assert (nothing.entries, nothing.result.notes[0]) == ([], 'No article mentions "Zanzibar".')


def test_the_embedder_for_a_gpu_agrees_with_the_8_bit_one(monkeypatch):
    texts = "The city sued the builder on Monday.", "Ferry crews went on strike on Friday."
    small = index_of(*texts).timeline(constraint=LAWSUITS)
    monkeypatch.setattr("ctls.models.embedders.has_gpu", lambda: True)
    index = index_of(*texts)
    exact = index.timeline(constraint=LAWSUITS)
    assert index.store.embedder.name.startswith("sentence-transformers/")
    assert days(exact) == days(small) == ["2021-04-12"]


def test_a_named_model_judges_and_its_calls_are_bounded(demo):
    model = CachedModel(
        Scripted(lambda prompt: "Yes" if "strike" in prompt[-300:].lower().replace("strikes.", "") else "No")
    )
    timeline = demo.timeline(TOPIC, "Focus on the strikes.", dates=1, model=model)
    assert "strike" in timeline.entries[0].sentences[0]
    assert 0 < timeline.result.usage.model_calls <= 24


@pytest.mark.parametrize(
    "options",
    [{"dates": 0}, {"dates": "many"}, {"since": "March"}, {"since": "2022", "until": "2021"}, {"rewrite": True},
     {"method": "best"}, {"base_url": "http://127.0.0.1:9"}, {"sentence": 2}, {"constraint": ["a", "b"]}],
)  # fmt: skip
def test_bad_options(demo, options):
    with pytest.raises(InputError):
        demo.timeline(TOPIC, **options)


def test_look_alike_events_of_one_day_stay_apart():
    suits = {
        "Traders sue port": "Market traders sued the Harbour Authority on Thursday over the bridge closure.",
        "Hauliers sue port": "A haulage firm sued the Harbour Authority on Thursday over the bridge closure.",
        "Port sues builder": "The Harbour Authority sued the builder on Thursday over the bridge closure.",
    }
    index = Index([Article(id=title, published=TUESDAY, title=title, text=text) for title, text in suits.items()])
    entries = index.timeline(dates="all").entries
    assert sorted([source.id for source in entry.sources] for entry in entries) == sorted([title] for title in suits)
    assert [entry.support for entry in entries] == [1, 1, 1]


def test_reports_of_one_event_are_one_entry():
    [entry] = (
        index_of(
            "Inspectors closed the Harbour bridge on Monday after cracks were found.",
            "The city shut the Harbour bridge on Monday after cracks were found.",
            "Cracks in two piers forced the closure of the Harbour bridge on Monday.",
        )
        .timeline()
        .entries
    )
    assert entry.support == 3


def dated_index(*stories):
    return Index(
        [Article(id=f"a{n}", published=date.fromisoformat(d), text=text) for n, (d, text) in enumerate(stories)]
    )


def test_a_retelling_is_no_second_entry():
    index = dated_index(
        ("2021-04-13", "Ada Holt, the port's director, was charged with fraud on Monday."),
        ("2021-04-15", "The director of the port, Ada Holt, has been charged with fraud."),
        ("2021-05-20", "Ada Holt, who runs the port, has been charged with fraud."),
    )
    assert days(index.timeline("Ada Holt", "Focus on the fraud case.")) == ["2021-04-12"]


def test_an_accusation_comes_with_its_outcome():
    index = dated_index(
        *[("2021-04-13", f"Ada Holt was charged with fraud on Monday, {who} said.") for who in ("police", "a lawyer")],
        *[("2021-06-08", f"Ada Holt went on trial on Monday in {where}.") for where in ("the capital", "a full court")],
        ("2022-02-08", "The fraud case against Ada Holt was dropped on Monday."),
    )
    assert days(index.timeline("Ada Holt", "her legal troubles", dates=2)) == ["2021-04-12", "2022-02-07"]


@pytest.mark.parametrize(
    "text", ["Harbour bridge: the key moments so far", "Why the bridge lawsuits are a waste of everyone's time."]
)
def test_commentary_is_no_entry(text):
    result = index_of("The city sued the builder of the bridge on Friday.", text).timeline(dates="all").result
    assert [str(entry.date) for entry in result.entries] == ["2021-04-09"]
    assert [each.dropped for each in result.candidates if each.text == text] == ["no event"]


@pytest.mark.parametrize("typed", ["lawsuits", "Who took whom to court?", "I need everything on the legal battles."])
def test_the_wording_hardly_matters(demo, typed):
    assert (
        len(set(days(demo.timeline(TOPIC, typed, dates=8))) & set(days(demo.timeline(TOPIC, LAWSUITS, dates=8)))) >= 6
    )


def test_a_candidate_is_judged_by_the_sentence_that_is_shown(demo):
    asked = []
    judge = judge_by(lambda event: asked.append(event) or 0.9)
    result = cascade(demo.store, Request(TOPIC, LAWSUITS), judge=judge)
    assert len(result.entries) == 10
    assert {f"{entry.date}: {entry.sentences[0]}" for entry in result.entries} <= set(asked)


def test_every_line_of_a_chronology_is_an_entry():
    deeds = ["closed the bridge", "added ferries", "borrowed money", "tested the deck", "painted the towers"]
    lines = [f"On {day} March 2020 the port {deed}." for day, deed in zip(range(2, 30, 6), deeds, strict=True)]
    assert [entry.sentences[0] for entry in index_of("\n".join(lines)).timeline(dates="all").entries] == lines


def test_a_terse_headline_gives_way_to_the_sentence():
    text = "The ferry Marigold sank off Tarnwick with forty people aboard at about 9 a.m. Monday."
    [entry] = Index([Article(id="a", published=TUESDAY, title="Ferry sinks", text=text)]).timeline().entries
    assert entry.sentences == (text,)
