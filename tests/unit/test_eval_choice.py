"""Which rows get an accuracy eval."""

import pytest

from helpers import config, workers
from planning import agentic, deployed, evals, rows, selected
from sweepgate.plan.evals import eval_rows

DEPLOYMENT = "p1xtp8+d1xtp8"


def chosen(text):
    return evals(eval_rows(rows(text), everything=False))


@pytest.mark.parametrize(
    ("concs", "expected"),
    [
        ([8, 15], []),
        ([15, 16], [16]),
        # Of n eligible concurrencies, those at index n // 2 and at the end.
        ([16, 32], [32]),
        ([16, 32, 64], [32, 64]),
        ([16, 32, 64, 128], [64, 128]),
        ([1, 2, 4, 256, 128, 64, 32, 16], [256, 64]),
    ],
)
def test_a_single_node_is_evaluated_at_the_middle_and_the_highest_from_16_up(concs, expected):
    assert chosen(config("a", f"tp: 8, conc-list: {concs}")) == [("a/8k1k/tp8", conc) for conc in expected]


@pytest.mark.parametrize("lengths", [{"isl": 1024}, {"osl": 2048}])
@pytest.mark.parametrize("everything", [False, True])
def test_other_lengths_than_8k1k_get_no_eval(lengths, everything):
    assert eval_rows(rows(config("a", **lengths)), everything=everything) == []


def test_topologies_share_a_group_and_every_row_at_a_chosen_concurrency_counts():
    text = config("a", "tp: 8, conc-list: [16, 64]", "tp: 4, conc-list: [16, 32, 64]")
    assert chosen(text) == [("a/8k1k/tp8", 64), ("a/8k1k/tp4", 32), ("a/8k1k/tp4", 64)]


@pytest.mark.parametrize(
    ("fields", "entry", "apart"),
    [
        ({"image": "example/server:v2"}, "ep: 8", False),
        ({"model": "org/b"}, "", True),
        ({"runner": "other"}, "", True),
        ({"framework": "sglang"}, "", True),
        ({"precision": "fp4"}, "", True),
        ({}, "spec-decoding: mtp", True),
        ({}, "dp-attn: true", True),
    ],
)
def test_what_gives_a_config_evals_of_its_own(fields, entry, apart):
    text = config("a", "tp: 8, conc-list: [32]")
    text += config("b", f"tp: 8, conc-list: [16], {entry}", **{"model": "org/a"} | fields)
    assert [conc for _, conc in chosen(text)] == ([32, 16] if apart else [32])


def test_each_deployment_is_evaluated_once_in_the_first_row_with_its_highest():
    entries = [f"conc-list: {concs}, {workers()}" for concs in ([16, 32], [64, 4], [64, 8])]
    entries += [f"conc-list: [16], {workers('ep: 2')}", f"conc-list: [15], {workers('ep: 4')}"]
    found = eval_rows(rows(config("a", *entries, multinode=True)), everything=False)
    assert [(row.concs, row.eval_concs) for row in found] == [((64, 4), (64,)), ((16,), (16,))]


def test_an_agentic_single_node_is_evaluated_once_however_low_and_whatever_its_decoding():
    entries = [{"tp": 8, "conc-list": [1, 2, 4]}, {"tp": 4, "conc-list": [4], "spec-decoding": "mtp", "dp-attn": True}]
    assert chosen(agentic("a", *entries)) == [("a/agentic/tp8", 4)]
    assert chosen(agentic("a", {"tp": 8, "conc-list": [1]})) == [("a/agentic/tp8", 1)]


def test_an_agentic_deployment_is_evaluated_from_16_up():
    assert chosen(agentic("a", deployed([15]), multinode=True)) == []
    assert chosen(agentic("a", deployed([16, 64, 32]), multinode=True)) == [(f"a/agentic/{DEPLOYMENT}", 64)]


def test_all_evals_take_every_single_node_row():
    text = config("a", "tp: 8, conc-list: [2, 1]") + agentic("b", {"tp": 8, "conc-list": [1]})
    assert evals(eval_rows(rows(text), everything=True)) == [("a/8k1k/tp8", 2), ("a/8k1k/tp8", 1), ("b/agentic/tp8", 1)]


def test_all_evals_merge_the_rows_of_a_deployment():
    entries = [f"conc-list: [64, 4], {workers()}", f"conc-list: [1], {workers('ep: 2')}"]
    entries.append(f"conc-list: [4, 8], {workers()}")
    merged, other = eval_rows(rows(config("a", *entries, multinode=True)), everything=True)
    assert (merged.concs, merged.eval_concs, merged.eval_all_concs) == ((4, 8, 64), (4, 8, 64), True)
    assert other.eval_concs == (1,)


def test_all_evals_of_an_agentic_deployment_are_one_at_the_highest():
    [merged] = eval_rows(rows(agentic("a", deployed([4, 8, 2]), multinode=True)), everything=True)
    assert (merged.concs, merged.eval_concs, merged.eval_all_concs) == ((2, 4, 8), (8,), False)
    assert merged.named_conc == 4


def test_an_id_selects_an_eval_that_the_rules_would_not():
    sweep = selected(config("a"), patterns=["a/8k1k/tp8/c4/eval"])
    assert (sweep.throughput, evals(sweep.evals)) == ([], [("a/8k1k/tp8", 4)])


def test_accuracy_gets_an_eval_at_the_longest_context_and_then_the_highest_concurrency():
    items = []
    for isl, concs in ((1024, [64]), (2048, [8, 2])):
        items.append({"isl": isl, "osl": 1024, "search-space": [{"tp": 8, "conc-list": concs}]})
    text = config("a", scenarios={"fixed-seq-len": items}, accuracy={"threshold": 0.9})
    assert evals(selected(text, patterns=["a"]).evals) == [("a/2048_1024/tp8", 8)]
    assert selected(text, patterns=["a"], like_inferencex=True).evals == []


def test_accuracy_gets_an_extra_eval_only_if_the_filters_leave_none():
    text = config("a", "tp: 8, conc-list: [4, 8, 16, 32, 64]", accuracy={"threshold": 0.9})
    assert evals(selected(text, patterns=["a"], max_conc=32).evals) == [("a/8k1k/tp8", 32)]
    assert evals(selected(text, patterns=["a"], max_conc=15).evals) == [("a/8k1k/tp8", 8)]
    assert selected(text, patterns=["a"], max_conc=3).evals == []
