"""Reading a server's address, its health, and the probe's decision. Nothing here opens a connection."""

import json
from unittest.mock import Mock

import pytest

from sweepgate.base.findings import InputError
from sweepgate.measure.endpoint import Endpoint, Response
from sweepgate.measure.probe import probe


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("localhost:8000", "http://localhost:8000"),
        ("http://localhost/", "http://localhost:80"),
        ("https://localhost/v1", "https://localhost:443"),
        ("http://[::1]:8000/v1/completions", "http://[::1]:8000"),
        ("http://localhost:8000/team/v1/chat/completions/", "http://localhost:8000/team"),
        ("http://localhost:8000/v1/team", "http://localhost:8000/v1/team"),
    ],
)
def test_addresses(given, url):
    assert Endpoint.parse(given).url == url


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ("localhost:port", "is not a URL"),
        ("ftp://localhost", "is not an HTTP URL"),
        ("http://", "is not an HTTP URL"),
        ("http://localhost/a b", "is not an HTTP URL"),
        ("http://me:secret@localhost", "holds credentials or a query"),
        ("http://localhost?key=secret", "holds credentials or a query"),
    ],
)
def test_bad_addresses(given, problem):
    with pytest.raises(InputError, match=problem):
        Endpoint.parse(given)


def test_a_key_is_sent_and_never_shown(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "sk-secret\n")
    endpoint = Endpoint.parse("localhost", "MY_API_KEY")
    assert endpoint.headers["Authorization"] == "Bearer sk-secret"
    assert endpoint.without_key("wrong key sk-secret") == "wrong key [API key]"
    assert "secret" not in repr(endpoint)


@pytest.mark.parametrize("key", ["", " ", "two\nlines", "clé"])
def test_a_key_must_fit_in_a_header(monkeypatch, key):
    monkeypatch.setenv("MY_API_KEY", key)
    with pytest.raises(InputError, match="holds no key"):
        Endpoint.parse("localhost", "MY_API_KEY")


@pytest.mark.parametrize(("tls", "connection_type"), [(False, "HTTPConnection"), (True, "HTTPSConnection")])
def test_a_call_goes_below_the_prefix_and_its_answer_loses_the_key(monkeypatch, tls, connection_type):
    connection = Mock()
    connection.getresponse.return_value = Mock(status=401, read=lambda size: b"wrong key sk-secret")
    for name in ("HTTPConnection", "HTTPSConnection"):
        monkeypatch.setattr(f"http.client.{name}", Mock(return_value=connection) if name == connection_type else None)
    endpoint = Endpoint("127.0.0.1", 8000, tls, prefix="/team", api_key="sk-secret")

    assert endpoint.call("/route", {"a": 1}) == (401, "wrong key [API key]")
    connection.request.assert_called_once_with("POST", "/team/route", b'{"a": 1}', endpoint.headers)

    connection.request.side_effect = ConnectionRefusedError("refused")
    assert endpoint.call("/route") == (0, "refused")


@pytest.mark.parametrize(
    ("health", "models", "healthy"),
    [(200, 500, True), (503, 200, False), (0, 200, False), (404, 200, True), (404, 503, False)],
)
def test_only_a_server_without_the_health_route_is_asked_for_its_models(monkeypatch, health, models, healthy):
    statuses = {"/ready": health, "/v1/models": models}
    monkeypatch.setattr(Endpoint, "call", lambda self, route, timeout: Response(statuses[route], ""))
    assert Endpoint("127.0.0.1", 8000).is_healthy("/ready") is healthy


def completion(**choice):
    return Response(200, json.dumps({"choices": [choice]}))


GARBAGE = completion(text="!" * 50)


def probed(responses, *, otherwise=GARBAGE):
    """Probe a server that gives each of `responses` to the text that holds its key."""

    def call(route, request, timeout):
        for cue, response in responses.items():
            if cue in request["prompt"]:
                return response
        return otherwise

    return probe(Mock(call=call), "m", chat=False, timeout=1)


@pytest.mark.parametrize(
    ("cue", "answer"), [("France", " Paris."), ("5, 6,", " 7, 8"), ("Tuesday", " WEDNESDAY"), ("green", " blue")]
)
def test_one_right_answer_is_enough(cue, answer):
    assert probed({cue: completion(text=answer)}).sane is True
    assert probed({cue: completion(text=answer)}, otherwise=Response(500, "")).sane is True


def test_garbage_is_quoted():
    quote = "!" * 40
    assert probed({}) == (False, f"'The capital of France is' gave '{quote}'; '1, 2, 3, 4, 5, 6,' gave '{quote}'")


@pytest.mark.parametrize(
    "responses",
    [
        {"Tuesday": completion(text=" Paris")},
        {"France": Response(500, "Paris")},
        {"France": Response(200, "Paris")},
        {"France": Response(200, '{"id": "Paris", "choices": []}')},
    ],
)
def test_the_right_word_in_the_wrong_place_does_not_count(responses):
    assert probed(responses).sane is False


def test_a_server_that_answers_nothing_is_not_judged():
    found = probed({"France": Response(401, "x" * 201)}, otherwise=Response(0, "timed out"))
    assert found == (None, "HTTP 401: " + "x" * 200)


STREAM = 'data: {"choices": [{"delta": {"content": "Pa"}}]}\n\ndata: {"choices": [{"text": "ris"}]}\n\ndata: [DONE]\n'


@pytest.mark.parametrize(
    "response",
    [
        completion(message={"content": "Paris"}),
        completion(message={"content": None, "reasoning_content": "Paris"}),
        completion(message={"content": "Hm", "reasoning": "Paris"}),
        Response(200, STREAM),
    ],
)
def test_the_answer_may_be_a_message_reasoning_or_a_stream(response):
    assert probed({"France": response}).sane is True


@pytest.mark.parametrize(
    ("chat", "route", "fields"),
    [
        (False, "/v1/completions", {"prompt": "The capital of France is", "max_tokens": 8}),
        (
            True,
            "/v1/chat/completions",
            {
                "messages": [{"role": "user", "content": "Continue this text: The capital of France is"}],
                "max_tokens": 128,
            },
        ),
    ],
)
def test_what_the_probe_sends(chat, route, fields):
    sent = []
    probe(Mock(call=lambda *arguments: sent.append(arguments) or GARBAGE), "m", chat=chat, timeout=7)
    assert len(sent) == 4
    assert (route, {"model": "m", "temperature": 0, **fields}, 7) in sent
