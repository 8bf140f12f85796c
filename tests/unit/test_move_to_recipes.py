"""What stays of a curve when its config moves to recipes, or renames them."""

from types import SimpleNamespace

import pytest

from made_up import LOAD, compared, day, plan_of, point_result
from planning import agentic, aggregated, fixed, served, slices
from sweepgate.experiments.variants import matching_curves
from sweepgate.results.history import History
from sweepgate.results.history_search import runs_before
from sweepgate.results.measurements import run_of
from sweepgate.results.stores import Folder
from sweepgate.selection.differences import differences
from sweepgate.selection.recipe_changes import RecipeComparison
from sweepgate.verdict.matching import CurveIndex


def with_config_file(concs, name, **sizes):
    """How InferenceX wrote one worker and its recipe before `worker` and `srt-recipe`."""
    prefill = {"num-worker": 1, "tp": 16, "additional-settings": [f"CONFIG_FILE=recipes/{name}.yaml"]} | sizes
    return {"conc-list": concs, "prefill": prefill, "decode": {"num-worker": 0, "tp": 1}}


def multi(*entries):
    return fixed("a", *entries, multinode=True)


def results_of(text, duration=10):
    load = LOAD | {"total_token_throughput": 20_000 / duration}
    return [point_result(part.curve, conc, load=load) for part in slices(text) for conc in part.concs]


def measured(text, on):
    results = results_of(text, duration=10 + on)
    return run_of(plan_of(*results), results, f"day-{on}").model_copy(update={"time": day(on)})


def described(old, new):
    return differences(slices(old), slices(new))


WITH_DP_ATTENTION = {"tp": 16, "dp-attn": True}
TWO_RECIPES = multi(aggregated([2, 8], "x.yaml"), aggregated([4, 8], "y.yaml"))
MOVES = {
    "one node": (
        fixed("a", {"tp": 4, "conc-list": [1, 8]}),
        fixed("a", served([1], "x.yaml"), served([8], "y.yaml")),
    ),
    "one worker": (multi(with_config_file([2], "x")), multi(aggregated([2]))),
    "one worker with dp-attn": (
        multi(with_config_file([2], "x", **WITH_DP_ATTENTION)),
        multi(aggregated([2], worker=WITH_DP_ATTENTION)),
    ),
    "siblings": (
        multi(with_config_file([2, 8], "x"), with_config_file([4, 8], "y"), with_config_file([16], "z")),
        multi(aggregated([2, 8], "x.yaml"), aggregated([4, 8], "y.yaml"), aggregated([16], "z.yaml")),
    ),
    "renamed siblings": (TWO_RECIPES, TWO_RECIPES.replace("x.yaml", "v.yaml").replace("y.yaml", "w.yaml")),
    "two renamed recipes at one concurrency": (
        fixed("a", served([1], "x.yaml"), served([1], "y.yaml")),
        fixed("a", served([1], "v.yaml"), served([1], "w.yaml")),
    ),
}


@pytest.mark.parametrize("move", MOVES)
def test_every_point_finds_its_own_baseline_after_a_move(move, tmp_path):
    old, new = MOVES[move]
    before = measured(old, 0)
    after = measured(new.replace("runner: lab", "runner: cluster:lab"), 1)
    for first, second in ((before, after), (after, before)):
        index = CurveIndex()
        assert list(index.points_of(first)) == list(index.points_of(second))
    History(Folder(tmp_path)).add(before)
    [baseline] = compared(after, history=runs_before(History(Folder(tmp_path)), [after])).baselines
    assert len(baseline.curves) == len({point.curve_id for point in after.measurements})


def test_the_sides_of_an_experiment_are_paired_across_a_move():
    before, after = (plan_of(*results_of(text)) for text in MOVES["siblings"])
    assert matching_curves(after, before) == {old.id: new.id for old, new in zip(before.jobs, after.jobs, strict=True)}


def test_a_recipe_that_is_put_first_takes_over_the_id_but_not_the_history():
    before = measured(fixed("a", served([1], "x.yaml")), 1)
    after = measured(fixed("a", served([1], "new.yaml"), served([1], "x.yaml")), 2)
    [baseline] = compared(after, history=[before]).baselines
    assert baseline.curves == (after.measurements[1].curve_id,)


@pytest.mark.parametrize("move", ["renamed siblings", "two renamed recipes at one concurrency"])
def test_a_new_name_for_a_recipe_is_no_difference(move):
    assert described(*MOVES[move]) == []


def test_a_move_is_described_as_one_and_removes_no_point():
    assert described(*MOVES["one node"]) == ["Serve from a recipe"]
    assert described(*MOVES["siblings"]) == ["Serve from a recipe", "Unset prefill additional-settings CONFIG_FILE"]
    assert described(*reversed(MOVES["one node"])) == ["Serve from a script"]


def test_a_curve_is_followed_by_its_recipe_when_its_id_changes():
    [line] = described(TWO_RECIPES, multi(aggregated([2, 8], "x.yaml"), aggregated([1, 4, 8], "y.yaml")))
    assert line.startswith("Add ")
    assert line.endswith("at concurrency 1")
    [line] = described(TWO_RECIPES, multi(aggregated([2, 8], "x.yaml")))
    assert line.startswith("Remove ")
    assert line.endswith("at concurrency 4, 8")


def test_edits_of_the_fields_of_an_entry_are_described():
    old = agentic("a", served([1]), served([2], **{"cpu-power": True}))
    new = agentic("a", served([1], **{"require-power": True}), served([2], **{"require-power": True}))
    assert described(old, new) == ["Turn on require-power", "Turn off cpu-power at concurrency 2"]
    five, six = (multi(aggregated([2], **{"num-nodes": count})) for count in (5, 6))
    assert described(five, six) == ["Change num-nodes from 5 to 6"]


def test_the_later_spelling_of_the_same_sizes_is_no_difference():
    old = multi(aggregated([2], **{"num-nodes": 5}))
    assert described(old, multi(aggregated([2], worker={"tp": 16, "gpus-per-worker": 16}))) == []
    assert described(old, multi(aggregated([2], worker={"tp": 16, "gpus-per-worker": 32}))) == [
        "Set prefill gpus-per-worker to 32"
    ]


def test_a_recipe_is_compared_with_its_own_past_when_its_curve_gets_another_id():
    def tree(nodes):
        return SimpleNamespace(read=lambda path: f"roles: {{agg: {{nodes: {nodes}}}}}".encode())

    edited = "benchmarks/multi_node/srt-slurm-recipes/x.yaml"
    comparison = RecipeComparison(tree(2), tree(4), {edited})
    assert comparison.edited_files(slices(TWO_RECIPES), slices(multi(aggregated([2, 8], "x.yaml")))) == [edited]
