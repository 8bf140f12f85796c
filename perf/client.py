"""The load client against a bare aiohttp loop, on a mock server that reports its own true timings."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from perf.measuring import ROOT, SHARED, Cost, Figure, cost
from sweepgate.base.ports import reserved_port
from sweepgate.measure.endpoint import Endpoint

MOCK = SHARED / "tools/mock_sse.py"
# Concurrency, requests, tokens per request.
SMALL, LARGE = (4, 8, 128), (256, 512, 256)
ROUNDS = 5


class Trial(NamedTuple):
    cost: Cost
    seen: dict[str, Any]
    truth: dict[str, Any]

    @property
    def ttft_error(self) -> float:
        return float(abs(self.seen["mean_ttft_ms"] - self.truth["ttft_ms"]))


def figures() -> Iterator[Figure]:
    if not MOCK.exists():
        print(f"  (skipped: it needs {MOCK})")
        return
    with _mock() as endpoint:
        rounds = [
            {(who, size): _trial(endpoint, who, *size) for who in ("ours", "bare") for size in (SMALL, LARGE)}
            for _ in range(ROUNDS)
        ]
        crowd = _trial(endpoint, "ours", 2048, 4096, 32)
    tokens = LARGE[1] * LARGE[2] - SMALL[1] * SMALL[2]
    cpu, error = {}, {}
    for who in ("ours", "bare"):
        cpu[who] = (
            median(r[who, LARGE].cost.cpu_seconds - r[who, SMALL].cost.cpu_seconds for r in rounds) / tokens * 1e6
        )
        error[who] = median(r[who, LARGE].ttft_error for r in rounds)
        yield Figure(f"{who}: CPU microseconds per token", cpu[who])
        yield Figure(f"{who}: TTFT error at concurrency 256, ms", error[who])
    yield Figure("CPU per token, ours / bare", cpu["ours"] / cpu["bare"], 1)
    yield Figure("TTFT error at concurrency 256, ours / bare", error["ours"] / error["bare"], 1)
    drifts = (abs(r["ours", LARGE].seen["mean_tpot_ms"] / r["ours", LARGE].truth["tpot_ms"] - 1) for r in rounds)
    yield Figure("mean TPOT error at concurrency 256, %", 100 * median(drifts), 1)
    yield Figure("TTFT error at concurrency 4, ms", median(r["ours", SMALL].ttft_error for r in rounds), 5)
    yield Figure("failed requests at concurrency 2,048", crowd.seen["failed"], 0)
    with _mock("--itl-ms", "1") as endpoint:
        short, long = (_trial(endpoint, "ours", 64, 512, length).cost.megabytes for length in (500, 5000))
    yield Figure("more memory for ten times the tokens, bytes per token", (long - short) * 1e6 / (512 * 4500), 8)


@contextmanager
def _mock(*flags: str) -> Iterator[Endpoint]:
    with reserved_port() as port, subprocess.Popen([sys.executable, MOCK, "--port", str(port), *flags]) as mock:
        try:
            endpoint = Endpoint("127.0.0.1", port)
            while not endpoint.is_healthy() and mock.poll() is None:
                time.sleep(0.05)
            yield endpoint
        finally:
            mock.kill()


def _trial(endpoint: Endpoint, who: str, conc: int, requests: int, tokens: int) -> Trial:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "result.json")
        ours = f"-m sweepgate bench --url {endpoint.url} --model m --no-tokenizer --isl 128 --range-ratio 1 --warmups 0"
        ours += f" --conc {conc} --num-prompts {requests} --osl {tokens} --output"
        bare = f"-m perf.bare_client {endpoint.url} {conc} {requests} {tokens}"
        spent = cost([sys.executable, *(ours if who == "ours" else bare).split(), output], ROOT)
        return Trial(spent, json.loads(output.read_text()), json.loads(endpoint.call("/stats")[1]))
