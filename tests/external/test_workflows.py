"""The real workflow files under act, in a network namespace that has only loopback."""

import json
import re
import shutil
import subprocess

import pytest

from act_rig import run_act
from github_standin import comment_event, now, pull_request, run_of_pull, sweep_run, upload
from helpers import MASTER, SCRIPT, SETTINGS, Repo, entry, require, serving, small, with_trigger
from released import V1

ISOLATED = ["unshare", "-n", "bash", "-c", 'ip link set lo up && exec "$@"', "-"]


@pytest.fixture(params=["current", "v1"])
def act(request, repo, tmp_path):
    """Each test runs twice: with today's workflows, and with the copies that the first release's `init` made."""
    isolation = shutil.which("unshare") and subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
    require(shutil.which("act") and isolation, "act, with a network namespace,")
    assert repo.cli("init").code == 0
    if request.param == "v1":
        for folder in (".github/workflows", ".github/actions", "benchmarks/tools"):
            shutil.copytree(V1 / "repository" / folder, repo.path / folder, dirs_exist_ok=True)
        for file in (SETTINGS, "benchmarks/sweepgate.sh"):
            shutil.copy(V1 / "repository" / file, repo.path / file)
    repo.base = repo.commit({MASTER: small("alpha") + small("beta")})
    repo.head = repo.branch(add=entry("alpha", "beta", text="$(touch pwned) `id` <b>@all</b>", link="auto"))
    repo.git("remote", "add", "origin", "https://github.com/o/r")
    (store := tmp_path / "artifacts").mkdir()

    def run(event_name, event, workflow="sweep", run_id=1, code=0, **state):
        """`state` is that of the API before the run. Returns its state after it, with what the run left."""
        shutil.rmtree(store)
        store.mkdir()
        # A schedule's event cannot be relied on to name the default branch.
        event = event | {"repository": {"default_branch": "" if event_name == "schedule" else "main"}}
        (tmp_path / "event.json").write_text(json.dumps(event))
        (tmp_path / "state.json").write_text(json.dumps(state))
        return run_act(ISOLATED, repo, tmp_path, event_name, workflow, run_id=run_id, code=code)

    return run


def test_a_labelled_pull_request_runs_a_canary_and_then_the_rest(act, repo):
    pull = pull_request(repo.head, "full-sweep-enabled", title="$(touch pwned)")
    seen = act("pull_request", {"action": "synchronize", "number": 7, "pull_request": pull}, pull=pull)
    assert seen["rows"] == [("org/alpha", 1), ("org/alpha", 2), ("org/beta", 1), ("org/beta", 2)]
    assert [(status["sha"], status["state"]) for status in seen["statuses"]] == [
        (repo.head, "pending"),
        (repo.head, "success"),
    ]
    [comment] = seen["comments"]
    assert "Sweep passed: 4 of 4" in comment["body"]
    assert "Sweep passed: 4 of 4" in seen["summary"]
    assert "sweepgate run plan.json alpha/32_8/tp1/c1" in seen["log"]
    # The comment was posted as the sweep started, unless the workflow is too old for that.
    announces = "step: announce" in repo.read(".github/workflows/sweep.yml")
    assert ("PATCH /issues/comments/0" in seen["calls"]) == announces


@pytest.mark.parametrize("act", ["current"], indirect=True)
def test_a_second_push_measures_only_what_changed_and_the_merge_nothing(act, repo, tmp_path):
    runs = []
    artifacts = []

    def measured_by(run_id, event_name, event, pull):
        """The configs that took a runner."""
        seen = act(event_name, event, run_id=run_id, pull=pull, runs=runs, artifacts=artifacts)
        assert (len(seen["rows"]), seen["statuses"][-1]["state"]) == (2, "success")
        runs.append(sweep_run(run_id, status="completed"))
        for folder in sorted((tmp_path / "artifacts").iterdir()):
            upload(artifacts, run_id, folder.name, folder, tmp_path)
        return sorted(re.findall(r"sweepgate run plan.json (\w+)/", seen["log"]))

    for run_id, image, expected in ((1, "example/server:v2", ["alpha", "beta"]), (2, "example/server:v3", ["beta"])):
        point = "tp: 1, conc-list: [1]"
        head = repo.commit({MASTER: small("alpha", point) + small("beta", point, image=image)})
        pull = pull_request(head, "sweep-enabled")
        event = {"action": "synchronize", "number": 7, "pull_request": pull}
        assert measured_by(run_id, "pull_request", event, pull) == expected

    repo.git("checkout", "-q", "main")
    repo.git("merge", "--squash", "pr")
    main = repo.commit()
    pull |= {"state": "closed", "merged_at": now(), "merge_commit_sha": main}
    assert measured_by(3, "push", {"before": repo.base, "after": main, "ref": "refs/heads/main"}, pull) == []
    [file] = repo.git("ls-tree", "-r", "--name-only", "sweepgate-history", "runs").split()
    stored = json.loads(repo.git("show", f"sweepgate-history:{file}"))
    assert stored["commit"] == main
    assert [bool(measurement["metrics"]) for measurement in stored["measurements"]] == [True, True]


def test_a_dispatch_takes_an_inferencex_command(act):
    seen = act(
        "workflow_dispatch",
        {"inputs": {"generate-cli-command": "test-config --config-keys beta --conc 2", "ref": "pr"}},
    )
    assert seen["rows"] == [("org/beta", 2)]


def test_a_maintainers_comment_runs_a_fork(act, repo):
    seen = act(
        "issue_comment",
        comment_event(f"/ci run {repo.head}"),
        pull=pull_request(repo.head, "sweep-enabled", source="fork/r"),
    )
    assert seen["rows"] == [("org/alpha", 1), ("org/beta", 1)]
    assert (seen["statuses"][-1]["sha"], seen["statuses"][-1]["state"]) == (repo.head, "success")
    assert ["Started" in seen["comments"][0]["body"], "Sweep passed" in seen["comments"][1]["body"]] == [True, True]


def test_a_forks_own_run_is_only_planned(act, repo):
    pull = pull_request(repo.head, "full-sweep-enabled", source="fork/r")
    seen = act("pull_request", {"action": "opened", "number": 7, "pull_request": pull})
    assert (seen["rows"], seen["calls"]) == ([], [])
    assert "a maintainer must comment /ci run" in seen["summary"]


def test_the_bots_tag_a_pull_request(act, repo):
    pull = pull_request(repo.head)
    if "workflow_run:" in repo.read(".github/workflows/sweep-bots.yml"):
        name, event = "workflow_run", {"action": "requested", "workflow_run": run_of_pull(1, pull)}
    else:
        name, event = "pull_request_target", {"action": "opened", "number": 7, "pull_request": pull}
    seen = act(name, event, "sweep-bots", run_id=2, pull=pull)
    assert seen["pull"]["title"] == "[vLLM] Tune"


def with_policy(repo, line):
    return {SETTINGS: repo.read(SETTINGS).replace("github:\n", f"github:\n  {line}\n", 1)}


def test_a_slowed_server_is_worse_after_one_sweep_and_a_confirmation_settles_it(act, repo):
    # The pace is slow enough for a busy machine's delays to be small beside it.
    repo.git("checkout", "-q", "main")
    files = with_policy(repo, "fail-on-worse: true") | {
        MASTER: small("alpha"),
        SCRIPT: serving("--ttft 0.1 --itl 0.03"),
    }
    main = repo.branch(files, add=entry("alpha"), name="main")
    # A push measures its new entry, and stores the baseline.
    pushed = act("push", {"before": repo.base, "after": main, "ref": "refs/heads/main"})
    assert pushed["rows"] == [("org/alpha", 1), ("org/alpha", 2)]
    assert (pushed["statuses"][-1]["state"], pushed["comments"]) == ("success", [])
    assert "runs/" in repo.git("ls-tree", "-r", "--name-only", "sweepgate-history")

    slower = {SCRIPT: serving("--ttft 0.1 --itl 0.09")}
    head = repo.branch(slower, add=entry("alpha", text="Slow down", link="auto"), name="slow")
    pull = pull_request(head, "non-canary-full-sweep-enabled")
    event = {"action": "synchronize", "number": 7, "pull_request": pull}
    swept = act("pull_request", event, run_id=2, code=1, pull=pull)
    [comment] = swept["comments"]
    assert "\n## Verdict: worse\n\nThe one curve compared got worse." in comment["body"]
    assert f"({main[:12]}, " in comment["body"]
    assert "Comment `/ci confirm`" in comment["body"]
    assert (swept["statuses"][-1]["state"], swept["statuses"][-1]["description"][:5]) == ("failure", "worse")

    state = {"comments": swept["comments"], "statuses": swept["statuses"], "runs": [sweep_run(2, status="completed")]}
    confirmed = act("issue_comment", comment_event("/ci confirm"), run_id=3, code=1, pull=pull, **state)
    comment, reply = confirmed["comments"]
    assert reply["body"].startswith("Started [a confirmation]")
    assert (
        "\n## Verdict: worse\n\nThe one curve compared got worse. Paired runs have settled 1 curve." in comment["body"]
    )
    assert f"the merge base, {main[:12]}" in comment["body"]
    assert "<summary>Speed" in comment["body"].partition("<summary>The sweep before it")[2]
    assert "/ci confirm" not in comment["body"]

    pending, status = confirmed["statuses"][-2:]
    assert (pending["state"], status["state"], status["sha"]) == ("pending", "failure", head)
    delivered = "12 of 12 paired and 2 of 2 planned results delivered"
    assert status["description"] == f"worse (settled in pairs: 1 curve worse); {delivered}"
    assert status["target_url"].endswith("/runs/3")


@pytest.mark.parametrize("act", ["current"], indirect=True)
def test_a_schedule_reruns_its_selection_into_history_only_with_the_setting(act, repo):
    repo.git("checkout", "-q", "main")
    repo.commit(with_trigger(repo))
    event = {"schedule": "17 3 * * *"}
    seen = act("schedule", event)
    assert (seen["rows"], seen["calls"], repo.git("branch", "--list", "sweepgate-history")) == (None, [], "")

    main = repo.commit(with_policy(repo, "schedule: { select: beta --conc 2, every-days: 1 }"))
    seen = act("schedule", event)
    assert (seen["rows"], seen["calls"]) == ([("org/beta", 2)], [])
    [file] = repo.git("ls-tree", "-r", "--name-only", "sweepgate-history", "runs").split()
    assert json.loads(repo.git("show", f"sweepgate-history:{file}"))["commit"] == main


def test_scripts_find_a_submodule(act, repo, tmp_path, monkeypatch):
    """Today's checkout brings it. With the first release's, sweepgate fetches it."""
    tool = Repo(tmp_path / "tool")
    tool.path.mkdir()
    tool.git("init", "-qb", "main")
    tool.commit({"version": "one"})
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    repo.git("submodule", "add", "-q", str(tool.path), "utils/tool")
    repo.commit({SCRIPT: serving(before="setup grep -q one utils/tool/version")})
    seen = act("workflow_dispatch", {"inputs": {"selection": "beta/32_8/tp1/c2", "ref": "pr"}})
    assert seen["rows"] == [("org/beta", 2)]
