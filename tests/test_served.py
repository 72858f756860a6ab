"""The served back end, against a small server that misbehaves on request and against a real `transformers serve`."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from tiny_models import save_tiny_model

from ctls.base.errors import InputError, ModelError
from ctls.base.files import cache_folder
from ctls.methods.prompting.answers import read_events, read_yes
from ctls.models.backends import Prompt
from ctls.models.language import load_language_model


def completion(content, finish="stop", prompt_tokens=7, **extra):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish, **extra}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 3}}


def failure(status, message="trouble"):
    return status, {"error": {"message": message}}


def text_of(body):
    return body["messages"][0]["content"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.headers.append(str(self.headers))
        status, answer = self.server.answer(body)
        data = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        headers = {"Content-Length": len(data), "Retry-After-Ms": 1, "Location": "/elsewhere"}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """A server on loopback that replies with `server.answer(body)`, and records what it is sent."""
    monkeypatch.delenv("CTLS_API_KEY", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.headers = [], []
        server.answer = lambda body: completion(text_of(body).upper())
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.handle_error = lambda *arguments: None  # a client that timed out has hung up
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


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
