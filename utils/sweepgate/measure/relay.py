"""A loopback relay between lm-eval and the server.

lm-eval cannot tell a failed request from a wrong answer, and stops at the first that keeps failing.
The relay counts such requests and hands lm-eval an empty answer. It also keeps the API key from it.
"""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import sleep
from typing import Any, NamedTuple

from sweepgate.measure.endpoint import UNEXPECTED_JSON, Endpoint, Response

# The seconds to wait before each attempt at a request.
_PAUSES = (0, 0.5, 1)
_TOO_MANY_REQUESTS = 429
_MOST_ERROR_CHARACTERS = 300
_SHUTDOWN_POLL_SECONDS = 0.05


@dataclass
class Tally:
    """What became of the relayed requests. Many threads write to it, and appending to a list needs no lock."""

    # The last error of each request that was given up on.
    failures: list[str] = field(default_factory=list)
    # One for each request that was answered.
    finish_reasons: list[str | None] = field(default_factory=list)

    @property
    def done(self) -> int:
        return len(self.failures) + len(self.finish_reasons)

    @property
    def truncated(self) -> int:
        """How many answers were cut off at the token limit."""
        return self.finish_reasons.count("length")


class _Completion(NamedTuple):
    text: str
    finish_reason: str | None


class Relay(ThreadingHTTPServer):
    # lm-eval opens all its connections at once.
    request_queue_size = 4096

    def __init__(self, endpoint: Endpoint, request_timeout: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.tally = Tally()
        self._endpoint = endpoint
        self._request_timeout = request_timeout

    def answer(self, route: str, request: dict[str, Any]) -> str:
        """The model's answer. It is empty if the request keeps failing."""
        prompt = request.get("prompt")
        if isinstance(prompt, list) and len(prompt) == 1:  # ATOM takes only a string
            request["prompt"] = prompt[0]

        for pause in _PAUSES:
            sleep(pause)
            response = self._endpoint.call(route, request, self._request_timeout)
            completion = _completion_in(response)
            if completion is not None:
                self.tally.finish_reasons.append(completion.finish_reason)
                return completion.text
            if _is_refused_for_good(response):
                break

        self.tally.failures.append(_describe_failure(response))
        return ""

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print nothing. lm-eval went away, and its own exit code reports that."""


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        request = json.loads(self.rfile.read(length))
        answer = self.server.answer(self.path, request)

        # lm-eval reads `text` from a completion, and `message` from a chat completion.
        choice = {"index": 0, "text": answer, "message": {"content": answer}}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def relaying(endpoint: Endpoint, request_timeout: float) -> Iterator[Relay]:
    """Serve a relay to `endpoint` on a free port."""
    with Relay(endpoint, request_timeout) as relay:
        thread = threading.Thread(target=relay.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), daemon=True)
        thread.start()
        try:
            yield relay
        finally:
            relay.shutdown()


def _completion_in(response: Response) -> _Completion | None:
    """None if the request failed."""
    if response.status != 200:
        return None
    try:
        choice = json.loads(response.text)["choices"][0]
        text = choice["message"].get("content") if "message" in choice else choice["text"]
        finish_reason = choice.get("finish_reason")
    except UNEXPECTED_JSON:
        return None

    if finish_reason in ("abort", "error"):
        return None
    # A model that spent its budget on reasoning has no content. That is an unanswered question, and no failure.
    return _Completion(str(text or ""), finish_reason)


def _is_refused_for_good(response: Response) -> bool:
    """Whether the server blames the request itself, so that sending it again would not help."""
    return 400 <= response.status < 500 and response.status != _TOO_MANY_REQUESTS


def _describe_failure(response: Response) -> str:
    if not response.status:
        return response.text
    return f"HTTP {response.status}: {response.text[:_MOST_ERROR_CHARACTERS]}"
