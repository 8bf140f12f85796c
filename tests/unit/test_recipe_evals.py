"""The evals and the rows of configs with recipes."""

import pytest

from made_up import point_result
from made_up_jobs import job
from planning import OFFLOAD, agentic, aggregated, catalog, curve, deployed, evals, fixed, rows, selected, served
from sweepgate.base.findings import COMMAND_LINE, InputError
from sweepgate.config.runners import Hardware
from sweepgate.inferencex.matrix import eval_row, throughput_row
from sweepgate.inferencex.reading_rows import measurement_of_row
from sweepgate.inferencex.result_rows import benchmark_row
from sweepgate.launch.variables import script_variables
from sweepgate.plan.evals import eval_rows, mark_evals
from sweepgate.plan.expand import expand, one_per_row
from sweepgate.results.measurements import setup_of
from sweepgate.selection.append_only import added_slices


def chosen(text, everything=False):
    return [(row.curve.config_key, *row.eval_concs) for row in eval_rows(rows(text), everything=everything)]


def without_recipes(text):
    return "".join(line for line in text.splitlines(keepends=True) if "srt-recipe" not in line)


@pytest.mark.parametrize(
    ("entry", "fields"),
    [({"spec-decoding": "mtp"}, {}), ({"dp-attn": True}, {}), ({}, {"image": "example/server:v2"})],
)
def test_single_node_replays_are_also_grouped_by_decoding_and_image(entry, fields):
    text = agentic("a", served([1, 2]), model="m") + agentic("b", served([4]) | entry, model="m", **fields)
    assert chosen(text) == [("a", 2), ("b", 4)]
    assert chosen(without_recipes(text)) == [("b", 4)]


def test_a_config_with_recipes_takes_no_eval_from_one_with_a_script():
    text = fixed("old", {"tp": 4, "conc-list": [16]}, model="m") + fixed("new", served([16, 32, 64]), model="m")
    assert chosen(text) == [("old", 16), ("new", 32), ("new", 64)]


def test_each_recipe_is_a_deployment_of_its_own():
    text = fixed("a", aggregated([16, 32], "x.yaml"), aggregated([64], "y.yaml"), multinode=True)
    assert chosen(text) == [("a", 32), ("a", 64)]
    assert chosen(text, everything=True) == [("a", 16, 32), ("a", 64)]


def test_multi_node_replays_that_all_stay_below_16_get_one_eval():
    low = agentic("a", aggregated([2], "x.yaml"), aggregated([4, 1], "y.yaml"), model="m", multinode=True)
    assert chosen(low) == [("a", 4)]
    assert chosen(low + agentic("b", aggregated([16]), model="m", multinode=True)) == [("b", 16)]
    assert chosen(agentic("a", deployed([4]), multinode=True)) == []
    assert chosen(fixed("a", aggregated([4]), multinode=True)) == []


def test_evals_that_only_offloading_or_the_image_tells_apart_are_cut_to_one():
    text = agentic("a", served([4, 8], **OFFLOAD), served([4]))
    assert evals(eval_rows(rows(text), everything=True)) == [("a/agentic/tp4-kvdram-lmcache", 8), ("a/agentic/tp4", 4)]
    assert len(chosen(without_recipes(text), everything=True)) == 3
    twins = agentic("a", served([4]), model="m") + agentic("b", served([4]), model="m", image="example/server:v2")
    assert chosen(twins) == [("a", 4)]


def test_a_row_of_several_evals_keeps_those_that_no_other_has():
    text = fixed("a", aggregated([16, 32], "x.yaml"), aggregated([32, 64], "y.yaml"), multinode=True)
    assert [(row.concs, row.eval_concs) for row in eval_rows(rows(text), everything=True)] == [
        ((16, 32), (16, 32)),
        ((64,), (64,)),
    ]


def test_a_vendor_suite_that_is_not_run_is_named_once():
    text = agentic("a", served([1, 2]), model_prefix="kimik3")
    [warning] = selected(text, patterns=["a"]).warnings
    assert "kimi_tool_call_schema_full" in warning.message
    assert selected(text, patterns=["a"], no_evals=True).warnings == []
    assert selected(without_recipes(text), patterns=["a"]).warnings == []
    assert selected(text.replace("kimik3", "kimik3.1"), patterns=["a"]).warnings == []


def test_inferencex_trims_each_recipe_by_itself():
    text = agentic("a", served([1, 2], "x.yaml"), served([4], "y.yaml"))
    assert len(selected(text, patterns=["a"], trim_conc=True).throughput) == 1
    assert len(selected(text, patterns=["a"], trim_conc=True, like_inferencex=True).throughput) == 2


def test_a_result_row_keeps_dwdp():
    found = curve(fixed("a", deployed([2], {"tp": 1, "dwdp-size": 4}), multinode=True))
    row = benchmark_row(point_result(found))
    assert (row["prefill_dwdp_size"], row["num_prefill_gpu"]) == (4, 4)
    assert "decode_dwdp_size" not in row
    assert measurement_of_row(row, "agg.json").setup.layout == setup_of(found).layout


def test_a_launcher_is_told_dwdp_and_the_memory_of_a_decode_worker():
    entry = deployed([2], {"tp": 1, "dwdp-size": 4}) | OFFLOAD | {"srt-recipe": "r.yaml"}
    its_job = job(curve(agentic("a", entry, multinode=True, disagg=True)))
    told = script_variables(its_job, its_job.points[0], [1], Hardware(), "lab_0")
    assert (told["PREFILL_DWDP_SIZE"], told["TOTAL_CPU_DRAM_GB"], told["DECODE_CPU_DRAM_GB"]) == ("4", "419", "838")


def test_rows_say_what_their_own_entry_says():
    text = agentic("a", served([1], "x.yaml"), served([2], "y.yaml", **{"require-power": True, "cpu-power": True}))
    first, second = (throughput_row(part) for part in rows(text))
    assert first["srt-recipe"] == "benchmarks/single_node/srt-slurm-recipes/x.yaml"
    assert not {"power", "cpu-power", "require-power", "node-count", "eval-suite"} & first.keys()
    assert (second["srt-recipe"][-6:], second["require-power"], second["cpu-power"]) == ("y.yaml", True, True)
    [evaluated] = (eval_row(part) for part in eval_rows(rows(text), everything=False))
    assert (evaluated["eval-framework"], evaluated["eval-suite"], evaluated["cpu-power"]) == ("lm-eval", "", True)
    assert "require-power" not in evaluated


def test_a_multi_node_row_has_both_recipes_and_its_nodes():
    entry = aggregated([16], power=True, **{"num-nodes": 5, "eval-srt-recipe": "e.yaml"})
    [row] = (throughput_row(part) for part in mark_evals(rows(fixed("a", entry, multinode=True))))
    assert row["eval-srt-recipe"] == "benchmarks/multi_node/srt-slurm-recipes/e.yaml"
    assert (row["node-count"], row["power"], row["eval-framework"]) == (5, True, "lm-eval")
    assert (row["prefill"]["num-worker"], row["decode"]["num-worker"], row["decode"]["tp"]) == (1, 0, 16)


def test_a_second_recipe_at_a_concurrency_can_be_appended_and_another_recipe_for_it_cannot():
    def appended(*entries):
        head = catalog(fixed("a", *entries))
        base = catalog(fixed("a", served([1], "x.yaml")))
        return added_slices(one_per_row(expand(head, ["a"])), {"a": {"fixed-seq-len"}}, base, head, COMMAND_LINE)

    [added] = appended(served([1], "x.yaml"), served([1], "y.yaml"))
    assert added.curve.recipe_at(1).endswith("y.yaml")
    with pytest.raises(InputError, match="changed or was removed"):
        appended(served([1, 2], "y.yaml"))
