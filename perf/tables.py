"""`sweepgate tables check` on 50,000 rows in ten files."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perf.measuring import Figure, medians


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model_configs").mkdir()
        (folder / "a8w8_untuned_gemm.csv").write_text("M,N,K\n")
        for n in range(1, 11):
            rows = (
                f"gfx950,256,{m},{128 * n},7168,ck,3,0,{5 + m / 7:.4f},a8w8_kernel_{m % 40},1.5,20.5,0.0\n"
                for m in range(1, 5001)
            )
            header = "gfx,cu_num,M,N,K,libtype,kernelId,splitK,us,kernelName,tflops,bw,errRatio\n"
            (folder / "model_configs" / f"m{n}_a8w8_tuned_gemm.csv").write_text(header + "".join(rows))
        [check] = medians([sys.executable, "-m", "sweepgate", "tables", "check", folder], rounds=3)
    yield Figure("seconds to check 50,000 rows", check.seconds, 2)
