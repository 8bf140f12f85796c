"""`sweepgate tables check` on 50,000 rows in ten files."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perf.measuring import Figure, Words, medians

FILES = 10
ROWS_PER_FILE = 5000
HEADER = "gfx,cu_num,M,N,K,libtype,kernelId,splitK,us,kernelName,tflops,bw,errRatio\n"


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _write_family(folder)
        command: Words = [sys.executable, "-m", "sweepgate", "tables", "check", folder]
        [check] = medians(command, rounds=3)
    yield Figure("seconds to check 50,000 rows", check.seconds, most=2)


def _write_family(folder: Path) -> None:
    """Each model has an N of its own, so that no key repeats."""
    (folder / "a8w8_untuned_gemm.csv").write_text("M,N,K\n")
    (folder / "model_configs").mkdir()
    for model in range(1, FILES + 1):
        path = folder / "model_configs" / f"m{model}_a8w8_tuned_gemm.csv"
        path.write_text(_table(n=128 * model))


def _table(n: int) -> str:
    lines = [HEADER]
    for m in range(1, ROWS_PER_FILE + 1):
        microseconds = 5 + m / 7
        kernel = f"a8w8_kernel_{m % 40}"
        lines.append(f"gfx950,256,{m},{n},7168,ck,3,0,{microseconds:.4f},{kernel},1.5,20.5,0.0\n")
    return "".join(lines)
