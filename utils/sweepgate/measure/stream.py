"""One streamed reply: timestamps on arrival, and every way in which it can be a failure."""

import asyncio
from array import array
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import httptools
from pydantic_core import from_json

_TEXT_FIELDS = ("content", "reasoning_content", "reasoning", "tool_calls")
_MOST_ERROR_BYTES = 2000
_MOST_LINE_BYTES = 2**24


@dataclass
class RequestRecord:
    index: int
    # Readings of `perf_counter`, which all processes of a machine share.
    sent: float
    first: float = 0
    last: float = 0
    ended: float = 0
    gaps: "array[float]" = field(default_factory=lambda: array("f"))
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int = 0
    text: str | None = None
    # A few fixed words to count by, and the server's own.
    failure: str = ""
    detail: str = ""


class Reply(asyncio.Protocol):
    """Works in the socket's callback. A task that woke up for each token would cost twice the CPU."""

    reads = 0  # of all replies in this process: a sign of life

    def __init__(self, index: int, request: bytes, wanted: int, keep_text: bool) -> None:
        self.request, self.wanted = request, wanted
        self.done: asyncio.Future[RequestRecord] = asyncio.get_running_loop().create_future()
        self.parser: Any = httptools.HttpResponseParser(self)
        self.transport: asyncio.Transport | None = None
        self.pieces: list[str] | None = [] if keep_text else None
        self.status = self.events_with_text = 0
        self.framed = self.finished = self.error_follows = False
        self.counted: int | None = None
        self.partial = self.other = b""
        self.now = perf_counter()
        self.outcome = RequestRecord(index, self.now)

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        transport.write(self.request)

    def data_received(self, data: bytes) -> None:
        self.now = perf_counter()
        Reply.reads += 1
        try:
            self.parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self.end("malformed reply", str(error.__context__ or error))

    def connection_lost(self, exc: Exception | None) -> None:
        if self.status and not (exc or self.framed):  # a body with no stated length ends with its connection
            self.on_message_complete()
        self.end("cut stream", str(exc or "the server closed the connection"))

    def on_header(self, name: bytes, value: bytes) -> None:
        self.framed |= name.lower() in (b"content-length", b"transfer-encoding")

    def on_headers_complete(self) -> None:
        self.status = self.parser.get_status_code()

    def on_body(self, body: bytes) -> None:
        lines = (self.partial + body).split(b"\n")
        self.partial = lines.pop()
        for line in lines:
            if line[:5] == b"data:":
                self.event(line[5:])
            elif line:
                self.other_line(line)
        if len(self.partial) > _MOST_LINE_BYTES:
            self.end("malformed reply", "a line never ends")

    def on_message_complete(self) -> None:
        if self.done.done():
            return
        self.on_body(b"\n")
        outcome, other = self.outcome, self.other.decode(errors="replace").strip()
        # Without usage, events are the only evidence of tokens. They never count too many.
        outcome.output_tokens = self.events_with_text if self.counted is None else self.counted
        if self.status != 200:
            self.end(f"HTTP {self.status}", other)
        elif not outcome.first:
            self.end("empty reply", other or "the stream held no token")
        elif not self.finished and self.counted is None:
            self.end("cut stream", "it ended with no finish reason, usage or [DONE]")
        elif outcome.output_tokens < self.wanted:
            basis = "" if self.counted is not None else ", counting events because the server sent no usage"
            self.end("short reply", f"{outcome.output_tokens} of {self.wanted} tokens{basis}")
        else:
            self.end()

    def other_line(self, line: bytes) -> None:
        if line.startswith(b"error:"):  # llama.cpp's older form
            self.end("error event", line.decode(errors="replace"))
        elif line.startswith(b"event:"):
            self.error_follows = line[6:].strip() == b"error"
        elif len(self.other) < _MOST_ERROR_BYTES and not line.startswith(b":") and line.strip():
            self.other += line[:_MOST_ERROR_BYTES]

    def event(self, data: bytes) -> None:
        try:
            event = from_json(data, allow_inf_nan=False)
        except ValueError:
            self.not_json(data.strip())
            return
        if event.get("error") or event.get("object") == "error" or self.error_follows:
            self.end("error event", data.decode(errors="replace"))
        if choices := event.get("choices"):
            self.choice(choices[0])
        if usage := event.get("usage"):  # llama.cpp and transformers put it beside `choices`
            self.usage(usage)

    def not_json(self, data: bytes) -> None:
        if data == b"[DONE]":
            # The reply is whole, whatever becomes of the connection.
            self.finished, self.framed, self.outcome.ended = True, False, self.now
            asyncio.get_running_loop().call_later(1, self.on_message_complete)
        elif data:
            self.end(
                "error event" if self.error_follows else "malformed reply",
                data[:_MOST_ERROR_BYTES].decode(errors="replace"),
            )

    def choice(self, choice: dict[str, Any]) -> None:
        text, reason = choice.get("text"), choice.get("finish_reason")
        if text is None and (delta := choice.get("delta")):
            text = next(filter(None, map(delta.get, _TEXT_FIELDS)), None)
            if not (text or reason or self.outcome.first) and delta.get("role"):
                return  # sent before the model has produced anything
        outcome = self.outcome
        if outcome.first:
            outcome.gaps.append(self.now - outcome.last)
        else:
            outcome.first = self.now
        outcome.last = self.now
        if text:
            self.events_with_text += 1
            if self.pieces is not None:
                self.pieces.append(str(text))
        if reason:
            self.finished = True
            if reason in ("abort", "error"):
                self.end("error event", f"finish_reason is {reason}")

    def usage(self, usage: dict[str, Any]) -> None:
        if usage.get("completion_tokens") is not None:
            self.counted = int(usage["completion_tokens"])
        self.outcome.prompt_tokens = int(usage.get("prompt_tokens") or 0) or None
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
        self.outcome.cached_tokens = None if cached is None else int(cached)

    def end(self, failure: str = "", detail: str = "") -> None:
        if self.done.done():
            return
        outcome = self.outcome
        outcome.failure, outcome.detail = failure, detail.strip()[:_MOST_ERROR_BYTES]
        outcome.ended = outcome.ended or perf_counter()
        outcome.text = None if self.pieces is None else "".join(self.pieces)
        self.done.set_result(outcome)
        if self.transport:
            self.transport.abort()
