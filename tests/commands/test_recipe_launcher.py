"""Recipes that go to InferenceX's own launcher, which a stand-in plays here."""

import json
import os

import pytest
import yaml

from helpers import ROOT, Repo, json_lines, small
from replay_rows import inferencex_row

MASTER, RUNNERS, SETTINGS = (f"inferencex-e2e/configs/{name}.yaml" for name in ("amd-master", "runners", "sweepgate"))
LAUNCHER = "inferencex-e2e/infx/launch/__main__.py"
SUBMODULE = "inferencex-e2e/utils/srt-slurm"
RECIPE = "benchmarks/multi_node/srt-slurm-recipes/m/split.yaml"
CLUSTERS = """\
labels: {lab: [east_0], cluster:east: [east_0]}
clusters:
  east:
    gpus-per-node: 2
    models: {entries: {alpha: {root: disk, dir: alpha}}}
    scheduler: slurm
    slurm:
      partition: gpus
      volumes: {disk: {path: /nvme}}
      srt-slurm: {single-node-models: staged, host-setup: {script: only-on-a-compute-node.sh}}
"""
SPLIT = """\
base:
  engine: vllm
  roles: {prefill: {nodes: 1, workers: 1, gpus: 2}, decode: {nodes: 1, workers: 1, gpus: 2}}
override_fast: {name: fast}
override_exact: {name: exact}
"""
WORKERS = "prefill: {num-worker: 1, tp: 2, additional-settings: [ROUTE=mine]}, decode: {num-worker: 1, tp: 2}"


def multi_node(more=""):
    entry = f"{WORKERS}, conc-list: [1, 2], srt-recipe: 'split.yaml:override_fast', {more}"
    return small("alpha", entry, multinode=True, disagg=True, kv_p2p_transfer="nixl", srt_recipe_dir="m")


@pytest.fixture
def fork(empty_repo, tmp_path, monkeypatch):
    monkeypatch.delenv("RUNNER_NAME", raising=False)
    monkeypatch.setenv("SEEN", str(tmp_path / "seen"))
    files = {MASTER: multi_node(), RUNNERS: CLUSTERS, f"inferencex-e2e/{RECIPE}": SPLIT, ".gitignore": "runs/\n"}
    files[LAUNCHER] = (ROOT / "tests/launcher_standin.py").read_text()
    files["inferencex-e2e/benchmarks/runtime_settings.sh"] = "export ROUTE=usual LIMIT=$FRAMEWORK-limit\n"
    empty_repo.commit(files)
    return empty_repo


def dry_job(fork, *words):
    [job] = fork.cli("run", "alpha", "--dry-run", "--format", "json", *words).json["jobs"]
    return job


def test_a_dry_run_shows_the_launcher_and_what_it_is_told(fork):
    fork.write({MASTER: multi_node("eval-srt-recipe: 'split.yaml:override_exact', power: true, cpu-power: true")})
    job = dry_job(fork)
    point = job["points"][0]
    assert (job["driver"], point["command"]) == ("launcher", ["python", "-m", "infx.launch", "run"])
    told = {"SRT_RECIPE": f"{RECIPE}:override_fast", "EVAL_SRT_RECIPE": f"{RECIPE}:override_exact"}
    told |= {"POWER": "1", "CPU_POWER": "1", "REQUIRE_POWER": "0", "RUNNER_NAME": "east_0", "EVAL_CONC": "2"}
    assert (told | {"NODE_COUNT": "2"}).items() <= point["env"].items()
    assert len(point["env"]["RESULT_FILENAME"]) <= 120
    done = fork.cli("run", "alpha", "--dry-run")
    assert f"SRT_RECIPE={RECIPE}:override_fast" in done.out
    assert "python -m infx.launch run" in done.out
    assert "CPU power" in done.err


def with_submodule(fork, tmp_path):
    """The commit pins version 1, and the work tree has moved on."""
    (tmp_path / "upstream").mkdir()
    upstream = Repo(tmp_path / "upstream")
    upstream.git("init", "-q")
    upstream.commit({"version": "1"})
    fork.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(upstream.path), SUBMODULE)
    fork.commit()
    Repo(fork.path / SUBMODULE).commit({"version": "2"})


def test_a_commit_is_launched_as_the_workflow_would_and_held_to_our_limits(fork, tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    for name, body in {"squeue": "echo 40 /other; echo 41 /shared", "scancel": f"echo $1 >>{tmp_path}/ended"}.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("FAILING_CONC", "2")
    fork.write({MASTER: multi_node("power: true"), RUNNERS: CLUSTERS + "launch: {lab: {env: {OWN: set}}}\n"})
    with_submodule(fork, tmp_path)

    _, results = fork.run("alpha", "--head-ref", "HEAD", "--output", tmp_path / "run")
    first, second = results.values()
    assert (first["status"], second["status"]) == ("ok", "invalid")
    assert first["power"]["joules"] == 4 * 100 * 2
    seen = json_lines(tmp_path / "seen")[0]
    assert (seen["arguments"], seen["cloned"]) == (["run"], ["1"])
    assert seen["env"]["GITHUB_WORKSPACE"] == seen["folder"]
    assert [seen["env"][name] for name in ("ROUTE", "LIMIT", "OWN")] == ["mine", "vllm-limit", "set"]
    assert json.loads(seen["env"]["PREFILL_ADDITIONAL_SETTINGS"]) == ["ROUTE=mine"]
    assert seen["env"]["GITHUB_RUN_ID"]
    assert yaml.safe_load(seen["runners"]) == yaml.safe_load(CLUSTERS)
    assert set((tmp_path / "ended").read_text().split()) == {"41"}
    assert not list((tmp_path / "run").rglob("srt-slurm-1-1-abc"))


def test_the_launchers_replay_is_held_to_our_limits_and_to_a_demand_for_power(fork, monkeypatch):
    row = inferencex_row(conc=1)
    monkeypatch.setenv("REPLAY_ROW", json.dumps(row))
    master = yaml.safe_load(multi_node("require-power: true"))
    [item] = master["alpha"]["scenarios"].pop("fixed-seq-len")
    master["alpha"]["scenarios"]["agentic-coding"] = [{"search-space": item["search-space"]}]
    fork.write({MASTER: yaml.safe_dump(master)})

    first, second = fork.run("alpha", "--no-evals")[1].values()
    assert (first["status"], second["status"]) == ("failed", "invalid")
    assert "`require-power` is set" in first["failure"]["message"]
    assert "concurrency 1, not 2" in second["failure"]["message"]


def test_check_warns_if_num_nodes_is_not_the_recipes(fork):
    entry = "worker: {tp: 4}, num-nodes: 3, conc-list: [1], srt-recipe: one.yaml"
    fork.write({"inferencex-e2e/" + RECIPE.replace("split", "one"): "engine: vllm\nroles: {agg: {nodes: 2}}\n"})
    fork.commit({MASTER: small("alpha", entry, multinode=True, srt_recipe_dir="m")})
    done = fork.cli("check")
    assert done.code == 0 and "`num-nodes` is 3, and the recipe takes 2" in done.out


def test_the_launchers_eval_is_held_to_our_gate(fork):
    fork.write({MASTER: multi_node().replace("  scenarios:", "  accuracy: {threshold: 0.9}\n  scenarios:")})
    [result] = fork.run("alpha", "--evals-only")[1].values()
    assert (result["status"], result["failure"]["phase"], "accuracy" in result) == ("failed", "eval", True)


def test_with_launcher_for_all_in_the_settings_a_single_node_recipe_goes_there_too(fork, tmp_path):
    recipe = "benchmarks/single_node/srt-slurm-recipes/m/one.yaml"
    fork.write({f"inferencex-e2e/{recipe}": "engine: vllm\nroles: {agg: {nodes: 1, workers: 1, gpus: 1}}\n"})
    fork.write({MASTER: small("alpha", "tp: 1, conc-list: [2], srt-recipe: one.yaml", srt_recipe_dir="m")})
    fork.write({SETTINGS: "launch: {lab: {launcher-for: all}}\n"})
    code, results = fork.run("alpha")
    assert (code, [result["provenance"]["driver"] for result in results.values()]) == (0, ["launcher"])
    [seen] = json_lines(tmp_path / "seen")
    assert [seen["env"][name] for name in ("SRT_RECIPE", "MODEL", "SALLOC_TIME_LIMIT")] == [recipe, "org/alpha", "480"]
    assert "launch script" not in fork.cli("check").out


@pytest.mark.parametrize(
    ("launch", "named"),
    [
        ("{}", "no `launcher`"),
        ("{launcher: [no-such-program]}", "no-such-program"),
        ("{launcher: [bash, go.sh]}", "go.sh"),
        ("{launcher: [python3, -m, infx.launch, run]}", "infx/launch"),
    ],
)
def test_a_missing_launcher_is_found_before_anything_starts(fork, tmp_path, launch, named):
    (fork.path / LAUNCHER).unlink()
    fork.commit({SETTINGS: f"launch: {{lab: {launch}}}\n"})
    done = fork.cli("run", "alpha", "--output", tmp_path / "run")
    assert (done.code, named in done.err) == (2, True)
    assert not list((tmp_path / "run").glob("servers/*"))
    assert named in fork.cli("doctor", "lab").out
    # InferenceX's planner would refuse a `launch` beside the clusters.
    assert "in runners.yaml" not in done.err


def test_a_label_of_two_clusters_needs_the_runners_name(fork, monkeypatch):
    two = CLUSTERS.replace("[east_0],", "[east_0, west_0], cluster:west: [west_0],") + "  west: {gpus-per-node: 2}\n"
    fork.write({RUNNERS: two})
    assert "Set RUNNER_NAME" in fork.cli("run", "alpha").err
    monkeypatch.setenv("RUNNER_NAME", "west_0")
    assert dry_job(fork)["points"][0]["env"]["RUNNER_NAME"] == "west_0"


def test_the_launchers_code_its_cluster_and_a_demand_for_power_are_in_the_reuse_key(fork):
    keys = [dry_job(fork)["points"][0]["reuse-key"]]
    for edit in (
        {"inferencex-e2e/infx/bench/client.py": "PROMPTS = 5\n"},
        {RUNNERS: CLUSTERS.replace("{single-node-models", "{network-interface: ib0, single-node-models")},
        {MASTER: multi_node("power: true")},
        {"inferencex-e2e/infx/tests/test_client.py": "PROMPTS = 5\n"},
    ):
        fork.write(edit)
        keys.append(dry_job(fork)["points"][0]["reuse-key"])
    assert (len(set(keys)), keys[-1]) == (4, keys[-2])


def test_a_label_cannot_have_its_entry_in_both_files(fork):
    fork.write({RUNNERS: CLUSTERS + "launch: {lab: {}}\n", SETTINGS: "\nlaunch:\n  lab: {backend: docker}\n"})
    assert "sweepgate.yaml:3" in fork.cli("plan", "alpha").err


def test_the_doctor_loads_the_launcher_and_skips_labels_that_only_group_a_clusters_nodes(fork, monkeypatch):
    fork.write({RUNNERS: CLUSTERS.replace("{lab:", "{partition:gpus: [east_0], lab:"), LAUNCHER: "import not_there"})
    monkeypatch.setenv("RUNNER_NAME", "east_0")
    checks = fork.cli("doctor", "--format", "json").json["checks"]
    assert {check["label"] for check in checks} == {"lab"}
    assert [check["name"] for check in checks if "not_there" in check["message"]] == ["launcher"]
