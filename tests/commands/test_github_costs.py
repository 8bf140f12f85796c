"""The cost of a sweep in its comment, and the budget."""

from github_rig import github, settings, sweep
from helpers import CHANGELOG, SCRIPT, script
from sweepgate.github.sweep_state import SweepState, state_in, state_marker

__all__ = ["github", "sweep"]

FULL = "non-canary-full-sweep-enabled"
# One start of 7 minutes and two points of 5, on one GPU.
BY_DEFAULT = "Measuring 2 results is estimated at 0.283 GPU-hours, from default timings"


def sweep_comment(github):
    [body] = [comment["body"] for comment in github.comments if comment["body"].startswith("<!-- sweepgate:sweep ")]
    return body


def test_one_comment_gives_the_cost_while_waiting_at_the_start_and_afterwards(sweep, github):
    sweep.pull()
    sweep.plan(gather=True)
    sweep.end()
    assert "## Sweep waiting" in sweep_comment(github)
    assert BY_DEFAULT in sweep_comment(github)

    sweep.pull(FULL)
    sweep.plan(gather=True)
    sweep.step("announce")
    assert "## Sweep started" in sweep_comment(github)
    assert BY_DEFAULT in sweep_comment(github)

    sweep.deliver_reusable()
    sweep.finish()
    assert "used 1.0 GPU-hours. The estimate was 0.283 GPU-hours." in sweep_comment(github)


def test_the_estimate_comes_from_history_where_that_knows_the_points(sweep, github):
    sweep.push()
    sweep.plan()
    sweep.deliver_reusable()
    sweep.finish()
    sweep.step("record", artifacts="out")

    sweep.pull()
    sweep.plan()
    sweep.finish()
    assert "estimated at 1.0 GPU-hours, from timings in history" in sweep_comment(github)


def test_an_announcement_keeps_the_hidden_state(sweep, github):
    state = SweepState(commit=sweep.head, sweep_run=1, last_run=2, delivery="success", summary="All delivered")
    body = f"<!-- sweepgate:sweep run 2 -->\nEarlier{state_marker(state)}"
    github.comments.append({"id": 0, "body": body, "user": {"type": "Bot"}})
    sweep.pull(FULL)
    sweep.plan()
    sweep.step("announce")
    assert "## Sweep started" in sweep_comment(github)
    assert state_in(sweep_comment(github)) == state


def test_the_bots_give_a_forks_estimate_without_running_its_scripts(sweep, github, tmp_path):
    sweep.repo.commit({SCRIPT: script(f": >{tmp_path}/ran\nserve x")})
    sweep.pull(source="fork/r", action="opened", step="bots")
    assert "a maintainer must comment /ci run" in sweep_comment(github)
    assert BY_DEFAULT in sweep_comment(github)
    assert not (tmp_path / "ran").exists()

    sweep.pull("sweep-enabled", source="fork/r", action="labeled", label="sweep-enabled", step="bots")
    assert "Measuring 1 result is estimated at 0.200 GPU-hours" in sweep_comment(github)

    sweep.repo.commit({CHANGELOG: "]["})
    sweep.pull(source="fork/r", step="bots")
    assert sweep.done.code == 0


def test_a_sweep_over_the_budget_waits_for_a_maintainer(sweep, github):
    sweep.repo.commit(settings(budget_gpu_hours=0.25, require_sweep=False))
    sweep.pull(FULL)
    # The budget was read by `admit`, from the default branch. The change's own settings do not count.
    sweep.repo.write(settings(budget_gpu_hours=1000))
    assert sweep.plan(gather=True) == {}
    assert (sweep.done.code, sweep.outputs["shards"]) == (0, "[]")
    sweep.repo.git("checkout", ".")
    assert sweep.finish() == ("sweepgate", "pending")
    expected = "an estimated 0.283 GPU-hours is over the budget of 0.25; a maintainer must comment /ci run"
    assert sweep.description == f"Not measured: {expected}"

    sweep.approve()
    assert list(sweep.plan(gather=True)) == ["1"]


def test_the_budget_counts_only_what_is_left_after_reuse(sweep, github):
    sweep.repo.commit(settings(budget_gpu_hours=0.25))
    sweep.pull("sweep-enabled")
    sweep.plan(gather=True)
    sweep.deliver_reusable()
    sweep.end()

    sweep.pull(FULL)
    assert list(sweep.plan(gather=True)) == ["1"]
    sweep.step("announce")
    assert "0.200 GPU-hours" in sweep_comment(github)
    assert "That leaves out 1 result of earlier sweeps" in sweep_comment(github)


def test_the_budget_holds_no_push_dispatch_schedule_or_selection(sweep):
    sweep.repo.commit(settings(budget_gpu_hours=0, schedule={"select": "alpha", "every-days": 1}))
    sweep.set("GITHUB_SHA", sweep.head)
    starts = [
        sweep.push,
        lambda: sweep.dispatch(selection="alpha"),
        lambda: sweep.event("schedule", {}),
        lambda: sweep.comment(f"/sweep {sweep.head} alpha"),
    ]
    for start in starts:
        start()
        assert list(sweep.plan()) == ["1"]

    sweep.pull(FULL)
    assert sweep.plan() == {}
