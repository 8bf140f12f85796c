"""InferenceX's result files, the CSV, and the tables of a run."""

import csv
import json

import pytest

from helpers import ROOT
from made_up import LOAD, curve, eval_result, plan_of, point_result, score
from sweepgate.inferencex.eval_rows import eval_row
from sweepgate.inferencex.export import as_csv, export
from sweepgate.inferencex.reading_rows import measurement_of_row
from sweepgate.inferencex.result_rows import benchmark_row
from sweepgate.measure.power import power_of, read_telemetry
from sweepgate.render.results import accuracy_table, speed_table
from sweepgate.results.loads import read_load
from sweepgate.results.measurements import setup_of
from sweepgate.results.records import Power

GOLDEN = sorted((ROOT.parent / "shared/data/results").glob("*"))
POWER = Power(joules=12000, seconds=10)


def test_a_benchmark_row_has_inferencexs_columns_and_units():
    row = benchmark_row(point_result(power=POWER))
    expected = {
        "hw": "lab",
        "conc": 2,
        "tp": 4,
        "dp_attention": "false",
        "tput_per_gpu": 500,
        "input_tput_per_gpu": 450,
        "output_tput_per_gpu": 50,
        "median_ttft": 0.25,
        "median_tpot": 0.008,
        "median_intvty": 125,
        "mean_intvty": 100,
        "power_valid": 1,
        "total_gpu_energy_j": 12000,
        "avg_total_gpu_power_w": 1200,
        "avg_power_w": 300,
        "joules_per_successful_query": 600,
        "joules_per_input_token": 0.666667,
        "joules_per_output_token": 6,
        "joules_per_total_token": 0.6,
    }
    assert {column: row[column] for column in expected} == expected


def test_a_row_without_power_says_so_and_has_no_energy():
    row = benchmark_row(point_result())
    assert row["power_valid"] == 0
    assert [column for column in row if "joules" in column or column.endswith("_w")] == []


def test_an_eval_row_gives_each_filters_score_with_lm_evals_standard_error():
    accuracy = score(0, answered=101, correct_by_filter={"strict-match": 0, "flexible-extract": 101})
    row = eval_row(eval_result(accuracy))
    assert (row["em_strict"], row["em_flexible"], row["score"], row["score_name"]) == (0, 1, 0, "em_strict")
    # sqrt(0.8 * 0.2 / (5 - 1))
    assert eval_row(eval_result(score(4, answered=5)))["score_se"] == pytest.approx(0.2)


def test_only_valid_points_of_configs_that_passed_their_gate_are_exported(tmp_path):
    wrong = curve("wrong")
    results = [
        point_result(conc=1),
        point_result(conc=2, status="invalid"),
        eval_result(score(90)),
        point_result(wrong, conc=3),
        eval_result(score(10), wrong, status="failed"),
    ]
    export(results, tmp_path)
    assert [row["conc"] for row in json.loads((tmp_path / "agg_bmk.json").read_text())] == [1]
    assert [row["score"] for row in json.loads((tmp_path / "agg_eval_all.json").read_text())] == [0.9, 0.1]
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert [(row["status"], row["tput_per_gpu"]) for row in rows[:2]] == [("ok", "500.0"), ("invalid", "")]


@pytest.mark.parametrize(
    ("accuracy", "status"), [(score(0, asked=200), "invalid"), (None, "failed"), (None, "skipped")]
)
def test_an_eval_that_gave_no_valid_score_holds_back_the_points_of_its_config(tmp_path, accuracy, status):
    results = [point_result(conc=1), eval_result(accuracy, status=status), point_result(curve("other"), conc=3)]
    export(results, tmp_path)
    assert [row["conc"] for row in json.loads((tmp_path / "agg_bmk.json").read_text())] == [3]
    assert json.loads((tmp_path / "agg_eval_all.json").read_text()) == []


def test_a_planned_eval_holds_back_the_points_of_its_config_until_it_has_passed(tmp_path):
    points = [point_result(conc=1), point_result(curve("other"), conc=3)]
    passed = eval_result(score(90))
    plan = plan_of(*points, passed)

    export(points, tmp_path, plan)
    assert [row["conc"] for row in json.loads((tmp_path / "agg_bmk.json").read_text())] == [3]
    export([*points, passed], tmp_path, plan)
    assert [row["conc"] for row in json.loads((tmp_path / "agg_bmk.json").read_text())] == [1, 3]


def test_csv_cells_are_never_formulas():
    assert as_csv([{"a": "=cmd()", "b": -1}]) == "a,b\r\n'=cmd(),-1\r\n"


@pytest.mark.parametrize(
    "fields",
    [
        {
            "topology": {"tp": 8, "ep": 8, "pp": 2, "dp_attn": True},
            "spec_decoding": "mtp",
            "runner": "cluster:mi355x-a",
        },
        {"prefill": {"tp": 4, "num_worker": 2}, "decode": {"tp": 8, "ep": 8, "num_worker": 1}},
        {"prefill": {"tp": 8, "num_worker": 1}, "decode": {"tp": 8, "ep": 8, "dp_attn": True, "num_worker": 0}},
    ],
)
def test_an_exported_row_is_read_back_as_the_same_thing(fields):
    result = point_result(curve(**fields))
    read = measurement_of_row(benchmark_row(result), "agg_bmk.json")
    assert read.setup == setup_of(result.curve)
    assert read.metrics.total_tokens_per_gpu_second == result.metrics.total_tokens_per_gpu_second
    assert read.metrics.tpot_seconds == result.metrics.tpot_seconds


def test_the_speed_table_shows_figures_of_valid_points_only():
    table = speed_table(
        [point_result(power=POWER), point_result(conc=4, status="invalid", load=LOAD | {"completed": 9})]
    )
    assert table.headings[3:] == [">tok/s/GPU", ">tok/s/user", ">TTFT ms", ">TPOT ms", ">J/output tok"]
    assert table.rows[0][1:] == ["ok", "20/20", "500.0", "125.0", "250.0", "8.0", "6.000"]
    assert table.rows[1][1:] == ["invalid", "9/20", "-", "-", "-", "-", "-"]


def test_the_accuracy_table():
    accuracy = score(50, threshold="0.6", tolerance="0.05", invalid=4, truncated=2, failed_requests=0)
    [row] = accuracy_table([eval_result(accuracy)]).rows
    # Wilson's interval of 50 in 100, as in any table of it.
    assert row[2:] == ["failed", "50/100", "0.500", "0.404 to 0.596", "0.55", "4.0%", "2.0%", "0", "-"]


def curve_of_variables(env):
    """The curve that InferenceX's processor is told about through its variables."""
    fields = {"runner": env["RUNNER_TYPE"], "router": json.loads(env.get("ROUTER_METADATA", "null"))}
    for name in ("image", "model_prefix", "precision", "framework", "spec_decoding", "isl", "osl", "disagg"):
        fields[name] = env[name.upper()]
    fields["kv_p2p_transfer"] = env.get("KV_P2P_TRANSFER")
    if "TP" in env:
        return curve(topology={"tp": env["TP"], "ep": env["EP_SIZE"], "dp_attn": env["DP_ATTENTION"]}, **fields)

    names = {"tp": "TP", "ep": "EP", "dp_attn": "DP_ATTN", "num_worker": "NUM_WORKERS", "pp": "PP_SIZE"}
    names["hardware"] = "HARDWARE"
    for role in ("prefill", "decode"):
        fields[role] = {ours: env.get(f"{role.upper()}_{theirs}") for ours, theirs in names.items()}
    return curve(**fields)


@pytest.mark.parametrize("case", GOLDEN, ids=lambda path: path.name)
def test_rows_equal_those_of_inferencexs_processor(case):
    of_curve = curve_of_variables(json.loads((case / "env.json").read_text()))
    load = read_load(of_curve.workload, json.loads((case / "raw.json").read_text()))
    telemetry = read_telemetry("".join(path.read_text() for path in case.glob("gpu_metrics.csv")))
    power = power_of(telemetry, load.window, of_curve.gpus)
    row = benchmark_row(point_result(of_curve, load.concurrency, load=load, power=power))

    expected = json.loads((case / "expected_agg.json").read_text())
    # The cases' own fingerprints are invented.
    assert len(row.pop("recipe_fingerprint")) == 64
    del expected["recipe_fingerprint"]
    assert row.pop("router", None) == expected.pop("router", None)
    assert row == pytest.approx(expected)
