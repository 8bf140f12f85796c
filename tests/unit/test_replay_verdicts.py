"""Agentic replays in verdicts: their own metrics and noise, and what is never compared."""

import pytest

from made_up import compared, measurement, nights, run, said
from replay_rows import folder_run, inferencex_row, offloading, replay_curve, replay_result, replay_row, rows_run
from sweepgate.config.settings import Margins
from sweepgate.render.verdicts import comparison_tables
from sweepgate.verdict.matching import named_alike
from sweepgate.verdict.trends import find_trends, series_in

CURVE = "m-fp8-lab-vllm/agentic/tp4"
WOBBLES = (1, 1.002, 0.997, 1.001, 0.999, 1.003)


def verdicts(comparison):
    return {change.metric: change.verdict for change in comparison.curves}


def repeats(wobbles, make=replay_row, **fields):
    return [rows_run(make(wobble, **fields), on=on) for on, wobble in enumerate(wobbles)]


def notes(comparison):
    return " ".join(note.text for note in comparison.notes)


def test_a_replay_is_judged_by_its_own_metrics_and_says_that_the_prior_is_assumed():
    comparison = compared(rows_run(replay_row(1.001)), rows_run(replay_row()))
    assert list(verdicts(comparison)) == ["throughput", "output", "tpot", "ttft", "p90-tpot", "p90-ttft"]
    assert {change.noise for change in comparison.curves} == {"assumed"}


@pytest.mark.parametrize(
    ("loss", "metric"),
    [({"output": 0.8}, "output"), ({"p90_ttft": 2}, "p90-ttft"), ({"p90_tpot": 1.4}, "p90-tpot")],
)
def test_a_loss_does_not_hide_behind_a_flat_total(loss, metric):
    comparison = compared(rows_run(replay_row(**loss)), history=[rows_run(replay_row(), on=1)])
    assert (comparison.verdict, verdicts(comparison)[metric]) == ("worse", "worse")


def test_a_wobble_that_would_condemn_a_fixed_length_curve_leaves_a_replay_open():
    assert compared(run(measurement(throughput=94)), run(measurement(throughput=100))).verdict == "worse"
    assert compared(rows_run(replay_row(0.94)), rows_run(replay_row())).verdict == "inconclusive"


def test_replays_change_nothing_for_fixed_lengths_on_their_runner():
    head = measurement(throughput=94)
    alone = compared(run(head), history=nights(100))
    wild = repeats((1, 1.1, 0.92, 1.08, 0.95))
    mixed = compared(run(head, *rows_run(replay_row()).measurements), history=[*nights(100), *wild])
    assert [change for change in mixed.curves if change.id == "a"] == list(alone.curves)


@pytest.mark.parametrize(("fields", "source"), [({}, "runner"), ({"asked": 60}, "assumed")])
def test_only_reruns_of_like_traffic_tell_a_replays_noise(fields, source):
    history = [*nights(100, 100.1, 99.9, 100.2, 99.8), *repeats(WOBBLES, tp=8, **fields)]
    comparison = compared(rows_run(replay_row(0.99)), rows_run(replay_row()), history)
    assert {change.noise for change in comparison.curves} == {source}


OTHER_TRAFFIC = [
    ({"data_set": "org/other", "revision": "bbb"}, "data set org/other against org/traces"),
    ({"revision": "bbb"}, "revision bbb against aaa"),
    ({"harness": "1.1.0"}, "harness version 1.1.0 against 1.0.12"),
    ({"asked": 3500}, "duration 3,500 s against 3,600 s"),
]


@pytest.mark.parametrize("side", ["base", "history"])
@pytest.mark.parametrize(("fields", "reason"), OTHER_TRAFFIC)
def test_other_traffic_is_not_compared_and_the_reason_is_shown(fields, reason, side):
    comparison = compared(rows_run(replay_row()), **{side: [rows_run(replay_row(2, **fields), on=1)]})
    assert (comparison.verdict, comparison.curves, comparison.missing, comparison.lost) == ("untested", (), (), {})
    assert comparison.incomparable == {f"{CURVE}/c4": reason}
    assert reason in said(comparison)
    assert reason in comparison_tables(comparison)["Not compared"].rows[0][2]


def test_a_point_that_was_not_compared_bars_good_news_of_the_others():
    base = rows_run(replay_row(), replay_row(conc=8, revision="bbb"))
    comparison = compared(rows_run(replay_row(1.5), replay_row(0.5, conc=8)), base)
    assert (verdicts(comparison)["throughput"], comparison.verdict) == ("better", "inconclusive")


def test_the_baseline_is_the_newest_run_of_like_traffic():
    history = [rows_run(replay_row(), on=1), rows_run(replay_row(0.5, asked=60), on=2)]
    comparison = compared(rows_run(replay_row(0.7)), history=history)
    assert (comparison.verdict, [baseline.run for baseline in comparison.baselines]) == ("worse", ["day-1"])
    assert "newer runs in history replayed other traffic" in notes(comparison)


def test_repeats_of_other_traffic_are_left_out_of_either_side():
    base = [rows_run(replay_row()), rows_run(replay_row(1.1, revision="bbb"))]
    head = [rows_run(replay_row(0.7)), rows_run(replay_row(0.8, revision="ccc"))]
    comparison = compared(head, base)
    assert (comparison.curves[0].change, comparison.curves[0].pairs) == (pytest.approx(-0.3), 1)
    assert "repeats of the base with other traffic are left out" in notes(comparison)
    assert f"this is no repeat of {CURVE}" in notes(comparison)


def test_what_only_one_side_states_is_compared_with_a_doubt():
    comparison = compared(repeats(WOBBLES[:3]), repeats(WOBBLES[3:], inferencex_row))
    assert (verdicts(comparison)["throughput"], comparison.verdict) == ("equivalent", "inconclusive")
    assert "the base does not state its revision or harness version" in notes(comparison)


def test_what_neither_side_states_is_only_noted():
    comparison = compared(repeats(WOBBLES[:3], inferencex_row), repeats(WOBBLES[3:], inferencex_row, seconds=3540))
    assert comparison.verdict == "equivalent"
    assert "neither side states its revision or harness version" in notes(comparison)


@pytest.mark.parametrize(("seconds", "verdict"), [(3540, "better"), (4500, "inconclusive"), (1210, "untested")])
def test_rows_that_do_not_state_the_asked_duration_go_by_the_measured_one(seconds, verdict):
    assert compared(rows_run(inferencex_row(1.5, seconds=seconds)), rows_run(inferencex_row())).verdict == verdict


def test_a_silent_head_does_not_join_two_revisions():
    base = [rows_run(replay_row()), rows_run(replay_row(1.1, revision="bbb"))]
    assert compared(rows_run(inferencex_row(0.7)), base).curves[0].change == pytest.approx(-0.3)


@pytest.mark.parametrize(("revision", "is_compared"), [("d1", True), ("d2", False)])
def test_local_traces_go_by_their_digest_and_not_their_path(revision, is_compared):
    base = replay_row(dataset={"source_type": "local", "path": "here", "revision": "d1"})
    head = replay_row(0.7, dataset={"source_type": "local", "path": "there", "revision": revision})
    assert bool(compared(rows_run(head), rows_run(base)).curves) == is_compared


@pytest.mark.parametrize(("path", "is_compared"), [("/elsewhere/week-1", True), ("traces/week-2", False)])
def test_local_traces_with_no_digest_go_by_their_name(path, is_compared):
    base = replay_row(dataset={"source_type": "local", "path": "traces/week-1", "revision": "d1"})
    head = replay_row(0.7, dataset={"source_type": "local", "path": path})
    assert bool(compared(rows_run(head), rows_run(base)).curves) == is_compared


def test_a_short_replay_has_not_lost_the_points_of_a_long_one():
    history = [rows_run(replay_row(), replay_row(conc=8), on=1)]
    assert compared(rows_run(replay_row(0.9, asked=60)), history=history).lost == {}
    assert list(compared(rows_run(replay_row(0.9)), history=history).lost) == [f"{CURVE}/c8"]


def test_a_change_of_traffic_is_no_step_and_a_loss_of_output_or_in_the_tail_is_one():
    def steps(**later):
        runs = [rows_run(replay_row(wobble, **later if on >= 3 else {}), on=on) for on, wobble in enumerate(WOBBLES)]
        return [trend.metric for trend in find_trends(series_in(runs), Margins())]

    assert steps(output=0.7) == ["output"]
    assert steps(p90_ttft=2) == ["p90-ttft"]
    assert steps(output=0.7, revision="bbb") == []


def test_one_file_may_hold_a_point_with_two_data_sets():
    [renamed] = named_alike([rows_run(replay_row(), replay_row(2, data_set="org/other"))])
    first, second = renamed.measurements
    assert (first.id, second.id) == (f"{CURVE}/c4", f"{CURVE}#2/c4")
    assert "data set org/other against org/traces" in second.notes[0]


@pytest.mark.parametrize("other", [{}, offloading("mooncake"), offloading(version="2"), offloading(gb=1200)])
def test_points_that_differ_only_in_offloading_are_never_mixed(other):
    base = rows_run(replay_row(2, **other), replay_row(**offloading()))
    both = compared(rows_run(replay_row(0.7, **offloading()), replay_row(2.2, **other)), base)
    changes = [change.change for change in both.curves if change.metric == "throughput"]
    assert changes == pytest.approx([-0.3, 0.1])
    assert compared(rows_run(replay_row(0.7, **offloading())), base).curves[0].change == pytest.approx(-0.3)


def test_an_upgraded_back_end_is_compared_and_rows_with_other_memory_are_not():
    base = rows_run(replay_row(**offloading()))
    upgraded = compared(rows_run(replay_row(0.7, **offloading(version="2"))), base)
    assert (upgraded.verdict, upgraded.baselines[0].differences) == ("worse", ("offloading version: 1, then 2",))
    larger = compared(rows_run(replay_row(2, **offloading(gb=1200))), base)
    assert larger.verdict == "untested"
    assert "offloading to 600 GB" in notes(larger)


def worker_columns(role, count, tp, ep):
    sizes = {"num_workers": count, "tp": tp, "ep": ep, "dp_attention": "false"}
    return {f"{role}_{name}": size for name, size in sizes.items()} | {f"num_{role}_gpu": count * tp}


OFFLOADED = {
    "kv_offloading": "dram",
    "kv_offload_backend": {"name": "lmcache", "version": "1"},
    "total_cpu_dram_gb": 600,
}
PREFILL = {"num_worker": 2, "tp": 4}
MULTI_NODE = {"is_multinode": True, "tp": 12, "ep": 8} | worker_columns("prefill", 2, 4, 1)


@pytest.mark.parametrize(
    ("fields", "columns"),
    [
        ({"agentic": OFFLOADED, "spec_decoding": "mtp"}, offloading() | {"spec_decoding": "mtp"}),
        (
            {"prefill": PREFILL, "decode": {"num_worker": 1, "tp": 8, "ep": 8}, "agentic": OFFLOADED},
            MULTI_NODE | worker_columns("decode", 1, 8, 8) | offloading(),
        ),
        (
            {"prefill": PREFILL, "decode": {"num_worker": 0, "tp": 8, "ep": 8}},
            MULTI_NODE | worker_columns("decode", 0, 0, 0),
        ),
    ],
)
def test_a_run_folders_point_is_the_same_as_its_row(fields, columns):
    head = folder_run(replay_result(inferencex_row(0.7, **columns), replay_curve(**fields)))
    comparison = compared(head, rows_run(inferencex_row(**columns), inferencex_row(2)))
    assert comparison.curves[0].change == pytest.approx(-0.3)
    assert not any(note.bars_good_news for note in comparison.notes)


def test_rows_find_the_sibling_that_has_their_concurrency_and_traffic():
    points = {"low": {"conc": 4}, "high": {"conc": 8}, "short": {"conc": 8, "asked": 900}}
    results = []
    for name, fields in points.items():
        sibling = replay_curve(id=f"alpha/agentic/tp4-{name}", env={"RECIPE": name})
        results.append(replay_result(replay_row(0.7 * fields["conc"], **fields), sibling))
    base = rows_run(*(replay_row(fields["conc"], **fields) for fields in points.values()))
    changes = [change for change in compared(folder_run(*results), base).curves if change.metric == "throughput"]
    assert {change.id: change.change for change in changes} == {
        f"alpha/agentic/tp4-{name}": pytest.approx(-0.3) for name in points
    }


def test_a_run_folder_knows_the_asked_duration_from_its_config():
    base = folder_run(replay_result(inferencex_row(), replay_curve({"duration": 3500})))
    comparison = compared(folder_run(replay_result(inferencex_row(0.7))), base)
    assert comparison.incomparable == {"alpha/agentic/tp4/c4": "duration 3,500 s against 3,600 s"}


def test_a_row_whose_streams_brought_no_token_is_no_measurement():
    comparison = compared(rows_run(replay_row(output=0)), rows_run(replay_row()))
    assert comparison.verdict == "worse"
    assert "no measurement" in comparison.lost[f"{CURVE}/c4"]
