"""An OpenAI-compatible server on loopback that answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(content, finish="stop", prompt_tokens=7, **extra):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish, **extra}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 3}}


def failure(status, message="trouble"):
    return status, {"error": {"message": message}}


def text_of(body):
    return body["messages"][-1]["content"]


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


@contextmanager
def serving():
    """A server on loopback that replies with `server.answer(body)`, and records what it is sent."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.headers = [], []
        server.answer = lambda body: completion(text_of(body).upper())
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.handle_error = lambda *arguments: None  # a client that timed out has hung up
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
