"""Power, and the exported files."""

import json
import os

import pytest

from helpers import MASTER, ROOT, SCRIPT, serving, small
from sweepgate.inferencex.export import as_csv
from sweepgate.inferencex.result_rows import benchmark_row
from sweepgate.measure.power import power_of, read_telemetry
from sweepgate.plan.curves import Curve
from sweepgate.results.loads import read_load
from sweepgate.results.loads.base import Window
from sweepgate.results.records import Result

WINDOW = Window(100.5, 102.5, 2.0)
RAMP = [(100 + second, 100.0 * second) for second in range(4)]
GOLDEN = sorted((ROOT.parent / "shared/data/results").glob("*"))


def test_energy_is_the_integral_over_the_window():
    assert power_of({"0": RAMP, "1": RAMP}, WINDOW, 2).joules == pytest.approx(600)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        ({}, "telemetry_file_missing"),
        ({"0": RAMP, "1": RAMP}, "expected_gpu_count_mismatch"),
        ({"0": RAMP[1:]}, "benchmark_window_not_bracketed"),
        ({"0": [(99, 1), (103, 1)]}, "sampling_gap_exceeded"),
    ],
)
def test_doubtful_power_is_absent(samples, reason):
    assert power_of(samples, WINDOW, 1).as_data() == {"reasons": [reason]}


def test_nvidia_smi_logs_are_read():
    text = "timestamp, index, power.limit [W], power.draw [W]\n2026/01/01 00:00:00.500, 0, 700 W, 71.5 W\ncut, 0"
    [(_, watts)] = read_telemetry(text)["0"]
    assert watts == 71.5


def test_a_run_samples_only_the_gpus_that_its_server_filled(repo, tmp_path, monkeypatch):
    tool = f"echo gpu,socket_power,total_vram,used_vram; echo 0,90,9000,10; echo 1,500,9000,$(cat {tmp_path}/used)"
    repo.write({"bin/amd-smi": f"#!/bin/sh\n{tool}\n", "../used": "10", MASTER: small()})
    repo.write({SCRIPT: serving(before=f"setup bash -c 'echo 8000 >{tmp_path}/used'")})
    (repo.path / "bin/amd-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{repo.path}/bin:{os.environ['PATH']}")
    assert "J/output tok" in repo.cli("run", "alpha", "--output", tmp_path / "run").out
    row = json.loads((tmp_path / "run/agg_bmk.json").read_text())[0]
    assert (row["power_valid"], row["avg_power_w"]) == (1, 500)
    assert row["joules_per_output_token"] == pytest.approx(500 / row["output_tput_per_gpu"], rel=1e-3)


def test_secrets_reach_the_server_and_no_file(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_very!secret")
    repo.write({MASTER: small(), SCRIPT: serving('--key "$HF_TOKEN"', "export COPY=$HF_TOKEN; setup printenv COPY")})
    assert repo.run("alpha", "--output", tmp_path / "run")[0] == 0
    written = "".join(path.read_text() for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert "secret" not in written.replace(tmp_path.name, "")
    assert "\n$HF_TOKEN\n" in written


def test_csv_cells_are_never_formulas():
    assert as_csv([{"a": "=cmd()", "b": -1}]) == "a,b\r\n'=cmd(),-1\r\n"


@pytest.mark.parametrize("case", GOLDEN, ids=lambda path: path.name)
def test_rows_equal_those_of_inferencexs_processor(case):
    env, load, expected = (json.loads((case / f"{name}.json").read_text()) for name in ("env", "raw", "expected_agg"))
    fields = {name: env[name.upper()] for name in ("image", "model_prefix", "precision", "framework", "spec_decoding")}
    fields |= {name: env[name.upper()] for name in ("isl", "osl", "disagg", "kv_p2p_transfer") if name.upper() in env}
    if "TP" in env:
        fields["topology"] = {"tp": env["TP"], "ep": env["EP_SIZE"], "dp_attn": env["DP_ATTENTION"]}
    for role in () if "TP" in env else ("prefill", "decode"):
        names = {
            "tp": "TP",
            "ep": "EP",
            "dp_attn": "DP_ATTN",
            "num_worker": "NUM_WORKERS",
            "pp": "PP_SIZE",
            "hardware": "HARDWARE",
        }
        fields[role] = {ours: env.get(f"{role.upper()}_{theirs}") for ours, theirs in names.items()}
    curve = Curve(
        config_key="k",
        model="m",
        runner=env["RUNNER_TYPE"],
        router=json.loads(env.get("ROUTER_METADATA", "null")),
        **fields,
    )
    telemetry = read_telemetry("".join(path.read_text() for path in case.glob("gpu_metrics.csv")))
    result = Result(
        id="k",
        conc=load["max_concurrency"],
        status="ok",
        curve=curve,
        load=load,
        power=power_of(telemetry, read_load(curve.workload, load).window, curve.gpus),
    )
    row = benchmark_row(result)
    assert len(row.pop("recipe_fingerprint")) == 64  # the cases' own are invented
    del expected["recipe_fingerprint"]
    assert (row.pop("router", None), row) == (expected.pop("router", None), pytest.approx(expected))
