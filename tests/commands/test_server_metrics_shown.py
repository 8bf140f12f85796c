"""Server metrics from a scripted `/metrics`: how they are read, and where they end up."""

import csv
import json
import sys
import threading
import time
from dataclasses import replace

import pytest

from helpers import MASTER, ROOT, SCRIPT, cli, eventually, script, small
from metrics_server import metrics_server, vllm_page
from sweepgate.base.ports import reserved_port
from sweepgate.measure import server_metrics, server_window
from sweepgate.measure.endpoint import Endpoint
from sweepgate.measure.server_metrics import pause_after, scraping

BENCH = [
    "--model",
    "m",
    "--no-tokenizer",
    "--isl",
    "64",
    "--osl",
    "8",
    "--conc",
    "2",
    "--num-prompts",
    "4",
    "--warmups",
    "3",
]


def one_request(*servers, endpoints=None, decoders=()):
    """The metrics of a window with one request on each server, after another as the warm-up."""
    with scraping(endpoints or [server.endpoint for server in servers], decoders) as scrapes:
        for server in servers:
            server.count(1000, 50)
        scrapes.mark()
        start = time.time()
        for server in servers:
            server.count(100, 10)
        return scrapes.between(start, time.time())


def test_bench_counts_neither_the_warm_up_nor_an_earlier_point(tmp_path):
    with metrics_server() as server:
        server.count(5000, 5000)
        done = cli("bench", "--url", server.url, *BENCH, "--output", tmp_path / "raw.json")
    raw = json.loads((tmp_path / "raw.json").read_text())
    assert (raw["server"]["preemptions"], raw["server"]["hit_rate"]) == (4, 0.25)
    assert raw["server"]["generated_tokens"] == raw["total_output_tokens"]
    assert raw["total_cached_tokens"] == round(raw["total_input_tokens"] / 4)
    assert "Cache hits" in done.out and "Accepted" not in done.out
    assert "| 25.0% | 4 |" in cli("report", tmp_path / "raw.json", "--format", "markdown").out


def test_bench_shows_and_stores_nothing_of_an_unknown_engine(tmp_path):
    with metrics_server(lambda counts: f"llamacpp:prompt_tokens_total {counts['prompt']}\n") as server:
        done = cli("bench", "--url", server.url, *BENCH, "--output", tmp_path / "raw.json")
    assert done.code == 0 and "Server" not in done.out
    assert "server" not in json.loads((tmp_path / "raw.json").read_text())


def test_a_run_stores_shows_and_doubts_them(repo, tmp_path):
    server = f'{sys.executable} {ROOT}/tests/metrics_server.py "$PORT"'
    client = "client --no-probe --no-tokenizer --num-prompts $((2 * CONC)) --warmups 0"
    master = small("alpha", "tp: 1, conc-list: [1, 2], spec-decoding: mtp", script=SCRIPT)
    repo.commit({MASTER: master, SCRIPT: script(f"{client}\nserve {server}")})
    done = repo.cli("run", "alpha", "--no-evals", "--output", tmp_path / "out")

    assert done.code == 0 and "Preempted" in done.out
    assert "declares speculative decoding (`spec-decoding: mtp`)" in done.err
    with (tmp_path / "out/results.csv").open() as file:
        assert [row["server_preemptions"] for row in csv.DictReader(file)] == ["2", "4"]
    assert "server" not in (tmp_path / "out/agg_bmk.json").read_text().replace("example/server", "")


@pytest.mark.parametrize(
    "page",
    [
        lambda counts: (404, "Not Found"),
        lambda counts: (500, vllm_page(counts)),
        lambda counts: "\0\x01{[<",
        lambda counts: (200, vllm_page(counts), 10_000),
        lambda counts: vllm_page(counts) + "#" * 2**24,
    ],
    ids=["absent", "error", "junk", "cut", "huge"],
)
def test_a_bad_page_gives_nothing(page):
    with metrics_server(page) as server:
        assert one_request(server) is None


def test_a_closed_port_gives_nothing():
    with reserved_port() as port, scraping([Endpoint("127.0.0.1", port)]) as scrapes:
        scrapes.mark()
        assert (scrapes.between(time.time() - 1, time.time()), scrapes.tokens()) == (None, None)


def test_a_point_goes_on_while_a_page_is_still_being_waited_for(monkeypatch):
    monkeypatch.setattr(server_metrics, "_PATIENCE_SECONDS", 0.05)
    released = threading.Event()
    with metrics_server(lambda counts: vllm_page(counts) if released.wait(30) else "") as server:
        assert one_request(server) is None
        eventually(lambda: server.paths)
        assert server.paths == ["/metrics"]
        released.set()


def test_an_empty_page_before_the_first_request_counts_as_zeros():
    def page(counts):
        return vllm_page(counts) if counts else ""

    with metrics_server(page) as server, scraping([server.endpoint]) as scrapes:
        scrapes.mark()
        start = time.time()
        server.count(100, 10)
        assert scrapes.between(start, time.time()).prompt_tokens == 100


def test_a_server_that_is_named_twice_counts_once():
    with metrics_server() as first, metrics_server() as second:
        as_page = Endpoint.parse(f"{first.url}/metrics")
        endpoints = [first.endpoint, as_page, replace(as_page, host="localhost"), second.endpoint]
        assert one_request(first, second, endpoints=endpoints).prompt_tokens == 200
        assert one_request(first, second, endpoints=endpoints, decoders=[second.endpoint]).prompt_tokens == 100
        assert set(first.paths) == {"/metrics"}


def test_the_tokens_follow_the_server_in_the_background():
    with metrics_server() as server, scraping([server.endpoint]) as scrapes:
        eventually(lambda: scrapes.tokens() == 0)
        server.count(100, 10)
        eventually(lambda: scrapes.tokens())
        assert scrapes.tokens() == 110


class LateSnapshots:
    """ATOM's page. Its snapshot is renewed at every second request, with what was counted at the renewal before."""

    def __init__(self):
        self.asked = 0
        self.shown = self.reported = {"prompt": 0, "generated": 0}

    def __call__(self, counts):
        self.asked += 1
        if self.asked % 2 == 0:
            self.shown, self.reported = self.reported, counts
        return (
            f"atom:prompt_tokens_total {self.shown['prompt']}\n"
            f"atom:generation_tokens_total {self.shown['generated']}\n"
            f"atom:metrics_last_refresh_timestamp_seconds {self.asked // 2}\n"
        )


@pytest.fixture
def quick_polls(monkeypatch):
    monkeypatch.setattr(server_metrics, "_SECONDS_BETWEEN_SNAPSHOT_POLLS", 0.001)
    monkeypatch.setattr(server_metrics, "_SHORTEST_PAUSE_SECONDS", 60)


def test_atom_is_waited_for_until_its_snapshot_was_renewed_twice(quick_polls):
    with metrics_server(LateSnapshots()) as server:
        assert one_request(server).figures == {"prompt_tokens": 100, "generated_tokens": 10}


def test_atom_is_not_waited_for_once_it_shows_our_tokens(quick_polls, monkeypatch):
    monkeypatch.setitem(server_window._LAG_SECONDS, "atom", 20)
    with metrics_server(lambda counts: f"atom:generation_tokens_total {counts['generated']}") as server:
        with scraping([server.endpoint]) as scrapes:
            eventually(lambda: scrapes.tokens() == 0)
            server.count(1000, 50)
            scrapes.mark(50)
            start = time.time()
            server.count(100, 10)
            assert scrapes.between(start, time.time(), 10).generated_tokens == 10
        assert len(server.paths) == 3


def test_a_costly_or_absent_page_is_asked_for_seldom():
    assert pause_after(answer_seconds=0.05, elapsed=1, failures=0) == pytest.approx(4.8)
    assert pause_after(answer_seconds=0, elapsed=1, failures=5000) == 30


@pytest.mark.parametrize(("hours", "most"), [(1, 3000), (24, 5000)])
def test_the_readings_of_a_long_point_stay_few(hours, most):
    elapsed = readings = 0
    while elapsed < 3600 * hours:
        elapsed += pause_after(0, elapsed, 0)
        readings += 1
    assert readings < most
