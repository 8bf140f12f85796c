"""The load client: what it sends, and every known way of fooling it."""

import json

import pytest

from helpers import cli, json_lines
from sweepgate.base.ports import reserved_port
from sweepgate.launch.load import Load
from sweepgate.measure.prompts import draw_lengths, make_prompts
from sweepgate.measure.tokenizer import Tokenizer

TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}USER {{ m.content }}{% generation %} BOT{% endgeneration %}{% endfor %}"
)


@pytest.fixture
def bench(tmp_path):
    def run(url, flags="", tokenizer=("--no-tokenizer",)):
        sizes = "--model m --isl 64 --osl 32 --conc 4 --num-prompts 8 --warmups 0"
        done = cli("bench", "--url", url, *tokenizer, *f"{sizes} {flags}".split(), "--output", tmp_path / "raw.json")
        result = json.loads((tmp_path / "raw.json").read_text())
        assert done.code == (not result["valid"])
        return result

    return run


def test_lengths_are_drawn_as_inferencex_draws_them():
    inputs, outputs = draw_lengths(1024, 1024, 40, 0.8)
    assert (sum(inputs), sum(outputs), inputs[:4]) == (37068, 36709, [991, 866, 936, 1011])


@pytest.mark.parametrize("templated", [False, True])
def test_prompts_encode_to_their_lengths(tokenizer_folder, templated):
    (tokenizer_folder / "tokenizer_config.json").write_text(
        json.dumps({"chat_template": TEMPLATE, "bos_token": "<|end|>"})
    )
    tokenizer = Tokenizer(str(tokenizer_folder))
    load = Load("", "m", 300, 8, 20, use_chat_template=templated, range_ratio=1)
    prompts = make_prompts(load, tokenizer, 1).prompts
    assert all(prompt.tokens == tokenizer.count(prompt.text) for prompt in prompts)
    assert all(abs(prompt.tokens - 300) <= 4 * templated for prompt in prompts)
    assert all(prompt.text.startswith("<|end|>USER ") == templated for prompt in prompts)


def test_a_missing_template_gives_plain_prompts_and_says_so(tokenizer_folder):
    workload = make_prompts(Load("", "m", 30, 8, 1, use_chat_template=True), Tokenizer(str(tokenizer_folder)), 1)
    assert workload.notes == ["no chat template was found, so the prompts are plain"]


@pytest.mark.parametrize("endpoint", ["completions", "chat"])
@pytest.mark.parametrize(
    "dialect", ["vllm", "sglang", "reasoning", "atom", "llama.cpp", "transformers", "no-usage", "fragments"]
)
def test_every_dialect_gives_exact_counts_and_no_early_first_token(bench, server, dialect, endpoint):
    result = bench(server(f"--dialect {dialect} --ttft 0.1"), f"--endpoint {endpoint}")
    inputs, outputs = draw_lengths(64, 32, 8, 0.8)
    assert (result["valid"], result["sent"], result["output_lens"]) == (True, 8, outputs)
    assert result.get("total_input_tokens") == (None if dialect == "no-usage" else sum(inputs))
    assert result["median_ttft_ms"] >= 100  # the role-only event comes at once
    assert (result["input_len_range"], result["client"]["processes"]) == ([51, 64], 1)


@pytest.mark.parametrize(
    ("fault", "reason", "words"),
    [
        ("error", "error event", "engine died"),
        ("abort", "error event", "abort"),
        ("cut", "cut stream", "closed"),
        ("short", "short reply", "tokens"),
        ("503", "HTTP 503", "overloaded"),
    ],
)
def test_a_failed_request_is_counted_and_never_timed(bench, server, fault, reason, words):
    result = bench(server(f"--fault {fault}"))
    [failure] = result["failures"]
    assert (result["valid"], result["completed"], result["failed"], failure["reason"]) == (False, 0, 8, reason)
    assert words in failure["example"]
    assert not [name for name in result if name.endswith(("_ms", "_throughput"))]


@pytest.mark.parametrize(("every", "failed", "valid"), [(25, 1, True), (20, 2, True), (13, 3, False)])
def test_more_than_five_percent_of_failures_is_invalid(bench, server, every, failed, valid):
    result = bench(server(f"--fault 503 --every {every}"), "--num-prompts 40")
    assert (result["sent"], result["completed"], result["failed"], result["valid"]) == (40, 40 - failed, failed, valid)


def test_no_server_is_a_failure(bench):
    with reserved_port() as port:
        assert bench(f"http://127.0.0.1:{port}")["failures"][0]["reason"] == "no connection"


def test_a_hung_server_is_given_up_on(bench, server):
    assert bench(server("--fault hang"), "--timeout 0.3")["invalid_reasons"] == ["the server sent nothing for 0.3 s"]


@pytest.mark.parametrize(("fault", "kind"), [("inflated", "prompt"), ("long", "output")])
def test_counts_that_differ_from_the_label_are_invalid(bench, server, fault, kind):
    [reason] = bench(server(f"--fault {fault}"))["invalid_reasons"]
    assert f"{kind} tokens a request" in reason


@pytest.mark.parametrize(("fault", "words"), [("thin", "where the server counted"), ("cached", "prefix cache")])
def test_doubtful_counts_are_used_and_flagged(bench, server, fault, words):
    result = bench(server(f"--fault {fault}"), "--range-ratio 1")
    assert result["total_output_tokens"] == 8 * 32
    assert any(words in note for note in result["notes"])


@pytest.mark.parametrize("processes", [1, 3])
def test_concurrency_is_held_and_never_exceeded(bench, server, tmp_path, processes):
    result = bench(server(f"--ttft 0.3 --record {tmp_path}/seen"), f"--conc 5 --num-prompts 10 --processes {processes}")
    assert max(request["_in_flight"] for request in json_lines(tmp_path / "seen")) == 5
    assert (result["completed"], result["client"]["processes"]) == (10, processes)
    assert 0 < result["client"]["cpu_share"] < 1.1
    assert "mean_lag_ms" in result["client"]


def test_warm_ups_and_earlier_runs_leave_nothing_to_reuse(bench, server, tmp_path):
    url = server(f"--record {tmp_path}/seen")
    bench(url)
    result = bench(url, "--warmups 4")
    requests = json_lines(tmp_path / "seen")
    assert len({request["prompt"][:40] for request in requests}) == 8 + 1 + 8
    assert (result["sent"], result["total_output_tokens"]) == (8, sum(r["max_tokens"] for r in requests[12:]))
    assert [request["_in_flight"] for request in requests][12] == 1  # the warm-up had drained


def test_a_key_is_sent_only_when_asked_for_and_never_stored(bench, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    url = server(f"--fault 503 --record {tmp_path}/seen")
    bench(url)
    assert "sk-very-secret" not in json.dumps(bench(url, "--api-key-env OPENAI_API_KEY"))
    assert [request["_authorization"] for request in json_lines(tmp_path / "seen")] == [""] * 8 + [
        "Bearer sk-very-secret"
    ] * 8
