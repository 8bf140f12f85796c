"""What `sweepgate run` adds to each point, with a server that starts and answers at once."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perf.measuring import ROOT, Figure, medians

POINTS = 10
CONFIG = f"""instant:
  {{ image: none, model: m, model-prefix: m, precision: x, framework: x, runner: cpu, script: benchmarks/serve.sh,
    seq-len-configs: [{{ isl: 16, osl: 2, search-space: [{{ tp: 1, conc-list: {list(range(1, POINTS + 1))} }}] }}] }}
"""
SCRIPT = f"""source benchmarks/sweepgate.sh
client --no-tokenizer
serve {sys.executable} {ROOT}/tests/scripted_server.py --port "$PORT" --ttft 0 --itl 0
"""


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        repo = Path(scratch)
        for name, text in {"configs/a-master.yaml": CONFIG, "benchmarks/serve.sh": SCRIPT}.items():
            (repo / name).parent.mkdir()
            (repo / name).write_text(text)
        shutil.copy(ROOT / "benchmarks/sweepgate.sh", repo / "benchmarks")
        run = [sys.executable, "-m", "sweepgate", "run", "instant"]
        shared, fresh = medians(run, [*run, "--fresh-server"], cwd=repo, rounds=3)
    yield Figure("seconds per point, on a shared server", shared.seconds / POINTS, 1)
    yield Figure("seconds per point, each with its own server", fresh.seconds / POINTS, 1)
    [check] = medians([sys.executable, "-m", "sweepgate", "check", "--base-ref", "HEAD"], rounds=3)
    yield Figure("seconds for `sweepgate check` of this repository", check.seconds, 3)
