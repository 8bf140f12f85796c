"""Reuse on GitHub: which earlier sweeps count, what is left to measure, and what becomes of bad artifacts."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from github_rig import github, settings, sweep
from github_standin import now, pull_request, sweep_run
from helpers import CHANGELOG, MASTER, SCRIPT, SETTINGS, config, entry, serving, small
from sweepgate.base import limits
from sweepgate.github import gathering, result_artifacts
from sweepgate.launch.reuse.parts import KeyMaker

__all__ = ["github", "sweep"]

ALPHA = "alpha/32_8/tp1"
BETA = "beta/32_8/tp1"
FULL = "non-canary-full-sweep-enabled"
FIRST_RUN = "https://github.com/o/r/actions/runs/100"


@pytest.fixture
def both(sweep):
    """The branch has entries for `alpha` and `beta`."""
    sweep.repo.commit({CHANGELOG: sweep.repo.read(CHANGELOG) + entry("beta")})
    return sweep


@pytest.fixture
def swept(both):
    """Run 100 has measured all four points."""
    both.pull(FULL)
    sweep_all(both)
    return both


def sweep_all(sweep, **run):
    sweep.plan(gather=True)
    sweep.deliver_reusable()
    sweep.end(**run)


def to_run(sweep):
    """The ids of the jobs that take a runner."""
    return sorted(job["id"] for jobs in sweep.plan(gather=True).values() for job in jobs)


def warnings(sweep):
    return [finding["message"] for finding in sweep.planned("decision")["findings"] if finding["rule"] == "reuse"]


def results_in(folder):
    results = [json.loads(path.read_text()) for path in folder.glob("points/*/result.json")]
    return {result["id"]: result for result in results}


def downloads(github):
    return [github.artifacts[int(call.split("/")[-2])]["name"] for call in github.calls if call.endswith("/zip")]


def change_beta(sweep):
    return sweep.repo.commit({MASTER: small("alpha") + small("beta", image="example/server:v2")})


def merge(sweep, how="squash", labels=(FULL,), on_main=None, **fields):
    """Merge the branch into a main that has moved on, and start the push's run."""
    repo = sweep.repo
    head = sweep.head
    repo.git("checkout", "-q", "main")
    repo.git("update-ref", "refs/remotes/origin/main", repo.commit(on_main or {"other": ""}))
    if how == "squash":
        repo.git("merge", "--squash", "pr")
        repo.commit()
    elif how == "rebase":
        repo.git("cherry-pick", "main..pr")
    else:
        repo.git("merge", "--no-ff", "pr")
    merged = {"state": "closed", "merged_at": now(), "merge_commit_sha": sweep.head}
    sweep.github.pull = pull_request(head, *labels, **merged | fields)
    sweep.push()


def test_a_second_push_measures_only_what_changed_and_delivers_all(swept, github):
    change_beta(swept)
    swept.pull(FULL)
    assert to_run(swept) == [BETA]
    assert downloads(github) == ["results_bmk"]

    swept.deliver_reusable()
    assert swept.finish() == ("sweepgate", "success")
    assert "4 of 4" in swept.description
    origins = {task: each["provenance"].get("reused-from") for task, each in results_in(swept.folder / "out").items()}
    assert origins == {f"{ALPHA}/c1": FIRST_RUN, f"{ALPHA}/c2": FIRST_RUN, f"{BETA}/c1": None, f"{BETA}/c2": None}
    [comment] = github.comments
    assert "used 1.0 GPU-hours, and reusing 2 results saved 1.0 GPU-hours" in comment["body"]
    assert "the image" in comment["body"].partition("<summary>Not reused")[2]


def test_a_smoke_run_counts_toward_the_full_sweep_whose_job_measures_only_the_rest(sweep, monkeypatch):
    sweep.pull("sweep-enabled")
    sweep.plan(gather=True)
    with monkeypatch.context() as runner:
        # The runner's own dry run would give other keys than the plan job's.
        runner.setenv("VLLM_ON_THIS_RUNNER", "1")
        sweep.measure(ALPHA)
    sweep.end()

    sweep.pull("full-sweep-enabled")
    assert to_run(sweep) == [ALPHA]
    sweep.measure(ALPHA)
    assert list(results_in(sweep.artifacts / "results/alph-1")) == [f"{ALPHA}/c2"]
    assert sweep.finish() == ("sweepgate", "success")
    assert results_in(sweep.folder / "out")[f"{ALPHA}/c1"]["provenance"]["reused-from"] == FIRST_RUN


def test_the_canary_is_chosen_among_what_is_left(both):
    both.pull("sweep-enabled")
    sweep_all(both)
    both.pull("full-sweep-enabled")
    shards = both.plan(gather=True)
    assert [job["id"] for job in shards["canary"]] == [f"{ALPHA}/c2"]
    assert [job["id"] for job in shards["1"]] == [BETA]
    assert len(both.planned_ids()) == 4


def test_a_sweep_with_nothing_left_takes_no_runner_and_reports_in_full(swept, github):
    for _ in range(2):
        swept.repo.commit({"README.md": swept.head})
        swept.pull("full-sweep-enabled")
        assert to_run(swept) == []
        assert (swept.outputs["shards"], swept.outputs["canary"]) == ("[]", "false")
        swept.end()

    assert (github.statuses[-1]["state"], swept.description) == (
        "success",
        "untested; 4 of 4 planned results delivered",
    )
    out = swept.folder / "out"
    assert len(json.loads((out / "agg_bmk.json").read_text())) == 4
    assert (out / "report.html").exists()
    assert {result["provenance"]["reused-from"] for result in results_in(out).values()} == {FIRST_RUN}


def test_a_cancelled_sweep_of_a_commit_that_was_pushed_away_counts(both):
    both.pull(FULL)
    both.plan(gather=True)
    for number, task in enumerate([f"{ALPHA}/c1", f"{ALPHA}/c2", f"{BETA}/c1"]):
        both.deliver_reusable(task, artifact=f"job-{number}")
    both.deliver_reusable(f"{BETA}/c2", artifact="job-3", status="failed")
    both.end(finished=False, conclusion="cancelled")

    both.repo.git("commit", "--amend", "-qm", "Reworded")
    both.pull(FULL)
    assert to_run(both) == [BETA]
    assert sorted(both.planned("reuse")["results"]) == [f"{ALPHA}/c1", f"{ALPHA}/c2", f"{BETA}/c1"]


def test_a_sweep_that_is_still_being_cancelled_is_waited_for_but_not_for_ever(both, github, monkeypatch):
    both.pull(FULL)
    sweep_all(both, finished=False, status="in_progress")
    both.pull(FULL)
    github.clock.waits.clear()
    assert to_run(both) == []
    assert sum(github.clock.waits) == gathering.CANCELLING_SECONDS

    uploaded = github.artifacts[:]
    github.artifacts.clear()

    def end_meanwhile(_):
        github.runs[0]["status"] = "completed"
        github.artifacts.extend(uploaded)

    monkeypatch.setattr(github.clock, "sleep", end_meanwhile)
    assert to_run(both) == []


def test_a_merge_waits_for_the_sweep_that_it_has_cancelled(both, github):
    both.pull(FULL)
    sweep_all(both, finished=False, status="in_progress")
    merge(both)
    github.clock.waits.clear()
    assert to_run(both) == []
    assert sum(github.clock.waits) == gathering.CANCELLING_SECONDS


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_a_merge_measures_nothing_and_fills_history(swept, how):
    merge(swept, how)
    assert to_run(swept) == []
    assert swept.finish() == ("sweepgate", "success")
    swept.step("record", artifacts="out")
    [file] = swept.repo.git("ls-tree", "-r", "--name-only", "sweepgate-history", "runs").split()
    stored = json.loads(swept.repo.git("show", f"sweepgate-history:{file}"))
    assert stored["commit"] == swept.head
    assert [bool(measurement["metrics"]) for measurement in stored["measurements"]] == 4 * [True]


def test_a_merge_is_found_below_another_commit_of_the_same_push(swept):
    merge(swept)
    swept.repo.commit({"next-in-the-queue": ""})
    swept.push()
    assert to_run(swept) == []


def test_main_measures_what_its_own_dry_run_finds_changed(swept):
    merge(swept, on_main={SCRIPT: serving("--ttft 0.01")})
    assert to_run(swept) == [ALPHA, BETA]


def test_a_push_takes_nothing_from_a_pull_request_that_it_did_not_merge(swept):
    swept.push()
    assert to_run(swept) == [ALPHA, BETA]


def test_another_pull_request_gets_nothing_from_the_first_or_from_history(swept, github):
    merge(swept)
    swept.plan(gather=True)
    swept.end(display_title="Sweep")
    swept.step("record", artifacts="out")
    swept.repo.git("update-ref", "refs/remotes/origin/main", swept.head)

    swept.repo.branch(add=entry("alpha", link="auto", text="Again"))
    github.calls.clear()
    swept.pull(FULL, number=8)
    assert to_run(swept) == [ALPHA]
    assert downloads(github) == []


def test_results_of_another_pull_request_are_refused_whatever_their_run_is_called(sweep, github):
    sweep.repo.git("checkout", "-q", "main")
    sweep.repo.branch(add=entry("alpha", link="auto"))
    sweep.pull(FULL, number=8)
    sweep_all(sweep, display_title="Sweep of PR 7")
    sweep.pull(FULL)
    assert to_run(sweep) == [ALPHA]
    assert downloads(github) == ["results_bmk"]


def test_a_forks_approved_sweep_serves_its_next_approval_and_its_merge(both, github):
    both.approve()
    sweep_all(both)
    change_beta(both)

    both.pull(FULL, source="fork/r")
    github.calls.clear()
    assert to_run(both) == []
    assert (both.planned("decision")["action"], both.planned("reuse")["results"], github.calls) == ("wait", {}, [])

    both.approve()
    assert to_run(both) == [BETA]
    both.deliver_reusable()
    both.end()
    merge(both, source="fork/r")
    assert to_run(both) == []


@pytest.mark.parametrize(
    ("source", "run"),
    [
        ("fork/r", {"head_repository": {"full_name": "fork/r"}}),
        ("o/r", {"head_repository": {"full_name": "fork/r"}}),
        ("o/r", {"head_repository": None}),
        ("o/r", {"event": "pull_request_review"}),
    ],
)
def test_a_run_that_a_fork_could_have_shaped_counts_for_nothing(swept, github, source, run):
    """Its title, its branch's name and its artifacts are all those of a true sweep."""
    github.runs[0] |= run
    swept.pull(FULL, source=source)
    swept.approve()
    assert to_run(swept) == [ALPHA, BETA]
    merge(swept, source=source)
    assert to_run(swept) == [ALPHA, BETA]
    assert downloads(github) == []


def test_dependabots_own_run_is_not_an_approved_sweep(swept):
    swept.pull(FULL, user={"login": "dependabot[bot]"})
    swept.approve()
    assert to_run(swept) == [ALPHA, BETA]


@pytest.mark.parametrize("fields", [{"source": "fork/r"}, {"draft": True}])
def test_a_plan_job_cannot_pass_a_sweep_that_was_not_admitted(swept, github, fields):
    swept.pull(FULL)
    assert to_run(swept) == []
    # The artifact now says that all is reused, as the scripts of an unapproved change could make it say.
    swept.pull(FULL, **fields)
    before = len(github.statuses)
    shutil.rmtree(swept.folder / "out")
    swept.step("finish")
    assert swept.done.code == 1
    assert "success" not in [status["state"] for status in github.statuses[before:]]
    assert results_in(swept.folder / "out") == {}


def test_the_label_restarts_the_sweep_without_reuse_and_holds_for_the_merge(swept, github):
    github.runs.append(sweep_run(99))
    assert swept.pull(FULL, "no-reuse", action="labeled", label="no-reuse")
    assert github.cancelled() == [99]
    assert to_run(swept) == [ALPHA, BETA]
    merge(swept, labels=[FULL, "no-reuse"])
    assert to_run(swept) == [ALPHA, BETA]
    assert downloads(github) == []


def test_a_schedule_and_a_dispatch_reuse_nothing(swept, github):
    swept.repo.commit(settings(schedule={"select": "alpha", "every-days": 1}))
    swept.set("GITHUB_SHA", swept.head)
    github.calls.clear()
    swept.event("schedule", {})
    assert to_run(swept) == [ALPHA]
    assert swept.planned("reuse")["keys"] == {}
    swept.dispatch(selection="alpha")
    assert to_run(swept) == [ALPHA]
    assert github.calls == []


def test_a_sweep_that_reused_a_loss_can_be_confirmed_and_the_confirmation_reuses_nothing(sweep, github):
    sweep.push()
    sweep.plan()
    sweep.deliver(fingerprint="base", commit=sweep.head)
    sweep.finish()
    sweep.step("record", artifacts="out")
    sweep.repo.git("update-ref", "refs/remotes/origin/main", sweep.head)

    sweep.repo.branch({SCRIPT: serving("--itl 0.01")}, add=entry("alpha", "beta", text="Slow down"))
    sweep.pull(FULL)
    sweep.plan(gather=True)
    sweep.deliver_reusable(slowdown=2)
    sweep.end()
    sweep.repo.commit({"README.md": ""})
    sweep.pull(FULL)
    assert to_run(sweep) == []
    sweep.end()
    assert sweep.description.startswith("worse")

    sweep.comment("/ci confirm")
    github.calls.clear()
    assert to_run(sweep) == [ALPHA]
    assert (sweep.planned("reuse")["results"], github.calls) == ({}, [])


def test_a_retry_after_reuse_measures_only_what_is_missing(swept):
    change_beta(swept)
    swept.pull(FULL)
    assert to_run(swept) == [BETA]
    swept.deliver_reusable(f"{BETA}/c1")
    assert swept.finish() == ("sweepgate", "failure")
    assert "3 of 4" in swept.description

    swept.measure(BETA, attempt=2)
    assert list(results_in(swept.artifacts / "results/beta-2")) == [f"{BETA}/c2"]
    assert swept.finish() == ("sweepgate", "success")


def test_points_that_share_a_server_sized_for_all_keep_their_keys_only_together(both, monkeypatch):
    # As for a multi-node script that reads CONC_LIST.
    monkeypatch.setattr(KeyMaker, "_other_points", lambda _, job, *__: [point.conc for point in job.points])
    both.pull(FULL)
    both.plan(gather=True)
    both.measure(BETA)
    assert all(result["provenance"]["reuse-key"] for result in results_in(both.artifacts / "results/beta-1").values())

    both.deliver_reusable(f"{ALPHA}/c1")
    both.measure(ALPHA, attempt=2)
    [retried] = results_in(both.artifacts / "results/alph-2").values()
    assert (retried["status"], retried["provenance"].get("reuse-key")) == ("ok", None)


def test_a_reused_score_meets_todays_gate_each_time(sweep, github):
    def with_gate(threshold):
        sweep.repo.commit({SETTINGS: f"{settings()[SETTINGS]}accuracy: {{gsm8k: {threshold}, sums: {threshold}}}"})
        sweep.pull(FULL)

    sweep.repo.commit({MASTER: config("alpha", "tp: 8, conc-list: [64]") + small("beta")})
    with_gate(0.1)
    sweep.plan(gather=True)
    sweep.deliver_reusable()
    [path] = sweep.artifacts.glob("results/*/points/*eval*/result.json")
    result = json.loads(path.read_text())
    result["accuracy"] |= {"score": 0.5}
    path.write_text(json.dumps(result))
    sweep.end()

    with_gate(0.9)
    assert to_run(sweep) == []
    sweep.end()
    assert github.statuses[-1]["state"] == "failure"
    assert "add the label `no-reuse`" in github.comments[0]["body"]
    assert "/ci retry" not in github.comments[0]["body"]

    with_gate(0.2)
    assert to_run(sweep) == []
    assert sweep.finish() == ("sweepgate", "success")


def test_a_change_cannot_raise_the_age_that_the_default_branch_allows(both):
    both.repo.commit({SETTINGS: f"{settings()[SETTINGS]}reuse: {{max-age-days: 30}}"})
    both.pull(FULL)
    both.plan(gather=True)
    both.deliver_reusable(f"{ALPHA}/c1", days_ago=6)
    both.deliver_reusable(f"{ALPHA}/c2", days_ago=8)
    both.end()

    both.pull(FULL)
    shutil.rmtree(both.artifacts)
    both.repo.git("checkout", "-q", "main")
    both.step("gather")
    both.repo.git("checkout", "-q", "pr")
    both.step("plan", output="artifacts/plan")
    assert list(both.planned("reuse")["results"]) == [f"{ALPHA}/c1"]


def with_result_file(artifact, content):
    with zipfile.ZipFile(artifact["file"], "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("points/x/result.json", content)


SPOILERS = {
    "it has expired": lambda artifact: artifact.update(expired=True),
    "it is larger than 256 MiB": lambda artifact: artifact.update(size_in_bytes=2**30),
    "it cannot be downloaded": lambda artifact: artifact.update(promised_bytes=2**30),
    "it cannot be unpacked": lambda artifact: Path(artifact["file"]).write_text("no archive"),
    "invalid JSON": lambda artifact: with_result_file(artifact, "{"),
    "not a sweepgate result": lambda artifact: with_result_file(artifact, "[]"),
    "format version 2": lambda artifact: with_result_file(artifact, '{"version": 2}'),
    "larger than 16 MiB": lambda artifact: with_result_file(artifact, " " * (limits.FILE_BYTES + 1)),
}


def test_a_bad_artifact_means_measuring_again_with_a_note(swept, github):
    swept.pull(FULL)
    _, of_job, of_sweep = github.artifacts
    of_job["expired"] = True
    sound = dict(of_sweep)
    content = Path(of_sweep["file"]).read_bytes()
    for reason, spoil in SPOILERS.items():
        github.artifacts[2] = dict(sound)
        Path(sound["file"]).write_bytes(content)
        spoil(github.artifacts[2])
        assert to_run(swept) == [ALPHA, BETA]
        assert swept.done.code == 0
        assert warnings(swept)[0].startswith("the artifact results_bmk of run 100 is not reused")
        assert reason in warnings(swept)[0]

    # The jobs' own artifacts take the place of the sweep's.
    of_job["expired"] = False
    assert to_run(swept) == []
    assert swept.finish() == ("sweepgate", "success")
    assert "of run 100 is not reused" in github.comments[0]["body"]


def test_an_api_that_fails_means_measuring_again_with_a_note(swept, github, monkeypatch):
    swept.pull(FULL)
    faults = [
        ("/sweep.yml/runs", 403, {}),
        ("/sweep.yml/runs", 200, {}),
        ("/runs/100/artifacts", 404, {}),
        ("/runs/100/artifacts", 429, {"retry-after": "600"}),
    ]
    for pattern, status, headers in faults:
        github.fail(pattern, status, headers)
        assert to_run(swept) == [ALPHA, BETA]
        assert "earlier sweeps cannot be listed" in warnings(swept)[0]

    monkeypatch.delenv("GITHUB_TOKEN")
    assert to_run(swept) == [ALPHA, BETA]
    assert "GITHUB_TOKEN is not set" in warnings(swept)[0]


@pytest.mark.parametrize(
    ("module", "limit", "value", "reused"),
    [
        (result_artifacts, "MOST_DOWNLOADS", 1, 2),
        (result_artifacts, "MOST_BYTES", 100, 0),
        (result_artifacts, "MOST_SECONDS", 0, 0),
        (gathering, "MOST_RUNS", 1, 2),
    ],
)
def test_downloads_are_bounded(both, monkeypatch, module, limit, value, reused):
    for curve in (ALPHA, BETA):
        both.pull(FULL)
        both.plan()
        both.deliver_reusable(f"{curve}/c1", f"{curve}/c2")
        both.end(finished=False)

    monkeypatch.setattr(module, limit, value)
    both.pull(FULL)
    both.plan(gather=True)
    assert len(both.planned("reuse")["results"]) == reused
    assert "at the limit of" in warnings(both)[0]


def test_a_workflow_without_the_step_gather_measures_all_and_needs_no_token_to_plan(swept, github, monkeypatch):
    merge(swept)
    github.calls.clear()
    monkeypatch.delenv("GITHUB_TOKEN")
    assert [job["id"] for job in swept.plan()["1"]] == [ALPHA, BETA]
    assert (swept.outputs["shards"], warnings(swept), github.calls) == ('["1"]', [], [])
