"""Server metrics in InferenceX's agentic row, in notes, in history and in the report."""

import pytest

from made_up import LOAD, curve, plan_of, point_result
from made_up_jobs import agentic_curve
from sweepgate.inferencex.reading_rows import measurement_of_row
from sweepgate.inferencex.result_rows import benchmark_row
from sweepgate.plan.workloads.agentic import Agentic
from sweepgate.render.report.html import render_html
from sweepgate.render.report.markdown import render_markdown
from sweepgate.render.server_metrics import server_table, server_table_of_results
from sweepgate.results.history import History
from sweepgate.results.loads.agentic import AgenticResult
from sweepgate.results.loads.server_block import server_metrics_in_row
from sweepgate.results.measurements import run_of
from sweepgate.results.server_metrics import ServerMetrics
from sweepgate.results.server_notes import with_server_notes
from sweepgate.results.stores import Folder

IN_A_BLOCK = {
    "kv_cache_peak": 0.29,
    "gpu_hit_rate": 0.1,
    "offloaded_hit_rate": 0.8,
    "hit_rate": 0.9,
    "prompt_tokens": 1000,
    "generated_tokens": 400,
}
SERVER = {"engine": "vllm", "preemptions": 7, **IN_A_BLOCK}
OFFLOADING = curve(agentic=Agentic(kv_offloading="dram"))


def row_of(load):
    return benchmark_row(point_result(agentic_curve(), load=load))


def block(adapter="vllm", **cache):
    return {"server_metrics": {"adapter": adapter, "cache": cache, "tokens": {"prompt_total": 1000}}}


def test_our_metrics_become_the_rows_block_and_are_read_back():
    row = row_of({"server": SERVER, "num_requests_successful": 22})
    written = row["server_metrics"]
    assert "server" not in row
    assert (written["present"], written["adapter"], written["tokens"]["requests_completed"]) == (True, "vllm", 22)
    assert (written["cache"]["external_cache_hit_rate"], written["kv_cache"]["cpu_usage_pct"]) == (0.8, None)
    assert server_metrics_in_row(row).figures == IN_A_BLOCK


def test_our_replay_without_metrics_has_a_block_that_says_so():
    row = row_of({"replay": {}})
    assert (row["server_metrics"]["present"], row["server_metrics"]["cache"]["gpu_cache_hit_rate"]) == (False, None)
    assert server_metrics_in_row(row) is None


def test_a_scripts_own_block_is_exported_unchanged():
    assert row_of(block(gpu_cache_hit_rate=0.5))["server_metrics"] == block(gpu_cache_hit_rate=0.5)["server_metrics"]


@pytest.mark.parametrize("bad", [None, "high", -1, 96, float("nan"), True, [0.5]])
def test_a_senseless_figure_of_a_block_is_left_out(bad):
    assert server_metrics_in_row(block(gpu_cache_hit_rate=bad)).figures == {"prompt_tokens": 1000}
    assert server_metrics_in_row({"server_metrics": bad}) is None
    assert server_metrics_in_row({"server_metrics": {"cache": bad}}) is None


def notes(of_curve, stored):
    return with_server_notes(AgenticResult.from_stored(stored), of_curve).notes


def test_offloading_that_served_nothing_is_noted_with_what_was_seen():
    assert notes(OFFLOADING, {"notes": ["earlier"], "server": SERVER | {"offloaded_hit_rate": 0}}) == [
        "earlier",
        "the config declares KV offloading (`kv-offloading: dram`), but by the server's metrics 0% of the prompt "
        "tokens came from offloaded memory; the GPU's KV cache peaked at 29%",
    ]


@pytest.mark.parametrize(
    ("of_curve", "stored", "is_noted"),
    [
        (OFFLOADING, {"server": SERVER}, False),
        (OFFLOADING, {"server": SERVER | {"offloaded_hit_rate": None}}, False),
        (OFFLOADING, {}, False),
        (OFFLOADING, block(cpu_cache_hit_rate=0.0), True),
        (OFFLOADING, block(cpu_cache_hit_rate=0.0) | {"valid": False}, False),
        (OFFLOADING, block(cpu_cache_hit_rate=None), False),
        (OFFLOADING, block(external_prefix_cache_hits=0), True),
        (OFFLOADING, block("sglang", cached_tokens_by_source={"device": 500}), True),
        (OFFLOADING, block("sglang", cached_tokens_by_source={"device": 500, "storage": 100}), False),
        (OFFLOADING, block("sglang", cached_tokens_by_source={"total": 500}), False),
        (agentic_curve(), block(cpu_cache_hit_rate=0.0), False),
        (curve(spec_decoding="mtp"), {"server": SERVER | {"speculated": False}}, True),
        (curve(spec_decoding="mtp"), {"server": SERVER | {"speculated": True}}, False),
        (curve(spec_decoding="mtp"), block(), False),
        (curve(), {"server": SERVER | {"speculated": False}}, False),
    ],
)
def test_only_what_is_declared_and_seen_to_be_absent_is_noted(of_curve, stored, is_noted):
    assert len(notes(of_curve, stored)) == is_noted


def test_a_row_of_a_file_has_its_metrics_and_its_note():
    row = benchmark_row(point_result()) | block(cpu_cache_hit_rate=0.0) | {"kv_offloading": "dram"}
    measurement = measurement_of_row(row, "agg_bmk.json")
    assert measurement.details.server_metrics.prompt_tokens == 1000
    assert "declares KV offloading" in measurement.notes[0]


def run_with(server):
    result = point_result(load=LOAD | {"server": server})
    return run_of(plan_of(result), [result], "run")


def test_history_keeps_them_apart_from_the_file_that_older_releases_read(tmp_path):
    history = History(Folder(tmp_path))
    name = history.add(run_with(SERVER))
    (stored,) = history.complete([(next(history.newest_first()), [0])])
    assert stored.measurements[0].details.server_metrics == ServerMetrics(**SERVER)
    assert "preemptions" not in (tmp_path / f"runs/{name}.json").read_text()


def test_the_report_shows_the_mean_of_repeats_and_their_highest_peak():
    runs = [run_with(SERVER), run_with(SERVER | {"kv_cache_peak": 0.5, "preemptions": 8})]
    assert "| 50.0% | 90.0% | 10.0% | 80.0% | 7.5 |" in render_markdown(runs, None)
    assert '"50.0%", "90.0%", "10.0%", "80.0%", "7.5"' in render_html(runs, None)
    assert "Server metrics" not in render_markdown([run_with(None)], None)


def test_a_table_has_only_the_rows_and_columns_that_say_something():
    table = server_table(
        {
            "a": [ServerMetrics(engine="vllm", hit_rate=0.5, gpu_hit_rate=0.5, offloaded_hit_rate=0)],
            "b": [ServerMetrics(engine="vllm", preemptions=0)],
            "c": [ServerMetrics(engine="vllm", prompt_tokens=5)],
        }
    )
    assert table.headings == ["Point", ">Cache hits", ">Preempted"]
    assert table.rows == [["a", "50.0%", "-"], ["b", "-", "0"]]


def test_an_invalid_point_shows_none():
    assert server_table_of_results([point_result(status="invalid", load=LOAD | {"server": SERVER})]).rows == []
