"""REACTS, the direct baseline, reflection and rewriting, with scripted models."""

import random
import re
import signal
import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import scripted_news
from scripted_news import REQUEST, news, question, script, store_of

from ctls.base.errors import InputError, ModelError
from ctls.corpus.articles import Article
from ctls.events.results import Request
from ctls.methods.constraints import Constraint
from ctls.methods.direct import direct
from ctls.methods.judges.reflection import Reflection
from ctls.methods.matching import ApproximateNeighbours, ExactNeighbours
from ctls.methods.prompting.answers import FIRST_EVENT, read_events, read_yes
from ctls.methods.prompting.prompts import fill, load_templates
from ctls.methods.prompting.rewriting import rewrite
from ctls.methods.reacts import Stream, reacts
from ctls.models.backends import Reply, Scripted
from ctls.models.calls import CachedModel
from ctls.models.embedders import load_embedder, unit_rows
from ctls.models.usage import Usage


def scripted(answer=script, path=None, context=4096):
    """A model that answers by `answer`, and lists in `.asked` the prompts that it computed."""
    asked = []
    model = CachedModel(Scripted(lambda prompt: asked.append(prompt) or answer(prompt), context=context), path)
    model.asked = asked
    return model


def asked_of(model, kind):
    return [asked for found, asked in map(question, model.asked) if found == kind]


def except_for(kind, answer):
    return lambda prompt: answer if question(prompt)[0] == kind else script(prompt)


def free(result):
    return replace(result, usage=Usage())


@pytest.fixture(scope="module")
def store():
    return store_of(news(24))


def test_the_largest_clusters_make_the_timeline(store):
    reports = [script(f"### Article ({article.published}) {article.text}") for article in news(24)]
    sizes = {}
    for article, report in zip(news(24), reports, strict=True):
        if "sued" in report:
            event = (article.published.toordinal() - ("yesterday" in article.text), article.text.split()[0])
            sizes[event] = sizes.get(event, 0) + 1
    result = reacts(store, replace(REQUEST, dates=None, one_per_day=False), model=scripted())
    assert {(each.date.toordinal(), each.sentences[0].split()[0]): each.support for each in result.entries} == sizes
    top = reacts(store, replace(REQUEST, dates=1), model=scripted())
    assert [entry.support for entry in top.entries] == [max(sizes.values())]
    assert top.more == len({day for day, _ in sizes}) - 1


def test_entries_are_written_and_quote_their_articles(store):
    texts = {article.id: article.text for article in news(24)}
    entries = reacts(store, REQUEST, model=scripted()).entries
    assert len(entries) == 3 and [entry.date for entry in entries] == sorted({entry.date for entry in entries})
    for entry in entries:
        assert entry.written and entry.date_from in ("today", "yesterday")
        assert all(source.quote in texts[source.id] for source in entry.sources)


def test_the_model_is_never_asked_what_dates_have_settled(store):
    model, day = scripted(), date(2021, 3, 2)
    reacts(store, REQUEST, model=model)
    pairs = [set(re.findall(r"\d{4}-\d\d-\d\d", asked)) for asked in asked_of(model, "same-event")]
    assert pairs and all(len(days) == 1 for days in pairs)
    model = scripted()
    result = reacts(store, replace(REQUEST, since=day, until=day), model=model)
    assert [entry.date for entry in result.entries] == [day]
    assert all(str(day) in asked for asked in asked_of(model, "reflection"))


def test_an_event_joins_its_first_match_and_merges_no_clusters():
    texts = ["Residents sued the bridge today.", "Shops sued the bridge today.", "All sued the bridge today."]
    articles = [Article(id=str(number), published=date(2021, 3, 1), text=text) for number, text in enumerate(texts)]
    model = scripted(lambda prompt: "Yes" if re.search(r"Item 2\n.*All", prompt) else script(prompt))
    result = reacts(store_of(articles), replace(REQUEST, one_per_day=False), model=model)
    assert [entry.support for entry in result.entries] == [2, 1] and len(asked_of(model, "same-event")) == 2


def test_only_the_nearest_neighbours_are_asked_about():
    articles = [replace(each, text=f"Shops sued the bridge today, says {each.id}.") for each in news(8)]
    model = scripted(except_for("same-event", "No"))
    reacts(store_of(articles), REQUEST, model=model, neighbours=2)
    assert len(asked_of(model, "same-event")) == 0 + 1 + 6 * 2


@pytest.mark.parametrize("search", [ExactNeighbours, ApproximateNeighbours])
def test_neighbours_are_the_nearest_even_among_many_copies(search):
    vectors = unit_rows(np.random.default_rng(0).normal(size=(150, 16)))
    index = search()
    for number, vector in enumerate(vectors):
        assert index.add(vector, 20) == np.argsort(-(vectors[:number] @ vector))[:20].tolist()
    assert all(len(index.add(vectors[number % 3], 20)) == 20 for number in range(900))


def test_reflection_is_skipped_when_off_or_without_a_constraint(store):
    for request, options in [(REQUEST, {"reflection": False}), (Request(), {})]:
        model = scripted()
        result = reacts(store, replace(request, dates=None, one_per_day=False), model=model, **options)
        assert not asked_of(model, "reflection") and any("Painters" in entry.sentences[0] for entry in result.entries)


@pytest.mark.parametrize("seed", range(3))
def test_streaming_in_pieces_gives_the_batch_result(seed):
    articles, request = news(40, seed), replace(REQUEST, sentences=2)
    whole, pieces = scripted(), scripted()
    batch = reacts(store_of(articles), request, model=whole)
    stream, cuts = Stream(request, pieces, load_embedder()), sorted(random.Random(seed).choices(range(40), k=6))
    for start, end in zip([0, *cuts], [*cuts, 40], strict=True):
        stream.add(articles[start:end])
        stream.result()
    assert stream.result() == batch and sorted(pieces.asked) == sorted(whole.asked)


def test_newer_articles_and_an_ablation_cost_only_their_own_calls(store, tmp_path):
    models = [scripted(path=tmp_path / "calls.sqlite") for _ in range(4)]
    reacts(store_of(news(16)), REQUEST, model=models[0])
    grown, fresh = reacts(store, REQUEST, model=models[1]), reacts(store, REQUEST, model=scripted())
    assert free(grown) == free(fresh) and len(asked_of(models[1], "summary")) == 8
    assert reacts(store, REQUEST, model=models[2]).usage == Usage(cached_calls=fresh.usage.model_calls)
    reacts(store, REQUEST, model=models[3], examples=2)
    assert len(models[3].asked) == len(asked_of(models[3], "same-event")) > 0


@pytest.mark.parametrize("calls", [12, 30])
def test_a_killed_run_resumes_and_repeats_no_finished_call(store, tmp_path, calls):
    cache = tmp_path / "calls.sqlite"
    assert subprocess.run([sys.executable, scripted_news.__file__, str(calls), cache]).returncode == -signal.SIGKILL
    resumed, unbroken = scripted(path=cache), scripted()
    assert free(reacts(store, REQUEST, model=resumed)) == free(reacts(store, REQUEST, model=unbroken))
    assert resumed.asked == unbroken.asked[calls:]


def test_no_event_is_an_empty_timeline_but_no_readable_answer_is_an_error(store):
    for method in (reacts, direct):
        assert method(store, REQUEST, model=scripted(lambda prompt: "None.")).entries == ()
        assert method(store_of([]), REQUEST, model=scripted()).usage == Usage()
        with pytest.raises(ModelError, match=r"could be read.*Lovely weather"):
            method(store, REQUEST, model=scripted(lambda prompt: "Lovely weather"))
    with pytest.raises(ModelError, match="verdicts"):
        reacts(store, REQUEST, model=scripted(except_for("reflection", "Hmm")))
    with pytest.raises(ModelError, match="verdicts"):
        Reflection(scripted(lambda prompt: "Hmm"))(["2021-03-04: It shut."], None, Constraint("closures"))


def test_unreadable_answers_are_counted(store):
    result = reacts(store, REQUEST, model=scripted(lambda prompt: "Hmm" if "witness 7." in prompt else script(prompt)))
    assert result.notes == ("1 of the model's 24 summaries could not be read; their articles were left out.",)
    result = reacts(store, REQUEST, model=scripted(except_for("same-event", "Hmm")))
    assert "same-event checks could not be read" in result.notes[0]


def test_a_summary_is_one_sentence(store):
    answer = "2021-03-02: Dr. Orle of the U.S. Navy sued over the bridge. He lost. He appealed."
    [entry] = reacts(store, REQUEST, model=scripted(except_for("summary", answer))).entries
    assert entry.sentences == ("Dr. Orle of the U.S. Navy sued over the bridge.",)


def test_an_event_copied_from_the_prompt_is_left_out(store):
    result = reacts(store, REQUEST, model=scripted(lambda prompt: "2019-06-10: Mara Lindqvist signs a contract."))
    assert not result.entries and {each.dropped for each in result.candidates} == {"unsupported"}
    assert "no passage supports" in result.notes[0]


@pytest.mark.parametrize("method", [reacts, direct])
def test_prompts_fit_the_context(method):
    long = [replace(each, text=each.text + " The bridge is long." * 900) for each in news(3)]
    model = scripted(lambda prompt: "None", context=1024)
    method(store_of(long), REQUEST, model=model)
    assert all(700 < len(model.token_ends(prompt)) <= 1024 - 256 for prompt in model.asked) and model.asked
    with pytest.raises(InputError, match="too small"):
        method(store_of(long), REQUEST, model=scripted(context=200))


def test_a_folder_replaces_some_prompts_and_articles_stay_text(tmp_path):
    (tmp_path / "summary.txt").write_text('{"json": true} {constraint}\n### Article\n{article}')
    text = r"Shops sued the bridge today over {constraint}, {0}, {{x}}, ${topic} and \g<0>."
    model = scripted()
    store = store_of([Article(id="a", published=date(2021, 3, 1), text=text)])
    [entry] = reacts(store, REQUEST, model=model, prompts=tmp_path).entries
    assert entry.sentences == (text,) and all(text in prompt for prompt in model.asked)
    assert model.asked[0].startswith('{"json": true} Focus on') and "Lindqvist" in model.asked[1]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("summery.txt", b"{article} {constraint}", "no prompt has this name"),
        ("summary.txt", b"{constraint}", "{article} is missing"),
        ("summary.txt", b"{article} {constraint} {keyword}", "{keyword} is not one of"),
        ("summary.txt", b"\xff{article} {constraint}", "UTF-8"),
        ("summary.txt", b"{article} {constraint}\n=== assistant ===\nNone", "needs a line '=== user ==='"),
        ("summary.md", b"{article} {constraint}", "not a folder with a prompt file"),
    ],
)
def test_a_faulty_prompt_folder_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=re.escape(cause)):
        load_templates(tmp_path)


def test_a_file_without_turns_is_one_message_and_examples_of_either_form_fit(tmp_path):
    def same_event():
        return fill(load_templates(tmp_path)["same-event"], {"topic": "T"}, {"first": "A", "second": "B"})

    (tmp_path / "examples-1.txt").write_text("----\nX and Y?\nNo\n")
    assert not same_event().examples and "X and Y?\nNo\n\n# Topic\nT" in same_event().text
    (tmp_path / "examples-1.txt").unlink()
    (tmp_path / "same-event.txt").write_text("The same?\n{examples}\n{first} and {second}?")
    assert [answer for _, answer in same_event().examples] == ["Yes", "No", "Yes"] and same_event().text == "A and B?"


def test_direct_samples_by_seed_and_says_how_much_it_read(store):
    models = [scripted(lambda prompt: "2021-03-01: Shops sued. They lost. It rained.", context=900) for _ in range(3)]
    request = replace(REQUEST, sentences=2)
    results = [direct(store, request, model=model, seed=seed) for model, seed in zip(models, (0, 0, 1), strict=True)]
    assert models[0].asked == models[1].asked != models[2].asked
    assert re.match(r"The model read \d+ of 24 articles", results[0].notes[0])
    assert results[0].entries[0].sentences == ("Shops sued.", "They lost.")


def test_direct_keeps_to_the_number_of_dates(store):
    lines = [
        "2021-03-02: Shops sued.",
        "2021-03-02: Shops sued.",
        "2021-03-02: Fog fell.",
        "2021-03-01: Residents sued.",
    ]
    model = scripted(lambda prompt: "\n".join(lines))
    result = direct(store, replace(REQUEST, dates=1), model=model)
    assert [each.dropped for each in result.candidates] == [None, "same day", "limit"] and result.more == 1
    assert [entry.date.day for entry in direct(store, Request(dates=None), model=model).entries] == [1, 2, 2]


def test_rewriting_keeps_the_sources_and_refuses_an_unfit_model(store):
    entries = [replace(entry, written=False) for entry in reacts(store, REQUEST, model=scripted()).entries]
    rewritten = rewrite(entries, REQUEST, scripted(lambda prompt: "**2021-03-01:** The bridge's owner is sued."))
    assert rewritten == tuple(
        replace(each, sentences=("The bridge's owner is sued.",), written=True) for each in entries
    )
    assert rewrite([], REQUEST, scripted()) == ()
    with pytest.raises(ModelError):
        rewrite(entries, REQUEST, scripted(lambda prompt: "I cannot help with that request."))


@pytest.mark.parametrize(
    "answer",
    [
        "2021-03-04: It shut.",
        "```\n2021-03-04: It shut.\n```",
        "### Event\n2021-03-04 – It shut.\n\n########\n### Topic\nNone",
        "(2021-03-04) It shut.",
        "2021-03-04: (2021-03-04) It shut.",
        "Date: 2021-03-04\nSummary: It shut.",
        "2021/03/04: It shut.",
        "On Thursday, March 4th, 2021: It shut.",
        "2021-03-04: It shut.\n2021-03-05: It opened.",
    ],
)
def test_summaries_are_read_alike_whether_or_not_the_model_stops_early(answer):
    stop = next((end for end in range(len(answer)) if re.search(FIRST_EVENT, answer[:end])), None)
    for text in (answer, answer[:stop]):
        reading = read_events(Reply(text))
        assert reading.events[0] == (date(2021, 3, 4), "It shut.") and not reading.declined


@pytest.mark.parametrize(
    "answer",
    [
        "None",
        "'None'.",
        "NULL",
        "**None**",
        "2021-03-04: None.",
        "### Event\nNone",
        "There are no such events here.",
        "The provided articles do not mention any.",
    ],
)
def test_ways_of_declining(answer):
    reading = read_events(Reply(answer))
    assert reading.declined and not reading.events


@pytest.mark.parametrize(
    ("answer", "yes"),
    [
        ("yes", 1),
        ("Yes it does", 1),
        ("Answer: No", 0),
        ("Not really", None),
        ("Yes or No?", None),
        ("Yesterday", None),
    ],
)
def test_verdicts(answer, yes):
    assert read_yes(Reply(answer)) == yes
