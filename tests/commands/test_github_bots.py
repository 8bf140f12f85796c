"""The step `bots`, and what it does for a fork's pull request."""

from github_rig import github, sweep
from github_standin import sweep_run
from helpers import CHANGELOG, MASTER, small

__all__ = ["github", "sweep"]


def labels_of(github):
    return [label["name"] for label in github.pull["labels"]]


def test_the_bots_sync_tags_and_remind_once(sweep, github):
    sweep.repo.commit({".github/CODEOWNERS": "* @someone\n/benchmarks/ @org/serving\n"})
    for number in range(3):
        github.comments.append({"id": number, "body": "<!-- sweepgate:reminder run 1 -->\n", "user": {"type": "User"}})

    for _ in range(2):
        sweep.pull("ATOM", "bug", title="[atom] [WIP] Tune $(id)", step="bots")
        assert github.pull["title"] == "[vLLM] [WIP] Tune $(id)"
        assert labels_of(github) == ["bug", "vLLM"]
    [reminder] = github.comments[3:]
    assert "vllm-project/recipes" in reminder["body"]
    assert "ci:sglang" in reminder["body"]
    assert "alpha: @org/serving @someone" in reminder["body"]
    assert "beta" not in reminder["body"]
    assert github.statuses == []

    sweep.pull("no-auto-title", title="[ATOM] Tune", step="bots")
    assert github.pull["title"] == "[ATOM] Tune"


def test_a_changed_config_counts_without_an_entry_and_a_broken_changelog_does_not_stop_the_bots(sweep, github):
    sweep.repo.commit({MASTER: small("alpha") + small("beta", framework="dynamo-sglang"), CHANGELOG: "]["})
    sweep.pull(action="unlabeled", label="no-auto-title", step="bots")
    assert sweep.done.code == 0
    assert github.pull["title"] == "[SGLang] Tune"


def test_other_labels_drafts_and_closed_pull_requests_are_left_alone(sweep, github):
    github.runs.append(sweep_run(99))
    sweep.pull(action="labeled", label="bug", step="bots")
    assert github.calls == []

    sweep.pull(action="opened", draft=True, step="bots")
    sweep.pull(action="opened", state="closed", step="bots")
    assert github.writes() == []

    github.fail("GET /pulls/7", 404)
    sweep.pull(step="bots")
    assert sweep.done.code == 1
    assert "error: GitHub's API: GET /pulls/7: HTTP 404" in sweep.done.out


def test_a_push_after_approval_stops_the_sweep_and_starts_none(sweep, github):
    approved = sweep.comment("/ci run")["ref"]
    # The approved commit has a status, which the bots must not set back.
    sweep.pull(source="fork/r", action="reopened", step="bots")

    sweep.set("GITHUB_RUN_ID", "102")
    pushed = sweep.repo.commit({"more": ""})
    github.runs.extend([sweep_run(100, event="issue_comment"), sweep_run(101, head_sha=pushed)])
    sweep.pull("sweep-enabled", source="fork/r", step="bots")
    assert github.cancelled() == [100]
    statuses = [(status["sha"], status["state"]) for status in github.statuses]
    assert statuses == [(approved, "pending"), (pushed, "pending")]

    sweep.pull("sweep-enabled", source="fork/r")
    assert sweep.outputs["gpus"] == "false"
    assert sweep.plan() == {}
    sweep.comment("/ci retry")
    assert "has not been swept" in github.comments[-1]["body"]
