import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from helpers import MASTER, ROOT, SCRIPT, cli, script, serving, small
from sweepgate.aiter.families import families_in
from sweepgate.aiter.lookup import shapes_of

FAMILY = "a8w8_blockscale_bpreshuffle_tuned_gemm"
HEADER = "gfx,cu_num,M,N,K,libtype,us,errRatio\n"
BASE, MODEL = f"aiter/configs/{FAMILY}.csv", f"aiter/configs/model_configs/{FAMILY}_dsv3.csv"
LOG = (
    f"[aiter] shape is M:5, N:7168, K:1024, not found tuned config in /tmp/aiter_configs/{FAMILY}.csv, will use default"
)
REAL = sorted((ROOT.parent / "shared/data/aiter").glob("*"))


def rows(shape, *ms, us=5.5, error=0.0):
    return "".join(f"gfx950,256,{m},{shape},ck,{us},{error}\n" for m in ms)


@pytest.fixture
def aiter(repo):
    ladder = [2**power for power in range(16)]
    repo.commit(
        {
            BASE: HEADER + rows("64,64", 1),
            MODEL: HEADER + rows("8192,1536", *ladder),
            BASE.replace("tuned", "untuned"): "M,N,K\n",
        }
    )
    repo.tables = lambda action, *words: repo.cli("tables", action, "aiter/configs", *words)
    repo.found = lambda *words: [(f["rule"], f["line"]) for f in repo.tables("check", "--format", "json", *words).json]
    return repo


def test_duplicates_name_both_rows_and_fix_keeps_the_fastest_and_all_other_bytes(aiter):
    legacy = "\ufeffcu_num,M,N,K,us\r\n256,1,64,64,4.0\r\n\r\n256,2,8192,1536,9\r\n304,1,64,64,1"
    aiter.write({(other := f"aiter/configs/model_configs/old_{FAMILY}.csv"): legacy})
    first, _ = aiter.tables("check", "--format", "json").json
    assert f"{BASE}:2 (5.5 us) and {other}:2 (4 us)" in first["message"]
    assert aiter.git("diff") == ""
    assert aiter.found("--fix") == []
    assert (aiter.read(BASE), (aiter.path / other).read_bytes()) == (
        HEADER,
        legacy.replace("256,2,8192,1536,9\r\n", "").encode(),
    )


def test_the_key_comes_from_the_untuned_file(aiter):
    aiter.write(
        {
            "aiter/configs/new_tuned_op.csv": "cu_num,M,kind,us\n256,1,a,1\n256,1,b,2\n",
            "aiter/configs/new_untuned_op.csv": "M,kind",
        }
    )
    assert aiter.found() == []
    aiter.write({"aiter/configs/new_untuned_op.csv": "M"})
    assert aiter.found() == [("duplicate-shape", 3)]


def test_malformed_rows_and_error_ratios(aiter):
    aiter.write(
        {
            BASE: HEADER
            + "gfx950,256,1\n"
            + rows("64,64", "x")
            + rows("64,64", 2, us="fast")
            + rows("64,64", 4, error=0.2)
        }
    )
    assert aiter.found() == [("malformed-row", 2), ("malformed-row", 3), ("malformed-row", 4), ("error-ratio", 5)]


@pytest.mark.parametrize(
    ("resave", "aiter_fails"),
    [
        (lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"), False),
        (lambda text: text.replace(",", ";").replace(".", ","), True),
        (lambda text: text.replace(",", " , "), True),
        (lambda text: text + ",,,,,,,\n", True),
        (lambda text: text.replace(",", "\t").encode("utf-16"), True),
    ],
)
def test_a_spreadsheets_copy_is_understood(aiter, resave, aiter_fails):
    aiter.write({BASE: resave(HEADER + rows("8192,1536", 1, us=1.25))})
    findings = aiter.tables("check", "--format", "json").json
    assert {finding["rule"] for finding in findings} == {"duplicate-shape"} | (
        {"aiter-cannot-read"} if aiter_fails else set()
    )
    assert "(1.25 us)" in findings[-1]["message"]


def test_a_change_is_summarised_for_a_comment(aiter):
    aiter.branch({BASE: HEADER + rows("64,64", 1, us=2.75) + rows("64,64", 2, 4)})
    assert (
        "| gfx950 (256 CUs) | N=64 K=64 | 2 | 1 | 0 | 2.00x |"
        in aiter.tables("check", "--base-ref", "main", "--format", "markdown").out
    )


def test_coverage_follows_aiters_three_steps(aiter):
    aiter.write({BASE: HEADER + rows("7168,1024", 16, 8192, 16384)})
    [shape] = aiter.tables("coverage", "--shape", "7168x1024", "--m", "3", "17", "20000", "--format", "json").json
    assert shape["own_M_ranges"] == [[1, 16], [4097, 8192], [16257, 16384]]
    assert (shape["smaller_M_ranges"], shape["default_M_ranges"]) == ([[8193, 16256], [16385, 65536]], [[17, 4096]])
    assert [(x["step"], x.get("row_M")) for x in shape["lookups"]] == [
        ("fine", 16),
        ("default", None),
        ("coarse", 8192),
    ]


def test_untuned_asks_only_for_what_no_file_covers(aiter):
    aiter.write({"server.log": LOG})
    done = aiter.tables("untuned", "--shape", "8192x1536", "--log", "server.log")
    assert done.out == "M,N,K\n" + "".join(f"{2**power},7168,1024\n" for power in range(16))
    assert "gemm_a8w8_blockscale_tune.py -i" in done.err


def test_merge_only_adds_and_refuses_collisions(aiter):
    before = aiter.read(MODEL)
    aiter.write({"tuned.csv": HEADER + rows("7168,1024", 1) + rows("64,64", 1)})
    assert f"would collide with {BASE}:2" in aiter.tables("merge", "tuned.csv", "--model", "dsv3").err
    assert aiter.read(MODEL) == before
    aiter.write({"tuned.csv": (HEADER + rows("7168,1024", 1)).replace(",", ";").replace(".", ",")})
    for _ in range(2):
        assert aiter.tables("merge", "tuned.csv", "--model", "dsv3").code == 0
        assert aiter.read(MODEL) == before + rows("7168,1024", 1)


def test_a_tuners_input_and_half_a_family_are_refused(aiter):
    aiter.write({"untuned.csv": "M,N,K\n1,7168,1024\n"})
    assert "no kernel" in aiter.tables("merge", "untuned.csv", "--model", "new").err
    assert "only part" in aiter.cli("tables", "check", MODEL.rpartition("/")[0]).err


def test_an_extra_table_joins_the_stock_ones(aiter):
    aiter.write(
        {(extra := f"x_{FAMILY}.csv"): HEADER + rows("64,64", 1, us=1), "aiter/__init__.py": "raise SystemExit"}
    )
    aiter.write({"benchmarks/tools/aiter_table.py": (ROOT / "benchmarks/tools/aiter_table.py").read_text()})
    aiter.write({SCRIPT: script("serve printenv AITER_CONFIG_GEMM_A8W8_BLOCKSCALE_BPRESHUFFLE")})
    env = os.environ | {"EXTRA_AITER_TABLE": extra, "PYTHONPATH": str(aiter.path), "TMPDIR": str(aiter.path)}
    paths = (
        subprocess.run(["bash", SCRIPT], cwd=aiter.path, env=env, capture_output=True, text=True)
        .stdout.strip()
        .split(":")
    )
    assert [Path(path).read_text() for path in paths] == [HEADER, aiter.read(MODEL), aiter.read(extra)]


def test_a_runs_report_lists_its_fall_backs(repo):
    repo.write({MASTER: small(), SCRIPT: serving(before=f"setup echo '{LOG}'")})
    repo.run("alpha")
    assert "default kernel for 7168x1024" in repo.cli("report", "--format", "markdown").out


@pytest.mark.parametrize("case", REAL, ids=lambda path: path.name)
def test_real_tables(case, tmp_path):
    expected, folder = json.loads((case / "expected.json").read_text()), tmp_path / "aiter/configs"
    shutil.copytree(case / "aiter/configs", folder, copy_function=shutil.copyfile)
    for inner in (folder, folder / "model_configs"):
        inner.chmod(0o755)
    [family] = families_in(folder)
    repeated = {
        key: {(e.sheet.file, e.row.line) for e in entries}
        for key, entries in family.entries.items()
        if len(entries) > 1
    }
    keys = [tuple(str(duplicate["key"][name]) for name in family.key_columns) for duplicate in expected["duplicates"]]
    places = [
        {(str(tmp_path / row["file"]), row["line"]) for row in duplicate["rows"]}
        for duplicate in expected["duplicates"]
    ]
    assert (family.key_columns, repeated) == (expected["key_columns"], dict(zip(keys, places, strict=True)))
    errors = [f["rule"] for f in cli("tables", "check", folder, "--format", "json").json if f["severity"] == "error"]
    assert errors == ["duplicate-shape"] * expected["duplicate_keys"]
    for probe in expected.get("coverage", {}).get("probes", ()):
        hit = shapes_of(family, "gfx950", 256, probe["N"], probe["K"], {})[0].look_up(probe["M"])
        assert tuple(hit or ()) == ((probe["step"], probe["row_M"]) if probe.get("row_M") else ())
    for shape in expected.get("coverage", {}).get("shapes", ()):
        ranges = shapes_of(family, "gfx950", 256, shape["N"], shape["K"], {})[0].ranges(65536)["default"]
        assert list(map(list, ranges)) == shape["default_M_ranges"]
    assert cli("tables", "check", folder, "--fix").code == 0
    kept = families_in(folder)[0].entries
    assert [kept[key][0].us for key in keys] == [
        min(filter(None, (r["us"] for r in d["rows"])), default=None) for d in expected["duplicates"]
    ]
