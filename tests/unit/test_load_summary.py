"""Every figure of a stored fixed-length result, and each limit on it, from hand-made request records."""

import re
from array import array
from math import sqrt
from types import SimpleNamespace

import pytest

from sweepgate.launch.load import Load
from sweepgate.measure.batch import Batch
from sweepgate.measure.prompts import Prompt, PromptSet
from sweepgate.measure.stream import RequestRecord
from sweepgate.measure.summary import summarise
from sweepgate.measure.worker import Update

LOAD = Load(url="", model="org/model", isl=1024, osl=64, conc=3)
# It takes each letter for a token.
TOKENIZER = SimpleNamespace(name="org/tokenizer", count=len)
UNIX_TIME_OFFSET = 1_700_000_000


def request(*, sent_at=10.0, ttft=0.1, gaps=(0.1,), asked=(100, 20), counted=None, **fields):
    """A prompt and its record. `asked` and `counted` are the prompt's and the reply's tokens, as meant and as seen."""
    prompt_tokens, output_tokens = counted or asked
    last_token_at = sent_at + ttft + sum(gaps)
    fields.setdefault("ended_at", last_token_at + 0.01)
    record = RequestRecord(
        index=0,
        sent_at=sent_at,
        first_token_at=sent_at + ttft,
        last_token_at=last_token_at,
        gaps=array("f", gaps),
        prompt_tokens=prompt_tokens,
        output_tokens=output_tokens,
        **fields,
    )
    return Prompt("", *asked), record


def stored(requests, *, load=LOAD, tokenizer=TOKENIZER, cpu_shares=(0.1,), lags=(), **prompt_set_fields):
    """The JSON that a result of these requests is stored as."""
    prompts = []
    batch = Batch(unix_time_offset=UNIX_TIME_OFFSET)
    for index, (prompt, record) in enumerate(requests):
        record.index = index
        prompts.append(prompt)
        batch.add(Update([record]))
    for lag in lags:
        batch.add(Update(lag=lag))
    for cpu_share in cpu_shares:
        batch.add(Update(cpu_share=cpu_share))
    prompt_set = PromptSet(prompts, warmup=Prompt("", 1, 1), **prompt_set_fields)
    return summarise(load, prompt_set, batch, tokenizer, seed=7).as_data()


def statistics_of(result, latency):
    suffix = f"_{latency}_ms"
    return {name.removesuffix(suffix): value for name, value in result.items() if name.endswith(suffix)}


def five_requests():
    """Four successes, and in their midst a failure whose numbers would show in any figure that counted it.

    request  TTFT  gaps (ms)  E2EL  output tokens  TPOT
    0        100   20, 20      140   5              40 / 4  =  10
    1        200   60          260   4              60 / 3  =  20
    3        400   120, 180    700  11             300 / 10 =  30
    4        900   200        1100   3             200 / 2  = 100
    """
    return [
        request(sent_at=10.5, ttft=0.1, gaps=[0.02, 0.02], asked=(100, 5), counted=(101, 5), cached_tokens=16),
        request(sent_at=10.0, ttft=0.2, gaps=[0.06], asked=(200, 4), counted=(201, 4)),
        request(sent_at=10.1, ttft=1.5, gaps=[2.0], asked=(900, 50), cached_tokens=800, failure="cut stream"),
        request(sent_at=11.0, ttft=0.4, gaps=[0.12, 0.18], asked=(300, 11), counted=(301, 11), ended_at=14.0),
        request(sent_at=12.0, ttft=0.9, gaps=[0.2], asked=(400, 3), counted=(401, 3), cached_tokens=32),
    ]


# The percentile p of n sorted values lies at position p x (n - 1), counted from 0. For four values p90, p99 and p99.9
# lie 0.7, 0.97 and 0.997 of the way from the third to the fourth. For six: 0.5, 0.95 and 0.995 from fifth to sixth.
LATENCIES = {
    # 100, 200, 400, 900
    "ttft": {
        "mean": 1600 / 4,
        "median": (200 + 400) / 2,
        "std": sqrt((300**2 + 200**2 + 0**2 + 500**2) / 4),
        "p90": 400 + 0.7 * 500,
        "p99": 400 + 0.97 * 500,
        "p99.9": 400 + 0.997 * 500,
    },
    # 10, 20, 30, 100
    "tpot": {
        "mean": 160 / 4,
        "median": (20 + 30) / 2,
        "std": sqrt((30**2 + 20**2 + 10**2 + 60**2) / 4),
        "p90": 30 + 0.7 * 70,
        "p99": 30 + 0.97 * 70,
        "p99.9": 30 + 0.997 * 70,
    },
    # 20, 20, 60, 120, 180, 200
    "itl": {
        "mean": 600 / 6,
        "median": (60 + 120) / 2,
        "std": sqrt((80**2 + 80**2 + 40**2 + 20**2 + 80**2 + 100**2) / 6),
        "p90": 180 + 0.5 * 20,
        "p99": 180 + 0.95 * 20,
        "p99.9": 180 + 0.995 * 20,
    },
    # 140, 260, 700, 1100
    "e2el": {
        "mean": 2200 / 4,
        "median": (260 + 700) / 2,
        "std": sqrt((410**2 + 290**2 + 150**2 + 550**2) / 4),
        "p90": 700 + 0.7 * 400,
        "p99": 700 + 0.97 * 400,
        "p99.9": 700 + 0.997 * 400,
    },
}


@pytest.mark.parametrize("latency", LATENCIES)
def test_every_statistic_of_every_latency(latency):
    assert statistics_of(stored(five_requests()), latency) == pytest.approx(LATENCIES[latency])


def test_every_other_field():
    result = stored(five_requests(), cpu_shares=[0.25, 0.5, 0.125], lags=[0.001, 0.002, 0.009])
    assert re.fullmatch(r"20\d{6}-\d{6}", result.pop("date"))
    assert {name: value for name, value in result.items() if not name.endswith("_ms")} == {
        "version": 1,
        "backend": "openai",
        "model_id": "org/model",
        "tokenizer_id": "org/tokenizer",
        "chat_template": False,
        "seed": 7,
        "max_concurrency": 3,
        "input_len_range": [819, 1024],  # 0.8 x 1024 = 819.2
        "output_len_range": [51, 64],  # 0.8 x 64 = 51.2
        "best_of": 1,
        "request_rate": "inf",
        "burstiness": 1.0,
        "request_goodput:": None,
        # Request 1 was sent first, at 10 s, and request 3 ended last, at 14 s.
        "duration": 4.0,
        "benchmark_start_time_unix": UNIX_TIME_OFFSET + 10,
        "benchmark_end_time_unix": UNIX_TIME_OFFSET + 14,
        "num_prompts": 5,
        "sent": 5,
        "completed": 4,
        "failed": 1,
        "failures": [{"reason": "cut stream", "count": 1, "example": ""}],
        "input_lens": [100, 200, 900, 300, 400],
        "server_input_lens": [101, 201, 900, 301, 401],
        "output_lens": [5, 4, 0, 11, 3],
        "total_input_tokens": 100 + 200 + 300 + 400,
        "total_output_tokens": 5 + 4 + 11 + 3,
        "total_cached_tokens": 16 + 32,
        "request_throughput": 4 / 4,
        "output_throughput": 23 / 4,
        "total_token_throughput": (1000 + 23) / 4,
        "client": pytest.approx({"processes": 3, "cpu_share": 0.5, "mean_lag_ms": 12 / 3, "max_lag_ms": 9}),
        "valid": False,
        "invalid_reasons": ["1 of 5 requests failed (1 x cut stream: )"],
        "notes": [],
    }


def test_the_time_of_failed_requests_is_part_of_the_duration():
    first = request(sent_at=2.0, ended_at=3.0, failure="HTTP 503")
    last = request(sent_at=11.0, ended_at=12.0, failure="HTTP 503")
    result = stored([first, request(), last])
    assert result["duration"] == 12 - 2
    assert result["request_throughput"] == 1 / 10
    assert result["output_throughput"] == 20 / 10
    assert result["total_token_throughput"] == (100 + 20) / 10


def test_a_chat_load_is_labelled_as_one():
    load = Load(url="", model="m", isl=15, osl=1, conc=1, endpoint="chat", range_ratio=0.5)
    result = stored([request()], load=load, templated=True)
    assert (result["backend"], result["chat_template"]) == ("openai-chat", True)
    # 7.5 is rounded down, and no length is 0.
    assert (result["input_len_range"], result["output_len_range"]) == ([7, 15], [1, 1])


def test_without_a_tokenizer_the_servers_prompt_counts_are_used():
    result = stored(five_requests(), tokenizer=None)
    assert result["tokenizer_id"] is None
    assert result["input_lens"] == [101, 201, 900, 301, 401]
    assert result["total_input_tokens"] == 101 + 201 + 301 + 401
    assert result["total_token_throughput"] == (1004 + 23) / 4


def test_one_uncounted_prompt_leaves_total_throughput_unknown():
    result = stored([request(cached_tokens=90), request(counted=(None, 20))], tokenizer=None)
    assert "total_input_tokens" not in result
    assert "total_token_throughput" not in result
    assert result["total_output_tokens"] == 40
    assert result["valid"]
    assert result["notes"] == [
        "the server does not count prompt tokens, so total throughput is unknown; use a tokenizer"
    ]


def test_a_failed_requests_uncounted_prompt_does_not_matter():
    result = stored([request(), request(counted=(None, 0), failure="HTTP 503")], tokenizer=None)
    assert (result["total_input_tokens"], result["notes"]) == (100, [])


def test_what_was_not_measured_is_absent_and_a_zero_is_kept():
    result = stored([request()])
    assert "total_cached_tokens" not in result
    assert result["client"] == {"processes": 1, "cpu_share": 0.1}
    assert stored([request(cached_tokens=0)])["total_cached_tokens"] == 0


def test_a_batch_with_no_success_has_no_figures():
    result = stored([request(failure="HTTP 503")], tokenizer=None)
    assert (result["completed"], result["valid"], result["notes"]) == (0, False, [])
    assert [name for name in result if name.endswith(("_ms", "_throughput", "_tokens"))] == []


def test_tpot_needs_two_tokens_in_two_reads():
    one_token = request(gaps=[0.5], asked=(100, 1))
    one_read = request(gaps=[0.0], asked=(100, 20))
    two_tokens = request(gaps=[0.03], asked=(100, 2))
    assert stored([one_token, one_read, two_tokens])["mean_tpot_ms"] == pytest.approx(30)


def test_replies_of_one_event_have_no_tpot_or_itl():
    result = stored([request(ttft=0.25, gaps=[])])
    assert (result["mean_ttft_ms"], result["mean_e2el_ms"]) == (250, 250)
    assert statistics_of(result, "tpot") == statistics_of(result, "itl") == {}


def test_the_deviation_of_many_gaps_counts_each_once():
    # Every gap is 125 ms from the mean of 250 ms.
    result = stored([request(gaps=[0.125] * 10_000 + [0.375] * 10_000)])
    assert (result["mean_itl_ms"], result["std_itl_ms"]) == pytest.approx((250, 125))


def test_failures_are_grouped_by_reason_with_the_commonest_first():
    requests = [
        request(failure="cut stream", detail="x" * 301),
        request(failure="HTTP 503", detail="first"),
        request(failure="HTTP 503", detail="second"),
    ]
    assert stored(requests)["failures"] == [
        {"reason": "HTTP 503", "count": 2, "example": "first"},
        {"reason": "cut stream", "count": 1, "example": "x" * 300},
    ]


# 2 of 40 are exactly 5%, and 2 of 39 are 5.1%.
@pytest.mark.parametrize(("sent", "reasons"), [(40, []), (39, ["2 of 39 requests failed (2 x HTTP 503: busy)"])])
def test_at_most_five_percent_may_fail(sent, reasons):
    requests = [request() for _ in range(sent - 2)]
    requests += [request(failure="HTTP 503", detail="busy") for _ in range(2)]
    result = stored(requests)
    assert (result["valid"], result["invalid_reasons"]) == (not reasons, reasons)


def counted_as(*counts, **prompt_set_fields):
    """The result of requests that were each meant to have 1000 prompt and 200 output tokens."""
    return stored([request(asked=(1000, 200), counted=counted) for counted in counts], **prompt_set_fields)


@pytest.mark.parametrize(
    ("counts", "valid"),
    [
        ([(1008, 200)], True),
        ([(1009, 200)], False),
        ([(992, 200)], True),
        ([(991, 200)], False),
        ([(1000, 208)], True),
        ([(1000, 209)], False),
        # The limit is on the average: (16 + 0) / 2 = 8, and (17 + 0) / 2 = 8.5.
        ([(1016, 200), (1000, 200)], True),
        ([(1017, 200), (1000, 200)], False),
        # Too many and too few do not cancel out.
        ([(1009, 200), (991, 200)], False),
        # A prompt that the server did not count is no part of the average.
        ([(None, 200), (1000, 200)], True),
        ([(None, 200), (1009, 200)], False),
    ],
)
def test_lengths_may_be_off_by_eight_tokens_on_average(counts, valid):
    assert counted_as(*counts)["valid"] is valid


@pytest.mark.parametrize(
    ("counts", "valid"),
    [
        ([(1104, 200)], True),  # 96 + 8
        ([(1105, 200)], False),
        # A template makes no prompt shorter and no reply longer.
        ([(992, 200)], True),
        ([(991, 200)], False),
        ([(1000, 209)], False),
        # One prompt's unused allowance does not go to another: (0 + 17) / 2 = 8.5.
        ([(1048, 200), (1113, 200)], False),
    ],
)
def test_an_unseen_chat_template_may_add_96_more(counts, valid):
    assert counted_as(*counts, unseen_template=True)["valid"] is valid


def test_wrong_lengths_are_reported_as_averages():
    assert counted_as((1100, 220), (1300, 240))["invalid_reasons"] == [
        "the server counted 1,200 prompt tokens a request where 1,000 were meant",
        "the server counted 230 output tokens a request where 200 were meant",
    ]


def test_the_lengths_and_text_of_failed_requests_are_not_judged():
    requests = [request() for _ in range(19)]
    requests.append(request(counted=(5000, 5000), text="", failure="error event"))
    result = stored(requests)
    assert (result["valid"], result["notes"]) == (True, [])


@pytest.mark.parametrize(
    ("seconds", "cpu_shares", "lags", "evidence"),
    [
        (2, [0.8], [], None),
        (2, [0.1, 0.81], [], "81% of a core, 0 ms lag"),
        (2, [0.5, 0.5], [], None),
        # Mean lags of 250 / 5 = 50 ms and 255 / 5 = 51 ms.
        (2, [0.1], [0.25, 0, 0, 0, 0], None),
        (2, [0.1], [0.255, 0, 0, 0, 0], "10% of a core, 51 ms lag"),
        (1, [0.9], [0.1], None),
        (1.01, [0.9], [0.1], "90% of a core, 100 ms lag"),
    ],
)
def test_a_busy_client_is_noted_in_a_batch_of_over_a_second(seconds, cpu_shares, lags, evidence):
    result = stored([request(sent_at=10, ended_at=10 + seconds)], cpu_shares=cpu_shares, lags=lags)
    note = f"the client was a bottleneck ({evidence}), so latencies are overstated; give it more cores"
    assert result["notes"] == ([note] if evidence else [])
    assert result["valid"]


@pytest.mark.parametrize(
    ("tokenizer", "text", "visible"),
    [
        (TOKENIZER, "x" * 100, None),
        (TOKENIZER, "x" * 99, 99),
        (TOKENIZER, "", 0),
        # Without a tokenizer: the words, or a quarter of the characters if that is more.
        (None, "a " * 100, None),
        (None, "a " * 99, 99),
        (None, "x" * 400, None),
        (None, "x" * 399, 99),
    ],
    ids=lambda value: len(value) if isinstance(value, str) else None,
)
def test_text_of_under_half_the_counted_tokens_is_noted(tokenizer, text, visible):
    sampled = request(asked=(100, 200), text=text)
    not_sampled = request(asked=(100, 200))
    result = stored([sampled, not_sampled], tokenizer=tokenizer)
    note = f"the text of sampled replies holds about {visible} tokens where the server counted 200"
    assert result["notes"] == ([] if visible is None else [note])
    assert result["valid"]


def test_the_sampled_replies_are_counted_together():
    result = stored([request(text="xxx"), request(text="xxxx")])
    assert result["notes"] == ["the text of sampled replies holds about 7 tokens where the server counted 40"]


@pytest.mark.parametrize(
    ("cached", "notes"), [(100, []), (101, ["101 prompt tokens came from the server's prefix cache"])]
)
def test_over_a_tenth_of_cached_prompt_tokens_is_noted(cached, notes):
    result = stored([request(asked=(500, 20), cached_tokens=cached), request(asked=(500, 20))])
    assert (result["valid"], result["notes"]) == (True, notes)


def test_notes_on_the_prompts_come_first():
    result = stored([request(cached_tokens=99)], notes=["plain prompts"])
    assert result["notes"] == ["plain prompts", "99 prompt tokens came from the server's prefix cache"]
