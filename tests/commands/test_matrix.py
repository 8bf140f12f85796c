"""The three scripts that stand in for InferenceX's."""

import hashlib
import json
import runpy
import subprocess
import sys

import pytest

from helpers import CHANGELOG, MASTER, ROOT, RUNNERS, config, entry, workers

COMMON = {"image": "example/server:v1", "model": "org/alpha", "model-prefix": "m", "precision": "fp8"}
COMMON |= {"framework": "vllm", "runner": "lab", "spec-decoding": "none"}
TOPOLOGY = {"tp": 8, "pp": 1, "dcp-size": 1, "pcp-size": 1, "ep": 1, "dp-attn": False}


def agentic(*space):
    return {"agentic-coding": [{"dram-utilization": 0.8, "search-space": list(space)}]}


def concs(rows):
    return [row["conc"] for row in rows]


def test_a_new_entry_gives_rows_with_fingerprints(repo):
    repo.branch(add=entry("alpha"))
    matrix = repo.changelog_matrix().json
    recipe = COMMON | TOPOLOGY | {"isl": 8192, "osl": 1024, "max-model-len": 9472, "disagg": False, "run-eval": False}
    fingerprint = hashlib.sha256(json.dumps(recipe, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    rest = {"exp-name": "m_8k1k", "eval-only": False, "recipe-fingerprint": fingerprint}
    assert matrix["single_node"] == {"8k1k": [recipe | rest | {"conc": conc} for conc in (4, 8, 16)]}
    assert matrix["evals"] == [recipe | {"conc": 16, "exp-name": "m_8k1k", "run-eval": True, "eval-only": True}]
    assert matrix["changelog_metadata"]["entries"][0]["config-keys"] == ["alpha"]


@pytest.mark.parametrize(("flag", "kept"), [("--trim-conc", [4]), ("--trim-conc=highest", [16])])
def test_trimming(repo, flag, kept):
    repo.branch(add=entry("alpha"))
    assert concs(repo.changelog_matrix(flag).json["single_node"]["8k1k"]) == kept


def test_older_file_shapes_give_the_same_rows(repo):
    rows = repo.generate("full-sweep").json
    older = repo.read(MASTER).replace("  scenarios:\n    fixed-seq-len:", "  seq-len-configs:")
    repo.write({MASTER: older, RUNNERS: "lab: [lab_0]\n"})
    assert repo.generate("full-sweep").json == rows


def test_multi_node_rows_keep_their_list_and_evaluate_the_highest(repo):
    repo.branch({MASTER: config("alpha", f"conc-list: [64, 4], {workers()}", multinode=True)}, entry("alpha"))
    matrix = repo.changelog_matrix().json
    [row] = matrix["multi_node"]["8k1k"]
    [evaluated] = matrix["multinode_evals"]
    assert (row["conc"], evaluated["eval-conc"]) == ([64, 4], 64)
    assert row["prefill"] == TOPOLOGY | {"num-worker": 1, "additional-settings": []}
    [merged] = repo.changelog_matrix("--all-evals").json["multinode_evals"]
    assert (merged["conc"], merged["eval-all-concs"], "eval-conc" in merged) == ([4, 64], True, False)


def test_agentic_rows_get_their_share_of_memory(repo):
    space = {"tp": 4, "conc-list": [2], "kv-offloading": "dram", "kv-offload-backend": {"name": "lmcache"}}
    repo.write({MASTER: config(scenarios=agentic(space))})
    [row] = repo.generate("full-sweep", "--no-evals").json
    assert (row["exp-name"], row["total-cpu-dram-gb"]) == ("m_tp4_conc2_kvdram-lmcache", 419)
    assert "run-eval" not in row


def test_evals_are_the_highest_and_the_middle_concurrency(repo):
    repo.write({MASTER: config("alpha", "tp: 8, conc-start: 4, conc-end: 256")})
    assert concs(repo.generate("full-sweep", "--evals-only").json) == [64, 256]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", [4, 8, 16, 32, 48]),
        ("--min-conc 6 --max-conc 20", [6, 12, 20]),
        ("--max-conc 3", [3]),
        ("--step-size 4", [4, 16, 48]),
        ("--max-tp 4", []),
        ("--runner-node-filter lab --max-conc 4", [4, 4]),
    ],
)
def test_full_sweep_bounds(repo, flags, expected):
    repo.write({MASTER: config("alpha", "tp: 8, conc-start: 4, conc-end: 48")})
    assert concs(repo.generate("full-sweep", *flags.split()).json) == expected


def test_runner_model_sweep_checks_each_node_with_the_widest_entry(repo):
    repo.write({MASTER: config("alpha", "tp: 2, conc-list: [1]", "tp: 8, conc-list: [8, 4]", isl=1024)})
    rows = repo.generate("runner-model-sweep", "--runner-type", "lab").json
    found = [(r["runner"], r["tp"], r["conc"], r["max-model-len"], r["exp-name"]) for r in rows]
    assert found == [("lab_0", 8, 4, 2048, "m_test"), ("lab_1", 8, 4, 2048, "m_test")]


def test_an_empty_selection_names_the_filter_at_fault(repo):
    done = repo.generate("full-sweep", "--precision", "fp88", "--framework", "vllm")
    assert done.json == []
    assert "`--precision fp88`" in done.err
    assert "vllm" not in done.err


def test_append_only_runs_the_added_points(repo):
    wider = config("alpha", "tp: 8, conc-start: 4, conc-end: 64") + config("beta")
    repo.branch({MASTER: wider}, entry("alpha", append_only=True))
    matrix = repo.changelog_matrix().json
    assert (concs(matrix["single_node"]["8k1k"]), matrix["evals"]) == ([32, 64], [])


@pytest.mark.parametrize(
    ("master", "cause"),
    [
        (config("alpha") + config("beta"), "no point was added"),
        (config("alpha", "tp: 8, conc-list: [4, 32]") + config("beta"), "alpha/8k1k/tp8/c8 changed or was removed"),
        (config("alpha", image="example/server:v2") + config("beta"), "another image"),
        (config("alpha", "tp: 8, conc-start: 4, conc-end: 32") + config("beta", isl=1024), "`beta` changed"),
    ],
)
def test_append_only_is_refused_for_any_other_change(repo, master, cause):
    repo.branch({MASTER: master}, entry("alpha", append_only=True))
    done = repo.changelog_matrix()
    assert done.code == 2
    assert cause in done.err


def test_editing_an_old_entry_needs_permission_but_its_link_may_be_corrected(repo):
    old = repo.read(CHANGELOG)
    repo.branch({CHANGELOG: old.replace("pull/1", "pull/2")})
    assert repo.changelog_matrix().json["single_node"] == {}
    repo.commit({CHANGELOG: old.replace("Add alpha", "Add it")})
    assert f"{CHANGELOG}:1: error" in repo.changelog_matrix().err
    assert concs(repo.changelog_matrix("--allow-rewrite").json["single_node"]["8k1k"]) == [4, 8, 16]


def test_validation_returns_plain_data_or_raises(repo):
    validation = runpy.run_path(str(ROOT / "utils/matrix_logic/validation.py"))
    [item] = validation["load_config_files"]([repo.path / MASTER])["alpha"]["scenarios"]["fixed-seq-len"]
    assert item == {"isl": 8192, "osl": 1024, "search-space": [{"tp": 8, "conc-start": 4, "conc-end": 16}]}
    assert validation["load_runner_file"](repo.path / RUNNERS)["labels"] == {"lab": ["lab_0", "lab_1"]}
    assert repo.script("matrix_logic/validation.py").code == 0
    repo.write({MASTER: config("alpha", "tp: 0, conc-list: [1]")})
    with pytest.raises(ValueError, match=r"amd-master.yaml:13: error: alpha: tp"):
        validation["load_config_files"]([repo.path / MASTER])
    assert repo.script("matrix_logic/validation.py").code == 2


def in_new_process(repo, script, words, then):
    """What `then` prints after a drop-in script's `main` has returned, as `code`."""
    program = f"import sys; from sweepgate.cli.dropin import main; code = main({script!r}); print({then})"
    command = [sys.executable, "-c", program, *words.split()]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True, check=True)
    return done.stdout.splitlines()[-1]


@pytest.mark.parametrize(("script", "words", "code"), [("validation", "--help", "0"), ("process_changelog", "", "2")])
def test_main_returns_its_code_for_help_and_bad_usage(repo, script, words, code):
    assert in_new_process(repo, script, words, "code") == code


@pytest.mark.parametrize(
    ("script", "words"),
    [("process_changelog", "--base-ref main --head-ref HEAD"), ("generate_sweep_configs", "full-sweep")],
)
def test_the_scripts_load_neither_jobs_nor_launch_scripts(repo, script, words):
    repo.branch(add=entry("alpha"))
    loaded = in_new_process(repo, script, words, "*sys.modules").split()
    assert "sweepgate.selection.pipeline" in loaded
    assert {"sweepgate.plan.jobs", "sweepgate.launch", "sweepgate.selection.affected"}.isdisjoint(loaded)


def test_a_multi_node_row_takes_its_nodes_from_its_recipe(repo):
    recipe = "benchmarks/multi_node/srt-slurm-recipes/r.yaml"
    master = config("wide", "conc-list: [16], srt-recipe: r.yaml, worker: { tp: 16 }", multinode=True)
    repo.branch({MASTER: master, recipe: "schema: 2\nroles: { agg: { nodes: 2 } }\n"}, add=entry("wide"))
    matrix = repo.changelog_matrix().json
    assert [row["node-count"] for row in matrix["multi_node"]["8k1k"] + matrix["multinode_evals"]] == [2, 2]
    assert repo.generate("full-sweep").json[0]["node-count"] == 2

    (repo.path / recipe).unlink()
    done = repo.generate("full-sweep")
    assert done.code
    assert f"wide: there is no recipe {recipe}" in done.err
