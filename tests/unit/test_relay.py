"""What the relay tells lm-eval, and what it counts, for each thing that a server may answer."""

import json
from unittest.mock import Mock

import pytest

from sweepgate.measure import relay as relay_module
from sweepgate.measure.endpoint import Endpoint, Response
from sweepgate.measure.relay import Relay, Tally, relaying


def completion(status=200, **choice):
    return Response(status, json.dumps({"choices": [choice]}))


ANSWER = completion(text="42", finish_reason="stop")
BUSY = Response(503, "busy")


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds that the relay would have slept."""
    pauses = []
    monkeypatch.setattr(relay_module, "sleep", pauses.append)
    return pauses


def relayed(*responses):
    """The answer and the tally after one request, for which the relay must use up exactly these responses."""
    endpoint = Mock()
    endpoint.call.side_effect = responses
    with Relay(endpoint, request_timeout=9) as relay:
        answer = relay.answer("/v1/completions", {"prompt": "?"})
    assert endpoint.call.call_count == len(responses)
    return answer, relay.tally


@pytest.mark.parametrize(
    ("response", "answer", "finish_reason"),
    [
        (ANSWER, "42", "stop"),
        (completion(message={"content": "42"}), "42", None),
        (completion(message={"content": None, "reasoning_content": "42"}, finish_reason="length"), "", "length"),
    ],
)
def test_an_answer_is_passed_on_and_counted(response, answer, finish_reason):
    assert relayed(response) == (answer, Tally(finish_reasons=[finish_reason]))


@pytest.mark.parametrize(
    "failure",
    [
        Response(0, "timed out"),
        Response(399, ""),
        Response(429, "slow down"),
        Response(500, "error"),
        Response(200, "not JSON"),
        Response(200, '{"choices": []}'),
        completion(500, text="42"),
        completion(text="4", finish_reason="abort"),
        completion(text="4", finish_reason="error"),
    ],
)
def test_a_third_attempt_that_succeeds_is_no_failure(failure):
    assert relayed(failure, failure, ANSWER) == ("42", Tally(finish_reasons=["stop"]))


def test_three_failed_attempts_are_one_failure(pauses):
    assert relayed(BUSY, BUSY, Response(502, "x" * 301)) == ("", Tally(failures=["HTTP 502: " + "x" * 300]))
    assert pauses == [0, 0.5, 1]


def test_no_answer_is_recorded_without_a_status():
    assert relayed(BUSY, BUSY, Response(0, "timed out")) == ("", Tally(failures=["timed out"]))


@pytest.mark.parametrize("status", [400, 428, 430, 499])
def test_a_bad_request_is_not_repeated(status):
    assert relayed(Response(status, "bad")) == ("", Tally(failures=[f"HTTP {status}: bad"]))


def test_the_tally_counts_all_requests_and_the_cut_off_answers():
    tally = Tally(failures=["busy"], finish_reasons=["length", "stop", None, "length"])
    assert (tally.done, tally.truncated) == (5, 2)


@pytest.mark.parametrize(("prompt", "forwarded"), [(["one"], "one"), (["one", "two"], ["one", "two"]), ("?", "?")])
def test_a_request_is_forwarded_over_loopback(prompt, forwarded):
    endpoint = Mock()
    endpoint.call.return_value = ANSWER
    with relaying(endpoint, request_timeout=9) as relay:
        assert relay.server_address[0] == "127.0.0.1"
        response = Endpoint.parse(relay.url).call("/v1/completions", {"prompt": prompt, "seed": 1})

    endpoint.call.assert_called_once_with("/v1/completions", {"prompt": forwarded, "seed": 1}, 9)
    assert response.status == 200
    assert json.loads(response.text) == {"choices": [{"index": 0, "text": "42", "message": {"content": "42"}}]}
