"""The served back end, against a small server that misbehaves on request and against a real `transformers serve`."""

import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from mock_server import completion, failure, serving, text_of
from scripted_news import REQUEST, news, script, store_of
from tiny_models import save_tiny_model

from ctls.base.errors import ContextError, InputError, ModelError
from ctls.base.files import cache_folder
from ctls.methods.direct import direct
from ctls.methods.judges.reflection import Reflection
from ctls.methods.prompting.answers import read_events, read_yes
from ctls.methods.reacts import reacts
from ctls.models.backends import Prompt
from ctls.models.language import load_language_model


def ask(server, prompt=None, **options):
    [reply] = load_language_model("tiny", server.url, **options)([prompt or Prompt("Is it?", 2, yes_no=True)])
    return reply


def test_replies_keep_their_order_and_are_counted_and_cached(server):
    prompts = [Prompt(f"prompt {number}") for number in range(20)]
    first, second = (load_language_model("tiny", server.url) for _ in range(2))
    assert [reply.text for reply in first(prompts)] == [prompt.text.upper() for prompt in prompts]
    assert second(prompts) == first(prompts) and len(server.requests) == 20
    assert (first.usage.model_calls, first.usage.prompt_tokens, second.usage.model_calls) == (20, 140, 0)
    assert all(request["temperature"] == 0 and request["max_tokens"] == 256 for request in server.requests)


def test_another_model_or_address_is_not_answered_from_the_cache(server):
    for name, url in [("tiny", server.url), ("other", server.url), ("tiny", f"{server.url}/2")]:
        load_language_model(name, url)([Prompt("Why?")])
    assert len(server.requests) == 3


def test_concurrency_is_used_and_bounded(server):
    together, running, counts = threading.Barrier(3), [], []

    def answer(body):
        running.append(body)
        counts.append(len(running))
        together.wait(timeout=20)
        running.pop()
        return completion("Yes")

    server.answer = answer
    load_language_model("tiny", server.url, concurrency=3)([Prompt(str(number)) for number in range(9)])
    assert max(counts) == 3


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_passing_failure_is_retried(server, status):
    server.answer = lambda body: failure(status) if len(server.requests) < 3 else completion("Yes")
    assert read_yes(ask(server)) == 1 and len(server.requests) == 3


@pytest.mark.parametrize("status", [401, 404, 429, 500])
def test_a_lasting_failure_stops_the_run_and_keeps_finished_calls(server, status):
    prompts = [Prompt(word) for word in ("one", "two", "three", "four")]
    working = server.answer
    server.answer = lambda body: failure(status, "the cause") if text_of(body) == "three" else working(body)
    with pytest.raises(ModelError, match=f"{status}.*the cause"):
        load_language_model("tiny", server.url, concurrency=1)(prompts)
    assert "four" not in map(text_of, server.requests)
    server.answer, server.requests = working, []
    load_language_model("tiny", server.url)(prompts)
    assert sorted(map(text_of, server.requests)) == ["four", "three"]


def test_a_reply_under_way_when_another_fails_is_kept(server):
    started = threading.Event()

    def answer(body):
        if text_of(body) == "bad":
            started.wait(timeout=20)
            return failure(401)
        started.set()
        time.sleep(0.2)
        return completion("late")

    server.answer = answer
    model = load_language_model("tiny", server.url)
    with pytest.raises(ModelError):
        model([Prompt("slow"), Prompt("bad")])
    assert model([Prompt("slow")])[0].text == "late" and len(server.requests) == 2


def test_a_timeout_is_a_failure(server, monkeypatch):
    monkeypatch.setattr("ctls.models.served._RETRIES", 0)
    server.answer = lambda body: time.sleep(0.5) or completion("No")
    with pytest.raises(ModelError, match="timed out"):
        ask(server, timeout=0.05)


def test_a_dropped_connection_is_a_failure(server, monkeypatch):
    monkeypatch.setattr("ctls.models.served._RETRIES", 0)
    server.answer = None  # the handler raises, and so hangs up
    with pytest.raises(ModelError, match=r"Connection error.*disconnected"):
        ask(server)


def test_null_content_is_unreadable_and_is_asked_again(server):
    server.answer = lambda body: completion(None)
    reply = ask(server)
    assert read_yes(reply) is None and not read_events(reply).readable
    server.answer = lambda body: completion("Yes")
    assert read_yes(ask(server)) == 1


def test_a_think_block_is_not_the_answer(server):
    server.answer = lambda body: completion("<think>\nNo, wait.\n2020-01-01: None\n</think>\n\nYes")
    assert ask(server, thinking=500).text == "Yes" and server.requests[0]["max_tokens"] == 502


@pytest.mark.parametrize("content", [None, "", "\n", "<think>No"])
def test_an_empty_answer_that_was_cut_off_is_a_failure(server, content):
    server.answer = lambda body: completion(content, finish="length")
    with pytest.raises(ModelError, match="--thinking"):
        ask(server)


def test_an_event_that_was_cut_off_is_unreadable(server):
    server.answer = lambda body: completion("2021-03-04: The bridge is safe, a claim that", finish="length")
    assert not read_events(ask(server, Prompt("What happened?"))).readable


def test_a_prompt_that_the_server_cut_is_a_failure(server):
    server.answer = lambda body: completion("None", prompt_tokens=2048)
    with pytest.raises(ModelError, match="only 2,048 tokens"):
        ask(server, Prompt("word " * 3000))


@pytest.mark.parametrize("answer", ["<html>Welcome</html>", {"choices": []}, {"error": "busy"}, [1]])
def test_something_other_than_a_completion_is_a_failure(server, answer):
    server.answer = lambda body: (200, answer)
    with pytest.raises(ModelError, match="no chat completion"):
        ask(server)


def test_parameters_that_a_reasoning_model_refuses_are_dropped(server, capsys):
    def answer(body):
        refused = [name for name in ("max_tokens", "temperature", "logprobs") if name in body]
        return failure(400, f"Unsupported parameter: '{refused[0]}'") if refused else completion("No")

    server.answer = answer
    model = load_language_model("tiny", server.url, concurrency=1)
    assert [read_yes(reply) for reply in model([Prompt(text, 2, yes_no=True) for text in "ab"])] == [0, 0]
    assert len(server.requests) == 5 and server.requests[-1]["max_completion_tokens"] == 2
    assert "may vary" in capsys.readouterr().err


def test_an_overlong_prompt_is_reported_at_once(server):
    server.answer = lambda body: failure(400, "'max_tokens' is too large: the maximum context length is 512")
    with pytest.raises(ModelError, match="context length is 512"):
        ask(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "answer",
    [
        failure(400, "This model's maximum context length is 4096 tokens. Reduce the messages or max_tokens."),
        failure(400, "the request exceeds the available context size, try increasing it"),
        failure(413, "Request too large"),
        (400, [{"error": {"message": "The input token count (9000) exceeds the maximum number of tokens allowed"}}]),
        completion("None", prompt_tokens=8192),
    ],
)
def test_an_overflow_is_known_however_it_is_worded(server, answer):
    server.answer = lambda body: answer
    with pytest.raises(ContextError):
        ask(server, Prompt("Shut, at last. " * 2000))


@pytest.mark.parametrize(
    "refusal",
    [
        failure(403, "You are not allowed to request logprobs from this model"),
        (400, [{"error": {"message": 'Invalid JSON payload received. Unknown name "logprobs": Cannot find field.'}}]),
        (400, [{"error": {"message": "Logprobs is not enabled for this model"}}]),
    ],
)
def test_a_server_that_refuses_logprobs_is_asked_without(server, refusal):
    server.answer = lambda body: refusal if "logprobs" in body or "top_logprobs" in body else completion("Yes")
    assert read_yes(ask(server)) == 1 and len(server.requests) == 2


@pytest.mark.parametrize("status", [400, 403, 500])
def test_an_error_in_a_list_gives_its_cause(server, status):
    server.answer = lambda body: (status, [{"error": {"message": "API key not valid"}}])
    with pytest.raises(ModelError, match=f"{status}.*API key not valid"):
        ask(server)


def test_an_exhausted_budget_is_no_refusal_of_max_tokens(server):
    server.answer = lambda body: failure(400, "Could not finish the message because max_tokens was reached.")
    with pytest.raises(ModelError, match="--thinking"):
        ask(server)
    assert len(server.requests) == 1


def chatting(body):
    return completion(script(text_of(body)))


@pytest.mark.parametrize(
    "message",
    [
        "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got 2 instead.",
        "max_tokens must be at least 16",
    ],
)
def test_a_gateway_that_refuses_a_low_limit_gets_its_least(server, message):
    server.answer = lambda body: failure(400, message) if body["max_tokens"] < 16 else chatting(body)
    result = reacts(store_of(news(8)), REQUEST, model=load_language_model("tiny", server.url, concurrency=1))
    assert result.entries and not result.notes
    assert sorted(request["max_tokens"] for request in server.requests)[:2] == [2, 16]


def test_examples_are_earlier_turns_and_no_explanation_is_paid_for(server):
    server.answer = lambda body: completion("Yes,", finish="length")
    judge = Reflection(load_language_model("tiny", server.url))
    assert judge.scores(["2021-04-12: Residents sue."], "bridge", "Focus on the lawsuits.") == [1]
    [request] = server.requests
    assert [message["role"] for message in request["messages"]] == ["user", "assistant"] * 2 + ["user"]
    assert request["max_tokens"] == 2 and "lawsuits" in text_of(request) and "Lindqvist" not in text_of(request)


@pytest.mark.parametrize("start", ["The event", "<think>"])
def test_a_model_that_gives_its_verdict_last_is_heard_out(server, start):
    server.answer = lambda body: completion(start, "length") if body["max_tokens"] == 2 else completion("Hm. No.")
    reply = ask(server, Prompt("Is it?", yes_no=True))
    assert read_yes(reply) == 0 and reply.prompt_tokens == 14


FILTERS = [
    (200, {"choices": [{"index": 0, "finish_reason": "content_filter: PROHIBITED_CONTENT"}]}),
    completion("2021-03-01: Shops sued over", finish="content_filter"),
    (400, {"error": {"code": "content_filter", "message": "The response was filtered."}}),
]


@pytest.mark.parametrize("filtered", FILTERS)
@pytest.mark.parametrize("method", [reacts, direct])
def test_a_filtered_article_is_counted_and_named(server, method, filtered):
    answer = chatting if method is reacts else lambda body: completion("2021-03-01: Shops sued over the bridge.")
    server.answer = lambda body: filtered if "witness 5." in text_of(body) else answer(body)
    result = method(store_of(news(8)), REQUEST, model=load_language_model("tiny", server.url))
    assert result.entries and "a005" not in {source.id for entry in result.entries for source in entry.sources}
    assert "content filter withheld 1 of the" in result.notes[0] and result.notes[0].endswith(": a005.")


@pytest.mark.parametrize("method", [reacts, direct])
def test_a_filter_that_lets_nothing_through_is_a_failure(server, method):
    server.answer = lambda body: FILTERS[0]
    with pytest.raises(ModelError, match="content filter"):
        method(store_of(news(8)), REQUEST, model=load_language_model("tiny", server.url))
    assert len(server.requests) <= 8


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_a_request_to_this_machine_goes_through_no_proxy(server, monkeypatch, variable, host):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with serving() as proxy:
        monkeypatch.setenv(variable, proxy.url.removesuffix("/v1"))
        load_language_model("tiny", server.url.replace("127.0.0.1", host))([Prompt("Why?")])
    assert len(server.requests) == 1 and not proxy.requests


def test_a_redirect_is_not_followed(server):
    server.answer = lambda body: failure(307)
    with pytest.raises(ModelError, match="307"):
        ask(server)
    assert len(server.requests) == 1


def test_openai_credentials_go_to_no_other_server(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer for-openai\nX-Gateway-Key: for-openai")
    ask(server)
    assert "for-openai" not in server.headers[0]


def test_a_key_is_sent_but_never_shown_or_stored(server, monkeypatch, capsys):
    monkeypatch.setenv("CTLS_API_KEY", "made-up-key")
    ask(server)
    assert "Bearer made-up-key" in server.headers[0]
    server.answer = lambda body: failure(401, "Incorrect key: made-up-key")
    with pytest.raises(ModelError) as caught:
        ask(server, Prompt("Again?"))
    assert "made-up-key" not in f"{caught.value} {capsys.readouterr()}"
    assert all(b"made-up-key" not in file.read_bytes() for file in cache_folder().iterdir())


@pytest.mark.parametrize("url", ["", "127.0.0.1:80", "http://me:secret@127.0.0.1/v1", "http://127.0.0.1:x/v1?secret"])
def test_an_unfit_address_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="base_url") as caught:
        load_language_model("tiny", url)
    assert "secret" not in str(caught.value)


def test_a_damaged_cache_is_named(server):
    (cache_folder() / "calls.sqlite").write_text("not a database " * 20)
    with pytest.raises(InputError, match=r"calls\.sqlite"):
        ask(server)


@pytest.fixture
def tiny_chat_model(tmp_path):
    return save_tiny_model(tmp_path / "tiny")


@pytest.fixture
def transformers_serve(tiny_chat_model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", tiny_chat_model, "--host", "127.0.0.1"]
    log = tmp_path / "serve.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [*command, "--port", str(port), "--log-level", "info"],
            stdout=output,
            stderr=output,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
        ) as process,
    ):
        try:
            deadline = time.monotonic() + 180
            while "Uvicorn running" not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_transformers_serve_gives_the_answers_of_the_local_back_end(transformers_serve, tiny_chat_model):
    prompts = [Prompt(f"the bridge {word}", max_tokens=5) for word in ("shut", "is open", "is shut today")]
    served = load_language_model(tiny_chat_model, transformers_serve, concurrency=2)(prompts)
    local = load_language_model(tiny_chat_model)(prompts)
    assert [(reply.text, reply.prompt_tokens) for reply in served] == [
        (reply.text, reply.prompt_tokens) for reply in local
    ]
    assert len({reply.text for reply in served}) > 1
