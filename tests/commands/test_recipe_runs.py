"""Single-node recipes, run against scripted servers."""

import json
import shlex
import sys

import pytest

from helpers import MASTER, SERVER
from recipe_rig import CONFIGS, QUICK_CLIENT, RECIPE, install_vllm, master, role, scripted
from sweepgate.base.ports import reserved_port


@pytest.fixture(autouse=True)
def vllm(repo, tmp_path, monkeypatch):
    install_vllm(tmp_path / "bin", monkeypatch)
    repo.commit({MASTER: master(), ".gitignore": "runs/\n"})


def server_folder(repo):
    [folder] = repo.path.glob("runs/2*/servers/*")
    return folder


def test_one_server_is_set_up_measured_and_later_reused(repo):
    hostile = "a b;$(touch hacked)'`"
    recipe = role(
        f"text: {json.dumps(hostile)}, file: /infmax-workspace/x", f"env: {{GREETING: {json.dumps(hostile)}}}"
    )
    recipe += f"setup_script: s.sh\nslurm: {{time_limit: 5}}\n{QUICK_CLIENT}"
    repo.commit({RECIPE: recipe, f"{CONFIGS}/s.sh": 'echo "set up for $MODEL"\n'})

    code, results = repo.run("alpha")
    assert (code, [result["status"] for result in results.values()]) == (0, ["ok", "ok"])
    provenance = results["alpha/32_8/tp1/c2"]["provenance"]
    assert (provenance["driver"], provenance["recipe"]) == ("recipe", RECIPE)
    assert "`slurm` is not applied" in provenance["notes"][-1]

    log = (server_folder(repo) / "server.log").read_text().splitlines()
    assert log[0] == "set up for org/alpha"
    assert log.count(f"word: {hostile}") == 2
    assert {f"word: {repo.path}/x", "word: CONC="} <= set(log)
    assert (repo.git("status", "--short"), repo.strays()) == ("", [])

    _, again = repo.run("alpha", "--reuse")
    assert all(result["provenance"]["reused-from"] for result in again.values())


def test_the_recipes_own_deadline_holds_for_a_command_of_its_own(repo):
    recipe = scripted(role("start-delay: 30"))
    repo.commit({RECIPE: recipe + "health_check: {max_attempts: 1, interval_seconds: 1}"})
    repo.write({".github/configs/sweepgate.yaml": "retries: {most: 0}"})
    code, results = repo.run("alpha")
    assert code == 1
    assert "within the deadline of 1 s" in results["alpha/32_8/tp1/c1"]["failure"]["message"]


def test_a_service_answers_before_the_server_starts(repo):
    with reserved_port() as port:
        store = {
            "name": "store",
            "command": [*shlex.split(SERVER), "--port", str(port), "--start-delay", "0.3"],
            "start": "before_workers",
            "readiness": {"http": {"port": port, "path": "/health"}},
        }
        recipe = f"setup_script: s.sh\nservices: [{json.dumps(store)}]\n{QUICK_CLIENT}"
        repo.commit({RECIPE: recipe, f"{CONFIGS}/s.sh": f"exec 3<>/dev/tcp/127.0.0.1/{port}\n"})
        code, _ = repo.run("alpha")
    assert (code, repo.strays()) == (0, [])


def test_a_service_that_exits_fails_the_points_and_is_named(repo):
    store = {"name": "store", "command": [sys.executable, "-c", "exit('no memory')"], "start": "before_workers"}
    repo.commit({RECIPE: f"services: [{json.dumps(store)}]\n{QUICK_CLIENT}"})
    code, results = repo.run("alpha")
    failure = results["alpha/32_8/tp1/c1"]["failure"]
    assert (code, failure["message"]) == (1, "the service `store` exited with code 1")
    assert failure["log"].endswith("beside-store.log")


def test_an_experiment_may_replace_the_image_that_a_recipe_states(repo):
    repo.commit({RECIPE: f"model: {{container: example/server:v1}}\n{QUICK_CLIENT}"})
    done = repo.cli("ab", "alpha", "--conc", "1", "--head-image", "example/server:v2", "--repeats", "1")
    assert done.err.count("alpha/32_8/tp1/c1: ok") == 2, done.err
