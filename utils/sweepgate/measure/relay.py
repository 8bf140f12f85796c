"""A loopback relay between lm-eval and the server.

lm-eval cannot tell a failed request from a wrong answer, and stops at the first that keeps failing.
The relay counts such requests and hands lm-eval an empty answer. It also keeps the API key from it.
"""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from sweepgate.measure.endpoint import Endpoint

_ATTEMPTS = 3


@dataclass
class Tally:
    failures: list[str] = field(default_factory=list)
    finish_reasons: list[str | None] = field(default_factory=list)

    @property
    def done(self) -> int:
        return len(self.failures) + len(self.finish_reasons)


class _Server(ThreadingHTTPServer):
    request_queue_size = 4096

    def handle_error(self, request: Any, client_address: Any) -> None:
        """lm-eval went away, and its own exit code reports that."""


@contextmanager
def relay(endpoint: Endpoint, timeout: float) -> Iterator[tuple[str, Tally]]:
    tally = Tally()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = _answer(endpoint, self.path, request, timeout, tally)
            body = json.dumps({"choices": [{"index": 0, "text": text, "message": {"content": text}}]}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", tally
        finally:
            server.shutdown()


def _answer(endpoint: Endpoint, route: str, request: dict[str, Any], timeout: float, tally: Tally) -> str:
    if isinstance(prompt := request.get("prompt"), list) and len(prompt) == 1:  # ATOM takes only a string
        request["prompt"] = prompt[0]
    for attempt in range(_ATTEMPTS):
        time.sleep(attempt / 2)
        status, body = endpoint.call(route, request, timeout)
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            choice = json.loads(body)["choices"][0]
            # A model that spent its budget on reasoning has no content. That is an unanswered question.
            text = choice["message"].get("content") if "message" in choice else choice["text"]
            if status == 200 and choice.get("finish_reason") not in ("abort", "error"):
                tally.finish_reasons.append(choice.get("finish_reason"))
                return str(text or "")
        if 400 <= status < 500 and status != 429:
            break
    tally.failures.append(f"HTTP {status}: {body[:300]}" if status else body)
    return ""
