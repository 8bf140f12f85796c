"""Filters, bounds and trimming, in our meaning and in InferenceX's, and the generator's own options."""

import pytest

from helpers import config, workers
from planning import agentic, catalog, evals, points, rows, selected, slices
from sweepgate.base.findings import InputError
from sweepgate.inferencex.generator_arguments import generator_parser, request_from
from sweepgate.inferencex.generator_warnings import why_empty
from sweepgate.selection.filters import Filters
from sweepgate.selection.generator import selected_keys

RANGE = config("a", "tp: 8, conc-start: 4, conc-end: 48")
LIST = config("a", "tp: 8, conc-list: [32, 8, 16]")
MULTI_NODE = config("a", f"conc-start: 4, conc-end: 48, {workers()}", multinode=True)
AGENTIC = agentic("a", {"tp": 8, "conc-start": 4, "conc-end": 48})
TEXTS = {"range": RANGE, "list": LIST, "multi-node": MULTI_NODE, "agentic": AGENTIC}


def all_concs(some_rows):
    concs = []
    for row in some_rows:
        concs += row.concs
    return concs


def request(words):
    return request_from(generator_parser().parse_args(words.split()))


def generated(text, words):
    return selected(text, generator=request(words)).throughput


@pytest.mark.parametrize(
    ("kind", "bounds", "ours", "theirs"),
    [
        ("range", {}, [4, 8, 16, 32, 48], [4, 8, 16, 32, 48]),
        ("range", {"max_conc": 16}, [4, 8, 16], [4, 8, 16]),
        ("range", {"max_conc": 15}, [4, 8], [4, 8, 15]),
        ("range", {"max_conc": 4}, [4], [4]),
        ("range", {"max_conc": 3}, [], [3]),
        ("range", {"max_conc": 99}, [4, 8, 16, 32, 48], [4, 8, 16, 32, 48]),
        ("range", {"min_conc": 6, "max_conc": 20}, [8, 16], [6, 12, 20]),
        ("range", {"min_conc": 48}, [48], [48]),
        ("range", {"min_conc": 49}, [], []),
        ("range", {"min_conc": 49, "max_conc": 60}, [], []),
        ("range", {"conc": [8, 9, 48]}, [8, 48], [8, 48]),
        ("list", {"max_conc": 20}, [8, 16], [8, 16]),
        ("list", {"max_conc": 7}, [], [7]),
        ("list", {"min_conc": 16}, [32, 16], [32, 16]),
        ("list", {"min_conc": 9, "max_conc": 12}, [], [12]),
        ("multi-node", {"min_conc": 6, "max_conc": 20}, [8, 16], [8, 16]),
        ("multi-node", {"max_conc": 3}, [], [3]),
        ("agentic", {"min_conc": 6, "max_conc": 20}, [8, 16], [8, 16]),
        ("agentic", {"max_conc": 3}, [], []),
    ],
)
def test_we_drop_points_where_inferencex_moves_them(kind, bounds, ours, theirs):
    entries = slices(TEXTS[kind])
    assert all_concs(Filters(**bounds).apply(entries)) == ours
    assert all_concs(Filters(**bounds, like_inferencex=True).apply(entries)) == theirs


@pytest.mark.parametrize("kind", ["range", "multi-node", "agentic"])
def test_the_step_size_applies_to_every_range(kind):
    assert all_concs(generated(TEXTS[kind], "full-sweep --step-size 3")) == [4, 12, 36, 48]


def test_we_choose_evals_before_the_bounds_and_inferencex_after():
    text = config("a", "tp: 8, conc-start: 16, conc-end: 256")
    # Of 16 to 256 the rules choose 64 and 256, and of 16 to 64 they choose 32 and 64.
    assert evals(selected(text, patterns=["a"], max_conc=64).evals) == [("a/8k1k/tp8", 64)]
    theirs = selected(text, generator=request("full-sweep --max-conc 64"))
    assert evals(theirs.evals) == [("a/8k1k/tp8", 32), ("a/8k1k/tp8", 64)]


def test_only_inferencex_lets_agentic_rows_through_seq_lens():
    text = config("long") + config("short", isl=1024) + agentic("replay", {"tp": 8, "conc-list": [1]})
    ours = selected(text, patterns=["*"], seq_lens=["1k1k"]).throughput
    theirs = generated(text, "full-sweep --seq-lens 1024_1024")
    assert {row.curve.config_key for row in ours} == {"short"}
    assert {row.curve.config_key for row in theirs} == {"short", "replay"}


@pytest.mark.parametrize(("name", "value"), [("framework", "sglang"), ("precision", "fp4"), ("runner", "other")])
def test_a_filter_on_curves_takes_points_and_evals(name, value):
    sweep = selected(config("a") + config("b", **{name: value}), patterns=["*"], **{name: [value]})
    assert sweep.task_ids() == {"b/8k1k/tp8/c4", "b/8k1k/tp8/c8", "b/8k1k/tp8/c16", "b/8k1k/tp8/c16/eval"}


def test_points_or_evals_alone():
    assert selected(config("a"), patterns=["a"], evals_only=True).task_ids() == {"a/8k1k/tp8/c16/eval"}
    assert selected(config("a"), patterns=["a"], no_evals=True, conc=[16]).task_ids() == {"a/8k1k/tp8/c16"}


@pytest.mark.parametrize("like_inferencex", [False, True])
@pytest.mark.parametrize(
    ("keep", "expected"), [("lowest", [("tp4", 64), ("tp8", 2)]), ("highest", [("tp8", 32), ("tp4", 64)])]
)
def test_trimming_keeps_one_point_of_a_curve_that_has_several_entries(like_inferencex, keep, expected):
    text = config("a", "tp: 8, conc-list: [32, 8]", "tp: 4, conc-list: [64]", "tp: 8, conc-list: [2, 16]")
    trimmed = Filters(like_inferencex=like_inferencex).trim(rows(text), keep)
    assert points(trimmed) == [(f"a/8k1k/{layout}", conc) for layout, conc in expected]


def test_inferencex_trims_equal_curves_of_two_configs_as_one():
    text = config("a", "tp: 8, conc-list: [8, 16]") + config("b", "tp: 8, conc-list: [4, 32]", model="org/a")
    ours = selected(text, patterns=["*"], trim_conc=True)
    theirs = selected(text, patterns=["*"], trim_conc=True, like_inferencex=True)
    assert points(ours.throughput) == [("a/8k1k/tp8", 8), ("b/8k1k/tp8", 4)]
    assert points(theirs.throughput) == [("b/8k1k/tp8", 4)]


def test_inferencex_trims_each_multi_node_row_by_itself():
    text = config("a", f"conc-list: [8, 16], {workers()}", f"conc-list: [64, 4], {workers()}", multinode=True)
    assert all_concs(Filters().trim(rows(text), "lowest")) == [4]
    assert all_concs(Filters(like_inferencex=True).trim(rows(text), "lowest")) == [8, 4]
    assert all_concs(Filters(like_inferencex=True).trim(rows(text), "highest")) == [16, 64]


def test_trimming_comes_after_the_filters_and_spares_evals():
    sweep = selected(config("a"), patterns=["a"], conc=[8, 16], trim_conc=True)
    assert sweep.task_ids() == {"a/8k1k/tp8/c8", "a/8k1k/tp8/c16/eval"}


@pytest.mark.parametrize("pattern", ["a", "a/", "a/8k1k", "a/8k1k/tp8", "?/*/tp8"])
def test_a_pattern_names_a_config_a_workload_or_a_curve(pattern):
    assert len(selected(config("a") + config("ab"), patterns=[pattern]).task_ids()) == 4


def test_every_pattern_must_name_something():
    with pytest.raises(InputError, match="`a/8k1k/tp8/c5` matches no id"):
        selected(config("a"), patterns=["a", "a/8k1k/tp8/c5"])


def test_topology_bounds_touch_only_single_node_fixed_lengths():
    text = config("a", "tp: 8, conc-list: [1]", "tp: 4, ep: 4, conc-list: [1]", "tp: 2, ep: 1, conc-list: [1]")
    text += config("b", f"conc-list: [1], {workers('ep: 8')}", multinode=True)
    text += agentic("c", {"tp": 8, "ep": 8, "conc-list": [1]})
    found = generated(text, "full-sweep --max-tp 4 --max-ep 2")
    expected = ["a/8k1k/tp4-ep2", "a/8k1k/tp2", "b/8k1k/p1xtp8-ep8+d1xtp8", "c/agentic/tp8-ep8"]
    assert [row.curve.id for row in found] == expected
    assert found[0].curve.topology.ep == 2


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", "ab multi faulty"),
        ("--single-node", "ab faulty"),
        ("--multi-node", "multi"),
        ("--single-node --multi-node", "ab multi faulty"),
        ("--model-prefix a f", "ab faulty"),
        ("--model-prefix b", ""),
        ("--precision fp8", "ab multi"),
        ("--precision fp4", "faulty"),
        ("--framework sglang", "multi"),
        ("--runner-type other", "ab"),
        ("--config-files elsewhere/amd-master.yaml", "ab multi faulty"),
        ("--config-files nvidia-master.yaml", ""),
    ],
)
def test_which_configs_a_full_sweep_selects(words, expected):
    text = config("ab", runner="other")
    text += config("multi", f"conc-list: [1], {workers()}", multinode=True, framework="sglang")
    text += config("faulty", "tp: 0, conc-list: [1]", precision="fp4")
    assert selected_keys(request(f"full-sweep {words}"), catalog(text)) == expected.split()


@pytest.mark.parametrize(
    ("words", "runners"),
    [
        ("full-sweep --runner-node-filter lab", ["lab_0", "lab_1"]),
        ("full-sweep --runner-node-filter _1", ["lab_1"]),
        ("test-config --config-keys a --runner-node-filter lab", ["lab", "lab_0", "lab_1"]),
    ],
)
def test_rows_for_single_nodes(words, runners):
    assert [row.curve.runner for row in generated(config("a", "tp: 8, conc-list: [1]"), words)] == runners


def test_a_health_check_uses_the_widest_entry_or_the_lightest_deployment():
    text = config("a", "tp: 2, conc-list: [1]", "tp: 8, conc-list: [8, 4]", "tp: 8, ep: 2, conc-list: [2]", isl=1024)
    entries = [f"conc-list: [4], {workers('ep: 2')}", f"conc-list: [64, 3], {workers()}"]
    text += config("b", *entries, isl=1024, multinode=True) + config("without-1k1k")
    words = "runner-model-sweep --runner-type lab --runner-node-filter _0"
    assert points(generated(text, words)) == [("a/1k1k/tp8@lab_0", 4), ("b/1k1k/p1xtp8+d1xtp8@lab_0", 3)]
    assert all_concs(generated(text, f"{words} --conc 7")) == [7, 7]


@pytest.mark.parametrize("words", ["--step-size 1", "--min-conc 5 --max-conc 4", "--no-evals --all-evals"])
def test_contradicting_options_are_refused(words):
    with pytest.raises(InputError):
        request(f"full-sweep {words}")


def test_equal_bounds_select_one_concurrency():
    assert all_concs(generated(RANGE, "full-sweep --min-conc 5 --max-conc 5")) == [5]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("full-sweep --max-tp 4 --framework vllm", "no row is left after `--max-tp 4`"),
        ("full-sweep --multi-node --precision a b", "no row is left after `--precision a b`, `--multi-node`"),
        ("runner-model-sweep --runner-type lab", "the selected configs have no such rows"),
    ],
)
def test_an_empty_matrix_names_the_filters_to_blame(words, message):
    assert why_empty(request(words), catalog(RANGE)).message == message
