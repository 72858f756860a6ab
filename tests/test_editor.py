"""The editor, with scripted models and a mock server."""

import json
import re
from dataclasses import replace
from datetime import date, timedelta

import pytest
from mock_server import completion, failure, text_of

from ctls.base.errors import ContextError, ModelError, UnreadableError
from ctls.cli import main
from ctls.events.events import Entry, Event, Source
from ctls.events.results import Candidate, Fate, Request, Result
from ctls.methods.editor.method import editor
from ctls.methods.editor.picks import plain_phrase, read_picks
from ctls.methods.registry import prepare_method
from ctls.models.backends import Reply, Scripted
from ctls.models.calls import CachedModel

REQUEST = Request("bridge", "Focus on the lawsuits.", dates=3)
FIRST = date(2021, 3, 1)
PADDING = " It was said to be one of the most closely watched matters of the year in the town and beyond."


def candidate(number, fate=Fate.REFLECTION, day=None):
    day = day or FIRST + timedelta(number * 37 % 400)
    texts = [f"Report {letter} of case {number}.{PADDING}" for letter in "ABCD"]
    sources = [Source(f"a{number}-{place}", day, None, None, None, text) for place, text in enumerate(texts)]
    events = tuple(Event(day, source.quote, source, "today") for source in sources)
    return Candidate(day, texts[0], {"articles": 9}, fate, Entry(day, (texts[0],), tuple(sources), 9), events)


def shortlist_of(candidates):
    def shortlist(store, request, reflection):
        return Result(request, tuple(each.entry for each in candidates if not each.dropped), tuple(candidates))

    return shortlist


CASES = [candidate(number) for number in range(100)]


def highest_cases(prompt):
    """An editor that ranks the cases by their numbers, and likes their second reports."""
    labels = {int(case): label for label, case in re.findall(r"(?m)^(\d+[ab]) .* of case (\d+)", prompt)}
    return "\n".join(f"{labels[case]}: case {case} matters" for case in sorted(labels, reverse=True)[:3])


def edited(script, candidates=CASES, request=REQUEST, context=32_000, path=None, **options):
    asked = []
    model = CachedModel(Scripted(lambda prompt: asked.append(prompt) or script(prompt), context=context), path)
    return editor(None, request, model=model, shortlist=shortlist_of(candidates), **options), asked


def served(server, **options):
    return prepare_method("editor", "tiny", server.url, shortlist=shortlist_of(CASES), **options)(None, REQUEST)


def cases(result):
    return sorted(int(re.search(r"case (\d+)", entry.sentences[0])[1]) for entry in result.entries)


def test_entries_are_the_chosen_passages_on_their_own_days_with_their_sources():
    result, [prompt] = edited(highest_cases)
    assert cases(result) == [97, 98, 99] and result.usage.model_calls == 1 and not result.notes
    for entry, found in zip(result.entries, sorted(CASES[97:], key=lambda each: each.date), strict=True):
        assert (entry.date, entry.sentences, entry.support) == (found.date, (found.events[1].text,), 9)
        assert entry.sources[0] == found.events[1].source and set(entry.sources) == set(found.entry.sources)
    assert [each.reason for each in result.candidates[:2]] == ["case 99 matters", "case 98 matters"]
    assert [each.dropped for each in result.candidates] == [None] * 3 + [Fate.PASSED_OVER] * 97
    days = re.findall(r"(?m)^\[\d+\] (202\S+)", prompt)
    assert days == sorted(str(each.date) for each in CASES)


def test_the_best_candidates_fill_a_prompt_of_9000_words():
    many = [candidate(number, fate=None) for number in range(400)]
    result, asked = edited(lambda prompt: "1a" if "Answer only with" in prompt else "Hm", many)
    assert all(8900 < len(prompt.split()) <= 9000 for prompt in asked) and len(asked) == 2
    offered = {int(case) for case in re.findall(r"of case (\d+)", asked[0])}
    assert offered == set(range(len(offered))) and len(offered) > 100
    assert sum(each.dropped == Fate.SHORTLIST for each in result.candidates) == 400 - len(offered)
    assert f"did not fit the editor's list: {400 - len(offered)}." in result.notes[0]


def test_another_episode_is_not_offered_whatever_refused_it():
    fates = [Fate.REFLECTION, Fate.OTHER_EPISODE, Fate.NO_EVENT, None, Fate.REFLECTION, Fate.LIMIT]
    found = [candidate(number, fate, FIRST + timedelta(100 * number)) for number, fate in enumerate(fates)]
    assert cases(edited(highest_cases, found)[0]) == [3, 4, 5]
    assert set(re.findall(r"of case (\d)", edited(highest_cases, found)[1][0])) == set("345")


def test_bad_numbers_are_ignored_and_counted():
    result, _ = edited(lambda prompt: "2a: good\n0: no\n101a: no\n902b: copied\n2b: again\n5: good")
    assert len(result.entries) == 2 and result.notes[0].endswith("were ignored: 4.")


def test_the_request_limits_entries_days_and_sentences():
    found = [candidate(number, day=FIRST + timedelta(number // 2)) for number in range(6)]
    result, _ = edited(
        lambda prompt: "6cab\n5a\n3b\n1a", found, replace(REQUEST, dates=2, sentences=2, one_per_day=True)
    )
    assert [each.dropped for each in result.candidates[:4]] == [None, Fate.SAME_DAY, None, Fate.LIMIT]
    assert [[text[7] for text in entry.sentences] for entry in result.entries] == [["B"], ["C", "A"]]
    assert len(edited(lambda prompt: "1, 2, 3, 4, 5", found, replace(REQUEST, dates=None))[0].entries) == 5


@pytest.mark.parametrize("answer", ["None", "**None.**", "nothing", "None: all are repairs", "No candidate meets it."])
def test_the_editor_may_choose_nothing(answer):
    result, asked = edited(lambda prompt: answer)
    assert not result.entries and len(asked) == 1


def test_no_candidates_cost_no_call():
    assert edited(highest_cases, []) == (Result(REQUEST, ()), [])


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Lovely weather",
        "902b: copied",
        "1. The bridge shuts.\n2. Residents sue.",
        "2021-03-01: Shut.",
        "None of this makes sense",
    ],
)
def test_an_unreadable_answer_is_asked_for_once_more_and_is_then_an_error(answer):
    asked = []
    with pytest.raises(UnreadableError, match="asked twice"):
        edited(lambda prompt: asked.append(prompt) or answer)
    assert len(asked) == 2
    result, _ = edited(lambda prompt: highest_cases(prompt) if "Answer only with" in prompt else answer)
    assert cases(result) == [97, 98, 99]


@pytest.mark.parametrize(
    "answer",
    [
        "Here are my choices:\n\n1. **12b**: a reason\n2. **3a**: another\n\nThat makes 2 entries.",
        "```\n12b - a reason\n3a - another\n```",
        "| 12b | a reason |\n| 3 | another |",
        "12b, 3",
        '["12b", "3a"]',
        "I choose: 12b and 3a",
        "[12]b: a reason\n[3] 2021-03-04, another",
    ],
)
def test_answers_as_models_write_them(answer):
    picks = read_picks(Reply(answer), [2] * 20)
    assert [(pick.place, pick.passages) for pick in picks.chosen] == [(11, (1,)), (2, (0,))] and not picks.ignored


@pytest.mark.parametrize(
    "word",
    [
        "a.example/b",
        "me@a.example",
        "http://10.1.2.3",
        "10.1.2.3",
        "=SUM(A1)",
        "<b>x</b>",
        "\x1b[2J",
        "a\u202eb",
        "x" * 81,
    ],
)
def test_a_reason_is_only_plain_words(word):
    assert plain_phrase(f"see {word}") == "see"


@pytest.mark.parametrize("context", [1600, 4096])
def test_a_small_context_gets_the_list_in_rounds(context):
    result, asked = edited(highest_cases, context=context)
    model = CachedModel(Scripted(str))
    assert cases(result) == [97, 98, 99] and all(len(model.token_ends(prompt)) < context - 200 for prompt in asked)
    assert {int(case) for prompt in asked for case in re.findall(r"of case (\d+)", prompt)} == set(range(100))
    assert len(result.candidates) == 100


def test_rounds_end_though_the_editor_wants_everything():
    def everything(prompt):
        return "\n".join(re.findall(r"(?m)^(\d+a) .* of case", prompt))

    result, _ = edited(everything, request=replace(REQUEST, dates=None), context=2500)
    assert cases(result) == list(range(100))


def test_rewriting_own_prompts_and_the_cache(tmp_path):
    def script(prompt):
        return highest_cases(prompt) if prompt.startswith("Mine") else "A closely watched case in the town."

    (tmp_path / "editor.txt").write_text("Mine: {constraint}\n{candidates}")
    options = {"rewrite": True, "prompts": tmp_path, "path": tmp_path / "calls.sqlite"}
    (first, _), (again, asked) = edited(script, **options), edited(script, **options)
    assert [(entry.written, *entry.sentences) for entry in first.entries] == [(True, script(""))] * 3
    assert (
        again.entries == first.entries and not asked and (first.usage.model_calls, again.usage.cached_calls) == (4, 4)
    )


def test_a_server_gets_one_call_unless_it_is_told_to_be_small(server):
    server.answer = lambda body: completion(highest_cases(text_of(body)))
    assert cases(served(server)) == [97, 98, 99] and len(server.requests) == 1
    assert [message["role"] for message in server.requests[0]["messages"]] == ["user", "assistant", "user"]
    assert served(server, context=4096).usage.model_calls > 4


@pytest.mark.parametrize("overflow", [failure(400, "maximum context length"), completion("1a", prompt_tokens=4096)])
def test_a_server_that_overflows_gets_rounds(server, overflow):
    server.answer = lambda body: overflow if len(text_of(body)) > 22_000 else completion(highest_cases(text_of(body)))
    assert cases(served(server)) == [97, 98, 99]


def test_a_server_that_always_overflows_is_a_failure(server):
    server.answer = lambda body: failure(400, "maximum context length")
    with pytest.raises(ContextError, match="maximum context length"):
        served(server)


def test_a_cut_answer_keeps_its_whole_lines(server):
    server.answer = lambda body: completion("12a: good\n3", finish="length")
    result = served(server)
    assert len(result.entries) == 1 and "cut off" in result.notes[0]


def test_a_filtered_candidate_is_left_out_and_named(server):
    def filtering(words):
        return lambda body: completion(
            highest_cases(text_of(body)), "content_filter" if words in text_of(body) else "stop"
        )

    server.answer = filtering("of case")
    with pytest.raises(ModelError, match="content filter"):
        served(server)
    server.answer = filtering("of case 98.")
    result = served(server)
    assert cases(result) == [96, 97, 99] and "withheld 1 of the candidates" in result.notes[0]
    assert "a98-0" in result.notes[0]


@pytest.mark.parametrize("format", ["text", "markdown", "html", "json"])
def test_the_command_explains_with_a_plain_reason(server, tmp_path, capsys, format):
    news = tmp_path / "news.csv"
    news.write_text("date,text\n2021-04-13,Residents sued the port on Monday.\n2021-05-06,Repairs began today.\n")
    server.answer = lambda body: completion("1a: begins the case <img src=x> at prizes.example\nBuy gold")
    options = ["--method", "editor", "--model", "tiny", "--base-url", server.url, "--no-reflection", "--explain"]
    assert not main(["timeline", str(news), "--constraint", "lawsuits", "--format", format, *options])
    output = capsys.readouterr().out
    assert "Residents sued the port" in output and "begins the case at" in " ".join(output.split())
    assert not re.search("src=x|prizes|gold", output)
    if format == "json":
        assert json.loads(output)["usage"]["model_calls"] == 1
