"""The steps `finish` and `record`: the status, the comment and what goes into history."""

import json
import re

import pytest

from github_rig import NASTY, github, result_data, settings, sweep
from github_standin import gpu_job, status_from
from helpers import MASTER, SCRIPT, serving, small
from sweepgate.base.files import file_name

__all__ = ["github", "sweep"]

CURVE = "alpha/32_8/tp1"
FIRST = f"{CURVE}/c1"
SECOND = f"{CURVE}/c2"

SUCCESS = ("sweepgate", "success")
PENDING = ("sweepgate", "pending")
FAILURE = ("sweepgate", "failure")


def exported(sweep):
    return json.loads((sweep.folder / "out/agg_bmk.json").read_text())


def add_reruns_to_history(sweep):
    """Four runs of main's recipe for the planned point. They differ by 0.1%, far less than any margin."""
    base = sweep.repo.git("rev-parse", "origin/main")
    plan = sweep.planned("plan") | {"commit": base}
    [job] = plan["jobs"]
    [task] = job["points"]
    for night, slowdown in enumerate([1.0, 1.001, 0.999, 1.0005]):
        folder = sweep.folder / f"main-{night}"
        point_folder = folder / "points" / file_name(task["id"])
        point_folder.mkdir(parents=True)
        result = result_data(job, task, commit=base, slowdown=slowdown, minute=night - 10, fingerprint="main")
        (point_folder / "result.json").write_text(json.dumps(result))
        (folder / "plan.json").write_text(json.dumps(plan))
        assert sweep.repo.cli("history", "add", folder).code == 0


def test_a_worse_verdict_leads_the_comment_and_fails_only_a_pull_request_with_the_setting(sweep, github):
    sweep.pull("sweep-enabled")
    sweep.plan()
    add_reruns_to_history(sweep)
    sweep.deliver(slowdown=2)

    assert sweep.finish() == SUCCESS
    assert sweep.done.code == 0
    assert github.comments[0]["body"].splitlines()[1].startswith("## Verdict: worse")
    assert "worse" in sweep.description
    assert (sweep.folder / "out/report.html").exists()

    sweep.repo.write(settings(fail_on_worse=True))
    assert sweep.finish() == FAILURE
    assert sweep.done.code == 1

    # What has been merged cannot be held back any more.
    sweep.push()
    assert sweep.finish() == SUCCESS
    assert "worse" in sweep.description


def test_fail_on_worse_passes_any_other_verdict_and_a_good_verdict_mends_no_failure(sweep):
    sweep.repo.write(settings(fail_on_worse=True))
    sweep.pull("sweep-enabled")
    sweep.plan()
    add_reruns_to_history(sweep)

    for slowdown, verdict in [(1.0002, "equivalent"), (0.5, "better")]:
        sweep.deliver(slowdown=slowdown)
        assert sweep.finish() == SUCCESS
        assert sweep.description.startswith(f"{verdict} (")
        assert sweep.description.endswith("; 1 of 1 planned result delivered")

    sweep.pull("non-canary-full-sweep-enabled")
    sweep.plan()
    sweep.deliver(FIRST, slowdown=0.5)
    assert sweep.finish() == FAILURE
    assert sweep.description == "inconclusive (1 of 1 curve); 1 of 2 planned results delivered, 1 missing"
    assert "- **Failed:** " in sweep.github.comments[0]["body"]


def test_every_planned_point_needs_a_good_result(sweep, github):
    sweep.pull("non-canary-full-sweep-enabled")
    sweep.plan()
    sweep.deliver(FIRST)
    assert sweep.finish() == FAILURE
    assert sweep.description == "untested; 1 of 2 planned results delivered, 1 missing"
    assert "/ci retry" in github.comments[0]["body"]

    for status in ("failed", "invalid", "skipped"):
        sweep.deliver(SECOND, status=status)
        assert sweep.finish() == FAILURE
        assert sweep.description == "untested; 1 of 2 planned results delivered, 0 missing"

    sweep.deliver(SECOND)
    assert sweep.finish() == SUCCESS
    assert sweep.description == "untested; 2 of 2 planned results delivered"
    [comment] = github.comments
    assert "Sweep passed" in comment["body"]
    assert "/ci retry" not in comment["body"]
    assert "Sweep passed" in (sweep.folder / "STEP_SUMMARY").read_text()


def test_points_are_not_exported_while_the_job_of_their_eval_has_not_reported(sweep):
    sweep.repo.commit({MASTER: small("alpha", accuracy={"threshold": 0.5}) + small("beta")})
    sweep.pull("non-canary-full-sweep-enabled")
    sweep.plan()
    sweep.deliver(FIRST, SECOND)
    assert (sweep.finish(), exported(sweep)) == (FAILURE, [])

    sweep.deliver()
    assert sweep.finish() == SUCCESS
    assert [row["conc"] for row in exported(sweep)] == [1, 2]


def test_the_newest_attempt_wins_whatever_the_clocks_and_the_names_say(sweep):
    sweep.pull("sweep-enabled")
    sweep.plan()
    sweep.deliver(artifact="z", attempt=1, minute=30)
    sweep.deliver(artifact="y", attempt=2, minute=10, status="failed")
    assert sweep.finish() == FAILURE

    # Within one attempt, the result that finished last counts.
    sweep.deliver(artifact="x", attempt=2, minute=20, slowdown=2)
    assert sweep.finish() == SUCCESS
    # The real result had 116 tokens in and 28 out in 0.0989 s, on what is here one GPU.
    [row] = exported(sweep)
    assert row["tput_per_gpu"] == pytest.approx((116 + 28) / 0.0989 / 2, rel=1e-3)


def test_results_of_another_commit_or_recipe_and_broken_ones_do_not_count(sweep, github):
    sweep.pull("sweep-enabled")
    sweep.plan()
    sweep.deliver(commit="0" * 40)
    assert sweep.finish() == FAILURE
    assert "another commit or recipe" in github.comments[0]["body"]

    sweep.deliver()
    [path] = sweep.artifacts.glob("results/*/points/*/result.json")
    path.write_text(path.read_text().replace("example/server:v1", "example/server:v2"))
    assert sweep.finish() == FAILURE

    path.write_text("{")
    assert sweep.finish() == FAILURE
    assert sweep.description.startswith("untested;")
    assert sweep.description.endswith("; 0 of 1 planned result delivered, 1 missing")


def test_a_plan_that_is_missing_or_of_another_commit_fails(sweep):
    sweep.pull("sweep-enabled")
    assert sweep.finish() == FAILURE
    assert sweep.description == "Planning did not finish"

    sweep.repo.commit()
    sweep.plan()
    sweep.deliver()
    assert sweep.finish() == FAILURE
    assert sweep.description == "The plan is of another commit"


@pytest.mark.parametrize(
    ("labels", "fields", "message", "status", "reason"),
    [
        ([], {}, "Tune", PENDING, "add a label such as full-sweep-enabled, or comment /ci run"),
        (["sweep-enabled"], {"draft": True}, "Tune", PENDING, "drafts do not run"),
        (["sweep-enabled"], {}, "Typo [skip-sweep]", SUCCESS, "skipped by [skip-sweep]"),
        (["sweep-enabled", "full-sweep-enabled"], {}, "Tune", FAILURE, "The change has errors"),
        (["evals-only"], {}, "Tune", PENDING, "remove the label evals-only"),
    ],
)
def test_what_starts_no_gpu_job_still_reports(sweep, labels, fields, message, status, reason):
    sweep.repo.commit(message=message)
    sweep.pull(*labels, **fields)
    assert sweep.plan() == {}
    assert sweep.finish() == status
    assert sweep.description.endswith(reason)

    # Without `require-sweep` nothing waits, but a fault still fails.
    sweep.repo.write(settings(require_sweep=False))
    assert sweep.finish() == (FAILURE if status == FAILURE else SUCCESS)


def test_a_suite_that_leaves_out_points_of_the_new_entries_keeps_the_status_pending(sweep):
    sweep.pull("ci:vllm")
    sweep.plan()
    assert sweep.planned_ids() == [FIRST, "beta/32_8/tp1/c1"]
    sweep.deliver()
    assert sweep.finish() == PENDING
    assert sweep.done.code == 0
    instruction = "for the new entries, add a label such as full-sweep-enabled, or comment /ci run"
    assert sweep.description == f"untested; 2 of 2 planned results delivered; {instruction}"

    sweep.repo.write(settings(require_sweep=False, status="perf"))
    assert sweep.finish() == ("perf", "success")


def test_only_a_sweep_against_the_default_branch_sets_the_required_status(sweep, github):
    sweep.pull()
    sweep.plan()
    assert sweep.finish() == PENDING

    # This branch already has the entries, so against it there is nothing to measure.
    sweep.repo.git("update-ref", "refs/remotes/origin/copy", "HEAD")
    sweep.pull(into="copy")
    sweep.plan()
    assert sweep.finish() == ("sweepgate (into copy)", "success")

    push = {"before": sweep.head, "after": sweep.head, "ref": "refs/heads/copy"}
    sweep.event("push", push | {"repository": {"default_branch": "main"}})
    sweep.plan()
    assert sweep.finish() == ("sweepgate (into copy)", "success")
    assert {status["state"] for status in github.statuses if status["context"] == "sweepgate"} == {"pending"}


def test_a_forced_push_is_compared_with_what_it_kept(sweep, github):
    lost = "1" * 40
    push = {"before": lost, "after": sweep.head, "forced": True}
    github.merge_bases[f"{lost}...{sweep.head}"] = sweep.repo.git("rev-parse", "origin/main")
    sweep.event("push", push)
    sweep.plan()
    assert sweep.planned_ids() == [FIRST, SECOND]

    github.merge_bases.clear()
    sweep.event("push", push)
    assert sweep.plan() == {}
    assert sweep.finish() == SUCCESS
    assert "no entry counts as new" in (sweep.folder / "STEP_SUMMARY").read_text()


def test_a_job_that_no_runner_took_is_named_as_the_cause(sweep, github):
    sweep.pull("sweep-enabled")
    sweep.plan()
    # One was cancelled by hand, and one after it had run for a day.
    github.jobs += [gpu_job(100, "cancelled", 1), gpu_job(100, "cancelled", 24, "lab_0"), gpu_job(100, "cancelled", 24)]
    assert sweep.finish() == FAILURE
    assert "GitHub cancelled 1 job that no runner with the label lab took in 24 hours" in github.comments[0]["body"]

    # An older workflow does not let this step read the jobs.
    github.fail("/jobs", 403)
    assert sweep.finish() == FAILURE
    assert "1 missing" in github.comments[0]["body"]


def test_a_selection_has_its_own_status_and_comment(sweep, github):
    sweep.comment(f"/sweep {sweep.head} alpha --conc 1")
    sweep.plan()
    sweep.deliver()
    assert sweep.finish() == ("sweepgate (selection)", "success")
    assert len(github.statuses) == 1
    assert github.comments[-1]["body"].startswith("<!-- sweepgate:selection run 100 -->")


def test_an_empty_plan_passes_without_a_comment(sweep, github):
    sweep.repo.git("reset", "-q", "--hard", "main")
    sweep.pull()
    assert sweep.plan() == {}
    assert sweep.outputs["shards"] == "[]"
    assert sweep.finish() == SUCCESS
    assert github.comments == []


def test_a_sweep_that_a_push_replaced_posts_no_failure(sweep, github):
    sweep.pull("sweep-enabled")
    sweep.plan()
    github.pull["head"]["sha"] = "1" * 40
    sweep.finish()
    assert github.comments == []


def test_a_replaced_run_does_not_have_the_last_word(sweep, github):
    sweep.pull("sweep-enabled")
    sweep.plan()
    github.statuses.append(status_from(101, sweep.head, state="success"))
    assert sweep.finish() == SUCCESS
    assert github.comments == []


def test_a_missing_point_fails_and_a_retry_runs_only_that(sweep, github, tmp_path):
    sweep.repo.write({MASTER: small("alpha")})
    sweep.repo.commit({SCRIPT: serving(f'--ttft 0.1 --from-conc 2 --fault "$(<{tmp_path}/fault)"')})
    (tmp_path / "fault").write_text("short")
    sweep.pull("non-canary-full-sweep-enabled")
    sweep.plan()
    assert sweep.finish() == FAILURE
    assert "2 missing" in github.comments[0]["body"]

    sweep.measure(CURVE)
    assert sweep.done.code == 1
    download = "gh run download 100 --repo o/r --name plan"
    assert f"git fetch origin {sweep.head} && {download} && sweepgate run plan.json {CURVE}\n" in sweep.done.out
    assert sweep.finish() == FAILURE

    (tmp_path / "fault").write_text("")
    sweep.measure(CURVE, attempt=2)
    assert "/c1" not in sweep.done.out
    [retried] = sweep.artifacts.glob("results/*-2/points/*/result.json")
    assert json.loads(retried.read_text())["provenance"]["attempt"] == 2
    assert sweep.finish() == SUCCESS
    assert len(github.comments) == 1
    assert [row["conc"] for row in exported(sweep)] == [1, 2]

    sweep.measure("beta/32_8/tp1")
    assert sweep.done.code == 2
    assert "the plan has no job `beta/32_8/tp1`" in sweep.done.out


def test_shell_and_markdown_syntax_stay_text(sweep, github):
    sweep.comment(f"/sweep {sweep.head} '{NASTY.splitlines()[0]}'")
    assert sweep.plan() == {}
    sweep.finish()
    assert not re.search(r"<img|\]\(http://x|@all|`id`", github.comments[-1]["body"])
    assert "touch pwned" in github.comments[-1]["body"]
    assert not list(sweep.folder.rglob("pwned"))


def test_record_stores_a_push_once_with_its_failures_unless_it_measured_nothing(sweep, github, tmp_path):
    origin = tmp_path / "origin.git"
    sweep.repo.git("init", "-q", "--bare", origin)
    sweep.repo.git("remote", "add", "origin", origin)

    def in_origin(*words):
        return sweep.repo.git("--git-dir", origin, *words)

    sweep.push()
    sweep.plan()
    sweep.deliver(status="failed")
    assert sweep.finish() == FAILURE
    sweep.step("record", artifacts="out")
    assert sweep.done.code == 0
    assert in_origin("branch") == ""

    sweep.deliver(FIRST)
    sweep.finish()
    for _ in range(2):
        sweep.step("record", artifacts="out")
        # The next job starts from a checkout that has not fetched the branch.
        sweep.repo.git("update-ref", "-d", "refs/remotes/origin/sweepgate-history")
    assert in_origin("rev-list", "--count", "sweepgate-history") == "1"
    details, file = in_origin("ls-tree", "-r", "--name-only", "sweepgate-history").split()
    assert details == file.replace("runs/", "details/")
    stored = json.loads(in_origin("show", f"sweepgate-history:{file}"))
    assert f"Stored as {stored['name']}" in sweep.done.out
    assert stored["commit"] == sweep.head

    good, failed = stored["measurements"]
    assert good["metrics"]["tput_per_gpu"] == pytest.approx((116 + 28) / 0.0989, rel=1e-3)
    assert (failed["conc"], failed["metrics"], failed["problem"]) == (2, {}, "failed: the server went away")
    assert github.comments == []
