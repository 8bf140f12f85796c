"""Print the AITER_CONFIG_* setting that adds one table to aiter's stock ones: aiter_table.py FILE.

Setting such a variable drops the stock tables, so they are listed too. aiter stops at a shape that two files hold,
so stock files are copied without the rows that FILE retunes. This runs in the serving image: standard library only.
"""

from __future__ import annotations

import csv
import importlib.util
import sys
import tempfile
from pathlib import Path

VARIABLES = {
    "a8w8_blockscale_bpreshuffle_tuned_gemm": "GEMM_A8W8_BLOCKSCALE_BPRESHUFFLE",
    "a8w8_blockscale_tuned_gemm": "GEMM_A8W8_BLOCKSCALE",
    "a8w8_bpreshuffle_tuned_gemm": "GEMM_A8W8_BPRESHUFFLE",
    "a8w8_tuned_gemm": "GEMM_A8W8",
    "a4w4_blockscale_tuned_gemm": "GEMM_A4W4",
    "bf16_tuned_gemm": "GEMM_BF16",
    "a8w8_tuned_batched_gemm": "A8W8_BATCHED_GEMM",
    "bf16_tuned_batched_gemm": "BF16_BATCHED_GEMM",
    "batched_gemm_a8w8_blockscale_mxscale_tuned": "BATCHED_GEMM_A8W8_BLOCKSCALE_MXSCALE",
    "tuned_fmoe": "FMOE",
}
GFX_OF_CU_COUNT = {"256": "gfx950", "80": "gfx942", "304": "gfx942"}


def keyed_lines(path: Path, columns: list[str]) -> tuple[str, list[tuple[object, str]]]:
    header, *lines = [line for line in path.read_text(encoding="utf-8-sig").splitlines(keepends=True) if line.strip()]
    rows = csv.DictReader([header, *lines])
    keys = [
        (r.get("gfx") or GFX_OF_CU_COUNT.get(r.get("cu_num", "")), *map(r.get, columns), r.get("_tag") or "")
        for r in rows
    ]
    return header, [(keys[index], line) for index, line in enumerate(lines)]


def setting(extra: Path) -> str:
    family = next((name for name in VARIABLES if name in extra.name), None)
    spec = importlib.util.find_spec("aiter")
    if not family or not spec or not spec.submodule_search_locations:
        sys.exit(f"aiter is not installed, or the name of {extra} holds none of {', '.join(VARIABLES)}")
    configs = Path(next(iter(spec.submodule_search_locations)), "configs")
    untuned = configs / ("untuned".join(family.rsplit("tuned", 1)) + ".csv")
    shape = (
        untuned.read_text().splitlines()[0].replace(" ", "").split(",") if untuned.exists() else ["b", "m", "n", "k"]
    )
    retuned = {key for key, _ in keyed_lines(extra, ["cu_num", *shape])[1]}
    stock = [*configs.glob(f"{family}.csv"), *sorted(configs.glob(f"model_configs/*{family}*.csv"))]
    copies, paths = Path(tempfile.mkdtemp(prefix="aiter-tables-")), []
    for path in (path for path in stock if "untuned" not in path.name):
        header, lines = keyed_lines(path, ["cu_num", *shape])
        paths.append(copies / path.name)
        paths[-1].write_text(header + "".join(line for key, line in lines if key not in retuned))
    return f"AITER_CONFIG_{VARIABLES[family]}={':'.join(map(str, [*paths, extra.resolve()]))}"


if __name__ == "__main__":
    print(setting(Path(sys.argv[1])))
