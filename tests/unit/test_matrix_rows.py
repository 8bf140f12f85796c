"""From changelog entries to InferenceX's matrix rows, and the warnings about them."""

import pytest

from helpers import CHANGELOG, config, entry, workers
from planning import OFFLOAD, agentic, catalog, deployed, evals, points, rows
from sweepgate.base.findings import InputError
from sweepgate.changelog.entries import entries_in
from sweepgate.config.document import parse
from sweepgate.inferencex.matrix import changelog_matrix, eval_row, matrix_sizes, throughput_row
from sweepgate.plan.evals import eval_rows, mark_evals
from sweepgate.selection.hazards import duplicate_jobs, github_limits
from sweepgate.selection.sweep import sweep_for_entries

FOUR_KINDS = (
    config("fixed", "tp: 8, conc-list: [16]")
    + config("fixed-multi", f"conc-list: [16], {workers()}", multinode=True)
    + agentic("replay", {"tp": 8, "conc-list": [16]})
    + agentic("replay-multi", deployed([16]), multinode=True)
)


def sweep(changelog, text, base_text="", **options):
    written = entries_in(parse(CHANGELOG, changelog.encode()))
    return sweep_for_entries(written, catalog(text), lambda: catalog(base_text), **options)


def eval_fields(row):
    return {name: value for name, value in row.items() if "eval" in name}


def both_scenarios(fixed_concs, agentic_concs):
    fixed = {"isl": 8192, "osl": 1024, "search-space": [{"tp": 8, "conc-list": fixed_concs}]}
    replay = {"search-space": [{"tp": 8, "conc-list": agentic_concs}]}
    return config("a", scenarios={"fixed-seq-len": [fixed], "agentic-coding": [replay]})


def test_a_scenario_is_planned_once_however_many_entries_name_it():
    found = sweep(entry("a", scenario_type="agentic-coding") + entry("a") + entry("a*"), both_scenarios([16], [2]))
    assert points(found.throughput) == [("a/agentic/tp8", 2), ("a/8k1k/tp8", 16)]
    assert evals(found.evals) == [("a/agentic/tp8", 2), ("a/8k1k/tp8", 16)]


def test_evals_are_chosen_among_the_configs_of_one_entry():
    text = config("a", "tp: 8, conc-list: [16]") + config("b", "tp: 8, conc-list: [32]", model="org/a")
    assert evals(sweep(entry("a", "b"), text).evals) == [("b/8k1k/tp8", 32)]
    assert evals(sweep(entry("a") + entry("b"), text).evals) == [("a/8k1k/tp8", 16), ("b/8k1k/tp8", 32)]


@pytest.mark.parametrize(
    ("changelog", "options", "point_count", "eval_count"),
    [
        # The config has the concurrencies 4, 8 and 16, and only 16 is eligible.
        (entry("a"), {}, 3, 1),
        (entry("a", evals_only=True), {}, 0, 1),
        (entry("a"), {"evals_only": True}, 0, 1),
        (entry("a", all_evals=True), {}, 0, 3),
        (entry("a"), {"all_evals": True}, 3, 3),
        (entry("a") + entry("a", all_evals=True), {}, 3, 3),
    ],
    ids=range(6),
)
def test_eval_options_of_entries_and_calls(changelog, options, point_count, eval_count):
    found = sweep(changelog, config("a"), **options)
    assert (len(found.throughput), len(found.evals), found.warnings) == (point_count, eval_count, [])


def test_eval_min_prefill_ep_drops_only_narrower_deployments():
    entries = [f"conc-list: [16], {workers(f'ep: {ep}', 'ep: 8')}" for ep in (3, 4)]
    found = sweep(entry("*", eval_min_prefill_ep=4), config("a", *entries, multinode=True) + config("b"))
    assert evals(found.evals) == [("a/8k1k/p1xtp8-ep4+d1xtp8-ep8", 16), ("b/8k1k/tp8", 16)]


def test_an_entry_that_plans_nothing_is_warned_of():
    [warning] = sweep(entry("a", scenario_type="agentic-coding"), config("a")).warnings
    assert warning.message.endswith("have no agentic-coding scenario")
    [warning] = sweep(entry("a", evals_only=True), config("a", isl=1024)).warnings
    assert warning.message.endswith("have no eval rows")
    assert sweep(entry("a"), config("a", isl=1024)).warnings == []
    assert sweep(entry("a", evals_only=True), config("a", isl=1024, accuracy={"threshold": 0.9})).warnings == []


def test_append_only_takes_the_new_part_of_a_multi_node_list():
    old = config("a", f"conc-list: [4, 8], {workers()}", multinode=True)
    new = config("a", f"conc-list: [2, 4, 8, 16], {workers()}", multinode=True)
    assert points(sweep(entry("a", append_only=True), new, old).throughput) == [("a/8k1k/p1xtp8+d1xtp8", 2, 16)]


@pytest.mark.parametrize(
    ("changelog", "options", "cause"),
    [
        (entry("a", append_only=True) + entry("a"), {}, "cannot be mixed"),
        (entry("a", append_only=True), {"all_evals": True}, "cannot be mixed"),
        (entry("a", append_only=True), {"evals_only": True}, "cannot be mixed"),
        (entry("a", "b", append_only=True), {}, "`b` is a new config"),
        (entry("a", append_only=True, scenario_type="fixed-seq-len"), {}, "the agentic-coding scenario of `a` changed"),
    ],
    ids=range(5),
)
def test_append_only_is_refused(changelog, options, cause):
    with pytest.raises(InputError, match=cause):
        sweep(changelog, both_scenarios([1, 2], [1, 2]) + config("b"), both_scenarios([1], [1]), **options)


def test_each_kind_of_row_has_its_list_and_its_defaults():
    throughput = rows(FOUR_KINDS)
    matrix = changelog_matrix(throughput, eval_rows(throughput, everything=False))
    assert set(matrix_sizes(matrix).values()) == {1}
    assert len(matrix_sizes(matrix)) == 8

    single, multi = matrix["single_node"], matrix["multi_node"]
    assert eval_fields(single["8k1k"][0]) == {"run-eval": False, "eval-only": False}
    assert eval_fields(multi["8k1k"][0]) == {"run-eval": False, "eval-only": False, "eval-all-concs": False}
    assert eval_fields(single["agentic"][0]) == eval_fields(multi["agentic"][0]) == {}

    evaluated = {"run-eval": True, "eval-only": True}
    assert eval_fields(matrix["evals"][0]) == eval_fields(matrix["agentic_evals"][0]) == evaluated
    assert eval_fields(matrix["multinode_evals"][0]) == evaluated | {"eval-conc": 16, "eval-all-concs": False}
    assert eval_fields(matrix["multinode_agentic_evals"][0]) == evaluated | {"eval-conc": 16}


def test_only_fixed_length_rows_run_an_eval_with_their_benchmark():
    found = [eval_fields(throughput_row(part)) for part in mark_evals(rows(FOUR_KINDS))]
    assert found == [{"run-eval": True}, {"run-eval": True, "eval-conc": 16}, {"run-eval": False}, {"run-eval": False}]


def test_agentic_experiment_names():
    text = agentic("a", {"tp": 4, "conc-list": [2], "spec-decoding": "mtp"})
    wide = deployed([8, 2], {"num-worker": 2, "ep": 8, "dp-attn": True}) | OFFLOAD
    text += agentic("b", deployed([4]), wide, multinode=True)
    names = [eval_row(part)["exp-name"] for part in eval_rows(rows(text), everything=True)]
    # A merged row keeps the name of its first, which has the concurrency 8.
    assert names == ["m_tp4_conc2_kvnone_spec-mtp", "m_p1x8_d1x8_conc4", "m_p2x8ep8dpa_d1x8_conc8_kvdram-lmcache"]


def test_an_entry_that_repeats_points_gets_one_warning():
    text = config("a", "tp: 8, conc-list: [1, 2, 4]", "tp: 4, conc-list: [2]", "tp: 8, conc-list: [2, 4]")
    assert [found.message for found in duplicate_jobs(rows(text))] == ["duplicate job: a/8k1k/tp8/c2 is listed twice"]


def test_github_s_limits():
    assert github_limits({"evals": 256}, []) == []
    assert "`evals` has 257 jobs" in github_limits({"evals": 257}, [])[0].message
    # 1 MB is 2^19 characters of two bytes each, and JSON adds two quotes.
    assert github_limits({}, "x" * (2**19 - 2)) == []
    assert "is 1.0 MB" in github_limits({}, "x" * (2**19 - 1))[0].message
