"""What `sweepgate run` adds to each point, with a server that starts and answers at once."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perf.measuring import ROOT, Figure, medians

ROUNDS = 3
POINTS = 10
CONCURRENCIES = list(range(1, POINTS + 1))
CONFIG = f"""\
instant:
  image: none
  model: m
  model-prefix: m
  precision: x
  framework: x
  runner: cpu
  script: benchmarks/serve.sh
  seq-len-configs:
  - isl: 16
    osl: 2
    search-space:
    - {{ tp: 1, conc-list: {CONCURRENCIES} }}
"""
SCRIPT = f"""\
source benchmarks/sweepgate.sh
client --no-tokenizer
serve {sys.executable} {ROOT}/tests/scripted_server.py --port "$PORT" --ttft 0 --itl 0
"""


def figures() -> Iterator[Figure]:
    sweepgate = [sys.executable, "-m", "sweepgate"]
    on_shared_server = [*sweepgate, "run", "instant"]
    on_own_servers = [*on_shared_server, "--fresh-server"]
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch)
        _write_repository(repo)
        shared, fresh = medians(on_shared_server, on_own_servers, cwd=repo, rounds=ROUNDS)
    yield Figure("seconds per point, on a shared server", shared.seconds / POINTS, most=1)
    yield Figure("seconds per point, each with its own server", fresh.seconds / POINTS, most=1)

    [check] = medians([*sweepgate, "check", "--base-ref", "HEAD"], rounds=ROUNDS)
    yield Figure("seconds for `sweepgate check` of this repository", check.seconds, most=3)


def _write_repository(repo: Path) -> None:
    (repo / "configs").mkdir()
    (repo / "configs/a-master.yaml").write_text(CONFIG)
    (repo / "benchmarks").mkdir()
    (repo / "benchmarks/serve.sh").write_text(SCRIPT)
    shutil.copy(ROOT / "benchmarks/sweepgate.sh", repo / "benchmarks")
