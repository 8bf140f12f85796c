"""Configs whose entries name recipes, and the other fields that came with them."""

import pytest

from helpers import MASTER, config
from planning import OFFLOAD, agentic, aggregated, catalog, curve, deployed, served, slices
from sweepgate.config.document import parse
from sweepgate.config.own import Own
from sweepgate.config.project import catalog_of
from sweepgate.plan.curves import Curve
from sweepgate.plan.expand import expand
from sweepgate.plan.recipe import fingerprint
from sweepgate.selection.affected import slices_of

SINGLE = "benchmarks/single_node/srt-slurm-recipes"
MULTI = "benchmarks/multi_node/srt-slurm-recipes"
VIDEO = [{"spec": "a.yaml", "search-space": [{"gpus": 4, "srt-recipe": "v.yaml", "conc-list": [1]}]}]


def ids(text):
    return [part.curve.id for part in slices(text)]


def test_a_recipe_lies_in_the_folder_of_its_kind_below_the_configs_folder():
    plain = curve(agentic("a", served([1])))
    nested = curve(agentic("a", served([1], "x/r.yaml:zip_override_c[0]"), **{"srt-recipe-dir": "m/e"}))
    assert plain.has_recipe
    assert plain.recipe_at(1) == plain.recipe_at(1, is_eval=True) == f"{SINGLE}/r.yaml"
    assert nested.recipe_at(1) == f"{SINGLE}/m/e/x/r.yaml:zip_override_c[0]"


@pytest.mark.parametrize("selector", ["override_tp4_*", "zip_override_tp?_ep1*", "*mtp*", "zip_override_all"])
def test_a_selector_may_name_several_variants(selector):
    assert curve(agentic("a", served([1], f"r.yaml:{selector}"))).recipe_at(1) == f"{SINGLE}/r.yaml:{selector}"


def test_a_curve_with_a_script_has_no_recipe_and_stores_nothing_new():
    found = curve(agentic("a", deployed([1]), multinode=True))
    assert (found.has_recipe, found.recipe_at(1), found.node_count, found.power) == (False, None, None, False)
    assert "listings" not in found.as_data()


def test_a_worker_is_prefill_beside_no_decode_worker():
    worker = {"tp": 16, "ep": 2, "additional-settings": ["A=1"]}
    entry = aggregated([4], worker=worker, power=True, **{"num-nodes": 5, "eval-srt-recipe": "r.yaml:base"})
    found = curve(agentic("a", entry, multinode=True))
    assert found.id == "a/agentic/p1xtp16-ep2+d0xtp16-ep2"
    assert (found.prefill.additional_settings, found.decode.additional_settings) == (("A=1",), None)
    assert (found.gpus, found.node_count, found.power, found.cpu_power) == (16, 5, True, False)
    assert (found.recipe_at(4), found.recipe_at(4, is_eval=True)) == (f"{MULTI}/r.yaml", f"{MULTI}/r.yaml:base")
    assert Curve.model_validate(found.as_data()) == found


def test_entries_that_differ_only_in_recipe_and_concurrency_are_the_curve_that_a_script_had():
    first, second = slices(agentic("a", served([1], "r.yaml:override_a"), served([8], "r.yaml:override_b")))
    scripted = curve(agentic("a", {"tp": 4, "conc-list": [1, 8]}))
    assert first.curve == second.curve
    assert first.curve.id == scripted.id
    selectors = [first.curve.recipe_at(conc).partition(":")[2] for conc in (1, 2, 8, 64)]
    assert selectors == ["override_a", "override_b", "override_b", "override_b"]


def test_two_recipes_at_one_concurrency_are_two_curves_whose_ids_survive_new_names():
    text = agentic("a", served([1, 2], "x.yaml"), served([2], "y.yaml"), served([4], "y.yaml"))
    first, second, third = (part.curve for part in slices(text))
    assert first.id == "a/agentic/tp4" != second.id == third.id
    assert fingerprint(first) != fingerprint(second)
    assert ids(text.replace("x.yaml", "z.yaml").replace("y.yaml", "b.yaml")) == ids(text)


def test_each_multi_node_recipe_is_a_curve_whose_id_survives_new_names_and_another_order():
    entries = [aggregated([2], "x.yaml"), aggregated([4], "y.yaml"), aggregated([4], "z.yaml")]
    text = agentic("a", *entries, multinode=True)
    assert len(set(ids(text))) == 3
    assert ids(text.replace("x.yaml", "w.yaml")) == ids(text)
    assert ids(agentic("a", *entries[1:], entries[0], multinode=True))[-1] == ids(text)[0]


def test_power_is_kept_for_each_entry_of_a_curve():
    found = slices(agentic("a", served([1]), served([2], **{"require-power": True})))[0].curve
    assert found.require_power
    assert [found.listing_at(conc).require_power for conc in (1, 2)] == [False, True]


def test_a_fixed_length_item_requires_power_of_its_entries():
    item = {"isl": 8, "osl": 8, "require-power": True, "search-space": [served([1], **{"cpu-power": True})]}
    found = curve(config("a", scenarios={"fixed-seq-len": [item]}))
    assert (found.require_power, found.cpu_power) == (True, True)


def test_dwdp_multiplies_a_workers_gpus():
    found = curve(agentic("a", deployed([1], {"tp": 1, "dwdp-size": 4, "num-worker": 2}), multinode=True))
    assert (found.gpus, found.id) == (16, "a/agentic/p2xtp1-dwdp4+d1xtp8")
    assert "_p2x1dwdp4_" in found.workload.experiment_name(found, 1)


def test_gpus_per_worker_is_the_gpu_count_and_no_change_where_it_repeats_the_sizes():
    plain = curve(agentic("a", served([1], **OFFLOAD)))
    assert curve(agentic("a", served([1], **OFFLOAD, **{"gpus-per-worker": 4}))) == plain
    larger = curve(agentic("a", served([1], **OFFLOAD, **{"gpus-per-worker": 8})))
    assert (larger.gpus, larger.agentic.total_cpu_dram_gb // 2) == (8, plain.agentic.total_cpu_dram_gb)
    assert len(set(ids(agentic("a", served([1]), served([1], **{"gpus-per-worker": 8}))))) == 2


MANY = {"multinode": True}
DISAGG = {"multinode": True, "disagg": True}


@pytest.mark.parametrize(
    ("entries", "fields", "expected"),
    [
        ([served([1], "../r.yaml")], {}, "srt-recipe: '../r.yaml' is not"),
        ([served([1], "/r.yaml")], {}, "srt-recipe: '/r.yaml' is not"),
        ([served([1], "r.yaml:")], {}, "srt-recipe: '' is not a selector"),
        ([served([1], "r.yaml:override_a[0]")], {}, "is not a selector"),
        ([served([1])], {"srt-recipe-dir": "a/../.."}, "srt-recipe-dir: 'a/../..' is not"),
        ([served([1])], {"script": "a.sh"}, "script: cannot be combined with recipes"),
        ([served([1])], {"driver": "script"}, "driver: cannot be combined with recipes"),
        ([served([1]), {"tp": 1, "conc-list": [1]}], {}, "srt-recipe: this field is missing"),
        ([{"tp": 1, "conc-list": [1]}], {"srt-recipe-dir": "a"}, "srt-recipe: this field is missing"),
        ([served([1], **{"eval-srt-recipe": "e.yaml"})], {}, "eval-srt-recipe: needs `multinode: true`"),
        ([served([1], **{"num-nodes": 1})], {}, "num-nodes: needs `multinode: true`"),
        ([served([1], **{"gpus-per-worker": 2})], {}, "gpus-per-worker: 2 is below `tp`, 4"),
        ([served([1], **{"gpus-per-worker": 16})], {}, "gpus-per-worker: needs 16 GPUs"),
        ([aggregated([1])], {}, "worker: needs `multinode: true`"),
        ([aggregated([1])], DISAGG, "worker: cannot be combined with `disagg: true`"),
        ([aggregated([1]) | deployed([1])], MANY, "cannot be combined with `worker`"),
        ([aggregated([1], worker={"tp": 8, "num-worker": 0})], MANY, "num-worker: '0' is not allowed"),
        ([aggregated([1], worker={"tp": 1, "dwdp-size": 2})], MANY, "dwdp-size: only `prefill`"),
        ([aggregated([1], worker={"tp": 8, "additional-settings": ["CONFIG_FILE=x"]})], MANY, "CONFIG_FILE"),
        ([aggregated([1], **{"gpus-per-worker": 16})], MANY, "gpus-per-worker: has no effect"),
        ([aggregated([1], **{"cpu-power": True})], MANY, "cpu-power: needs `power: true`"),
        ([deployed([1]) | {"num-nodes": 2}], DISAGG, "num-nodes: goes only with `worker`"),
        ([deployed([1]) | {"eval-srt-recipe": "e.yaml"}], DISAGG, "srt-recipe: this field is missing"),
        ([deployed([1], {"dwdp-size": 2})], DISAGG, "dwdp-size: cannot be combined with `tp`"),
    ],
)
def test_a_contradiction_is_refused_with_its_line(entries, fields, expected):
    faults = catalog(agentic("a", *entries, **fields)).faults["a"]
    assert expected in faults[0].message
    assert faults[0].line
    assert faults[0].remedy


@pytest.mark.parametrize("scenario", ["video-generation", "speech-to-text"])
def test_an_unsupported_scenario_is_named_once_and_blocks_nothing(scenario):
    text = config("only", scenarios={scenario: VIDEO}, **{"srt-recipe-dir": "v"})
    text += config("both", scenarios={scenario: VIDEO, "agentic-coding": [{"search-space": [served([1])]}]})
    configs = catalog(text)
    assert configs.unsupported == {"only": (scenario,), "both": (scenario,)}
    assert ids(text) == ["both/agentic/tp4"]
    assert slices_of(configs, "only") == []
    [warning] = configs.require_valid(["only"])
    assert warning.severity == "warning"
    assert "only" in warning.message
    assert scenario in warning.message
    assert configs.require_valid([]) == []


@pytest.mark.parametrize("misspelt", ["agentic", "agentic-codng", "fixed-length"])
def test_a_misspelt_scenario_is_still_an_error(misspelt):
    text = config("a", scenarios={misspelt: [{"search-space": [served([1])]}]})
    assert "unknown field" in catalog(text).faults["a"][0].message


def test_a_recipe_may_size_its_own_offloading_and_a_script_may_not():
    found = curve(agentic("a", served([1], **OFFLOAD), utilization=None))
    assert (found.id, found.agentic.total_cpu_dram_gb) == ("a/agentic/tp4-kvdram-lmcache", 0)
    assert catalog(agentic("a", {"tp": 4, "conc-list": [1], **OFFLOAD}, utilization=None)).faults


def curve_with_own_fields(text, *names):
    configs = catalog_of([parse(MASTER, text.encode())], None, Own(fields=list(names)))
    [part] = expand(configs, ["a"])
    return part.curve


def test_a_field_that_a_fork_declared_before_sweepgate_knew_it_stays_the_forks():
    found = curve_with_own_fields(config("a", "tp: 1, conc-list: [1], power: eco"), "power")
    assert (found.variables, found.power) == ({"POWER": "eco"}, False)


def test_an_own_field_of_a_worker_is_the_prefill_workers():
    text = agentic("a", aggregated([1], worker={"tp": 8, "pool": "x"}), multinode=True)
    assert curve_with_own_fields(text, "pool").variables == {"PREFILL_POOL": "x"}


def test_an_unsupported_config_fails_only_a_run_of_nothing_else(repo):
    repo.commit({MASTER: config("alpha") + config("film", scenarios={"video-generation": VIDEO})})
    assert repo.planned("film", "alpha", "f*") == repo.planned("alpha")
    planned = repo.cli("plan", "film")
    assert (planned.code, planned.err.count("video-generation")) == (0, 1)
    done = repo.cli("run", "film", "--dry-run")
    assert done.code == 2
    assert "film: `video-generation` is not supported" in done.err
