"""The timestamps of a streamed reply, and each way in which it can end. Bytes are fed to `Reply` with no socket."""

import asyncio
import json
from unittest.mock import Mock

import pytest

from sweepgate.measure import stream
from sweepgate.measure.stream import Reply, Request

CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
LAST_CHUNK = b"0\r\n\r\n"
# The body of this one ends with the connection.
OK = b"HTTP/1.1 200 OK\r\n\r\n"
DONE = b"data: [DONE]\n\n"
# In place of bytes: the server closes the connection, or it breaks.
CLOSE = None
RESET = ConnectionResetError("reset by peer")


def event(**fields):
    return f"data: {json.dumps(fields)}\n\n".encode()


def token(text="a", finish_reason=None, **fields):
    return event(choices=[{"text": text, "finish_reason": finish_reason}], **fields)


def delta(finish_reason=None, **fields):
    return event(choices=[{"delta": fields, "finish_reason": finish_reason}])


def usage(completion_tokens, **fields):
    return event(choices=[], usage={"completion_tokens": completion_tokens, **fields})


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


@pytest.fixture
def receive(monkeypatch):
    """Sends a request for two tokens at 100 s, and lets one of `arrivals` happen each second after that.

    It returns the record, or None if the reply still waits for more.
    """
    clock = Mock(return_value=100)
    monkeypatch.setattr(stream, "perf_counter", clock)
    monkeypatch.setattr(stream, "_SECONDS_AFTER_DONE", 0)

    async def feed(arrivals, keep_text):
        transport = Mock()
        reply = Reply(Request(index=5, message=b"the request", max_tokens=2), keep_text=keep_text)
        reply.connection_made(transport)
        transport.write.assert_called_once_with(b"the request")
        for arrival in arrivals:
            clock.return_value += 1
            if isinstance(arrival, bytes):
                reply.data_received(arrival)
            else:
                reply.connection_lost(arrival)

        await asyncio.wait([reply.done], timeout=0.001)
        assert transport.abort.called == reply.done.done()
        return reply.done.result() if reply.done.done() else None

    def run(*arrivals, keep_text=False):
        return asyncio.run(feed(arrivals, keep_text))

    return run


def test_tokens_are_timed_as_they_arrive(receive):
    record = receive(
        CHUNKED,  # 101
        chunk(token()),  # 102
        chunk(token()),  # 103
        chunk(b": still here\n\n"),  # 104
        chunk(token() + token("a", "length")),  # 105
        chunk(usage(6, prompt_tokens=30, prompt_tokens_details={"cached_tokens": 16})),  # 106
        chunk(DONE),  # 107
        LAST_CHUNK,  # 108
    )
    assert (record.index, record.failure, record.text) == (5, "", None)
    assert (record.sent_at, record.first_token_at, record.last_token_at, record.ended_at) == (100, 102, 105, 107)
    assert list(record.gaps) == [1, 2, 0]
    assert (record.prompt_tokens, record.cached_tokens, record.output_tokens) == (30, 16, 6)


def test_an_event_is_timed_when_its_line_is_complete(receive):
    line = b'data:{"choices": [{"text": "a"}]}\r\n\r\n'
    record = receive(OK, line[:3], line[3:20], line[20:], line, DONE)
    assert (record.failure, record.first_token_at, record.last_token_at) == ("", 104, 105)


def test_an_event_with_empty_text_is_timed_but_is_no_token(receive):
    record = receive(OK, token(""), token(), token(), token("", "length"), CLOSE)
    assert (record.first_token_at, record.last_token_at, record.ended_at, record.output_tokens) == (102, 105, 106, 2)


@pytest.mark.parametrize("field", ["content", "reasoning_content", "reasoning", "tool_calls"])
def test_a_role_alone_is_not_the_first_token(receive, field):
    text = {"content": None, field: "a"}
    record = receive(OK, delta(role="assistant", content=""), delta(role="assistant", **text), delta(**text), DONE)
    assert (record.failure, record.first_token_at, record.output_tokens) == ("", 103, 2)


@pytest.mark.parametrize("first_event", [delta(content=""), delta("length", role="assistant"), delta()])
def test_any_other_chat_event_is_the_first_token(receive, first_event):
    assert receive(OK, first_event, usage(2), DONE).first_token_at == 102


def test_a_role_after_the_first_token_is_timed(receive):
    assert receive(OK, delta(content="a"), delta(role="assistant"), usage(2), DONE).last_token_at == 103


def test_text_is_kept_on_request(receive):
    assert receive(OK, token("Hel"), token("lo"), DONE, keep_text=True).text == "Hello"


def test_the_latest_usage_counts_even_beside_choices(receive):
    first = token(usage={"completion_tokens": 1, "prompt_tokens": 9})
    second = token(usage={"completion_tokens": 4, "prompt_tokens": 9})
    record = receive(OK, first, second, CLOSE)
    assert (record.failure, record.prompt_tokens, record.output_tokens) == ("", 9, 4)


@pytest.mark.parametrize(
    ("fields", "cached_tokens"),
    [
        ({}, None),
        ({"prompt_tokens": 0, "prompt_tokens_details": None}, None),
        ({"prompt_tokens": None, "prompt_tokens_details": {"cached_tokens": 0}}, 0),
    ],
)
def test_counts_that_the_server_leaves_out_are_unknown(receive, fields, cached_tokens):
    record = receive(OK, token(), token(), usage(None, **fields), DONE)
    assert (record.prompt_tokens, record.cached_tokens, record.output_tokens) == (None, cached_tokens, 2)


def test_each_read_is_a_sign_of_life(receive):
    reads_before = Reply.reads
    receive(OK, token(), token())
    assert Reply.reads == reads_before + 3


TWO_TOKENS = token() + token()
FINISHED = token() + token("a", "length")

SUCCESSES = {
    "a finish reason alone": [CHUNKED, chunk(FINISHED), LAST_CHUNK],
    "usage alone": [CHUNKED, chunk(token() + usage(2)), LAST_CHUNK],
    "[DONE] alone": [CHUNKED, chunk(TWO_TOKENS + DONE), LAST_CHUNK],
    "[DONE] and no last chunk": [CHUNKED, chunk(TWO_TOKENS + DONE), CLOSE],
    "[DONE] on a connection that stays open": [CHUNKED, chunk(TWO_TOKENS + DONE)],
    "a body that ends with its connection": [OK, FINISHED, CLOSE],
    "a body of a stated length": [b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(FINISHED), FINISHED],
    "no line break at the end": [OK, FINISHED.rstrip(), CLOSE],
    "more tokens than asked for": [OK, token(), FINISHED, CLOSE],
    "empty data and named events": [OK, b"data:\n\nevent: message\nid: 1\n", FINISHED, CLOSE],
    "an error that is null": [OK, token(error=None), token("a", "stop"), CLOSE],
}


@pytest.mark.parametrize("case", SUCCESSES)
def test_successes(receive, case):
    record = receive(*SUCCESSES[case])
    assert (record.failure, record.detail) == ("", "")


def test_a_finish_reason_does_not_end_the_reply_before_its_usage(receive):
    assert receive(CHUNKED, chunk(FINISHED)) is None


CLOSED = "the server closed the connection"
NO_TOKEN = "the stream held no token"
NO_ENDING = "it ended with no finish reason, usage or [DONE]"
NO_USAGE = "counting events because the server sent no usage"

# What arrives, the failure, and its detail.
FAILURES = {
    "a refusal": ([b"HTTP/1.1 503 Busy\r\nContent-Length: 10\r\n\r\noverloaded"], "HTTP 503", "overloaded"),
    "tokens under another status": ([b"HTTP/1.1 202 OK\r\n\r\n", FINISHED, CLOSE], "HTTP 202", ""),
    "no answer": ([CLOSE], "cut stream", CLOSED),
    "no last chunk": ([CHUNKED, chunk(FINISHED), CLOSE], "cut stream", CLOSED),
    "less than the stated length": (
        [b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n", FINISHED, CLOSE],
        "cut stream",
        CLOSED,
    ),
    "a reset": ([OK, FINISHED, RESET], "cut stream", "reset by peer"),
    "no ending": ([CHUNKED, chunk(TWO_TOKENS), LAST_CHUNK], "cut stream", NO_ENDING),
    "only a comment": ([OK, b": ping\n\n", DONE], "empty reply", NO_TOKEN),
    "only a role and usage": ([OK, delta(role="assistant"), usage(2), DONE], "empty reply", NO_TOKEN),
    "no stream": ([OK, b'{"id": 1}', CLOSE], "empty reply", '{"id": 1}'),
    "too few by usage": ([OK, TWO_TOKENS, usage(1), DONE], "short reply", "1 of 2 tokens"),
    "none by usage": ([OK, TWO_TOKENS, usage(0), DONE], "short reply", "0 of 2 tokens"),
    "too few events": ([OK, token("a b c"), DONE], "short reply", f"1 of 2 tokens, {NO_USAGE}"),
    "an error field": ([OK, TWO_TOKENS, event(error="died"), DONE], "error event", '{"error": "died"}'),
    "an error object": ([OK, TWO_TOKENS, event(object="error"), DONE], "error event", '{"object": "error"}'),
    "an error event of JSON": ([OK, b"event: error\n", event(code=500)], "error event", '{"code": 500}'),
    "an error event of text": ([OK, b"event: error\r\ndata: died\r\n"], "error event", "died"),
    "an error line": ([OK, FINISHED, b"error: died\n"], "error event", "error: died"),
    "an abort": ([OK, token(), token("a", "abort"), DONE], "error event", "finish_reason is abort"),
    "an error as the reason": ([OK, token(), token("a", "error"), DONE], "error event", "finish_reason is error"),
    "broken JSON": ([OK, b'data: {"choices\n'], "malformed reply", '{"choices'),
    "a count that is no number": ([OK, b'data: {"usage": NaN}\n'], "malformed reply", '{"usage": NaN}'),
    "JSON of another shape": ([OK, b"data: [1]\n"], "malformed reply", "'list' object has no attribute 'get'"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_failures(receive, case):
    arrivals, failure, detail = FAILURES[case]
    record = receive(*arrivals)
    assert (record.failure, record.detail) == (failure, detail)


def test_another_protocol_is_a_malformed_reply(receive):
    record = receive(b"SSH-2.0\r\n")
    assert (record.failure, record.ended_at) == ("malformed reply", 101)


def test_a_line_may_take_up_to_16_mib(receive):
    longest = b"x" * 16 * 2**20
    assert receive(OK, longest) is None
    assert receive(OK, longest + b"x").detail == "a line never ends"


def test_a_long_error_is_cut(receive):
    assert receive(b"HTTP/1.1 500 Error\r\n\r\n", b"abcdefg\n" * 1000, CLOSE).detail == ("abcdefg" * 1000)[:2000]
