"""GPU-hours expected, used and saved. Every curve here has four GPUs."""

import pytest

from made_up import curve, eval_result, plan_of, point_result, score
from replay_rows import replay_result, replay_row
from sweepgate.launch.command import Launch
from sweepgate.plan.jobs import split_jobs
from sweepgate.render.costs import expected_text, spent_text
from sweepgate.results.costs import Cost, Spent, expected_cost, hours_spent
from sweepgate.results.history import History
from sweepgate.results.measurements import run_of
from sweepgate.results.records import Failure, Provenance
from sweepgate.results.stores import Folder


def minutes(count):
    """As GPU-hours."""
    return pytest.approx(4 * count / 60)


def timed(conc, server, *, command="serve", start=10, measure=2, status="ok", **provenance):
    """A point whose phases took so many minutes. With no start, its script measured by itself."""
    seconds = {"measure": 60 * measure}
    launches = {}
    if start:
        seconds["start"] = 60 * start
        launches["server"] = Launch(command=[command])
    failure = Failure(phase="measure", message="it died") if status == "failed" else None
    recorded = Provenance(server=server, seconds=seconds, launches=launches, **provenance)
    return point_result(conc=conc, status=status, failure=failure, provenance=recorded)


def history_of(folder, *runs):
    history = History(Folder(folder))
    for results in runs:
        history.add(run_of(plan_of(*results), results, "run"))
    return history


def test_defaults_count_one_start_for_a_job_and_one_for_each_job_of_a_split_curve():
    plan = plan_of(point_result(conc=1), point_result(conc=2), eval_result(score(90)))
    assert expected_cost(plan, None) == Cost(minutes(7 + 5 + 5 + 10), from_history=0, from_defaults=3)
    split = plan.with_jobs(split_jobs(plan.jobs, "points"))
    assert expected_cost(split, None).gpu_hours == minutes(7 + 5 + 7 + 5 + 10)


def test_a_script_that_measures_by_itself_starts_a_server_for_its_eval_too():
    self_driven = curve(driver="script")
    plan = plan_of(point_result(self_driven), eval_result(score(90), self_driven))
    assert expected_cost(plan, None).gpu_hours == minutes(7 + 5 + 7 + 10)


def test_a_replay_costs_the_duration_that_its_script_asks_for():
    plan = plan_of(replay_result(replay_row()))
    assert expected_cost(plan, None).gpu_hours == minutes(7 + 60 + 8)
    shorter = plan.with_jobs([plan.jobs[0].model_copy(update={"script_seconds": 900})])
    assert expected_cost(shorter, None).gpu_hours == minutes(7 + 15 + 8)


def test_a_new_point_joins_the_server_of_points_that_history_knows_from_different_runs(tmp_path):
    history = history_of(tmp_path, [timed(1, "monday")], [timed(2, "tuesday")])
    plan = plan_of(point_result(conc=1), point_result(conc=2), point_result(conc=4))
    assert expected_cost(plan, history) == Cost(minutes(10 + 2 + 2 + 5), from_history=2, from_defaults=1)

    only_new = plan.with_jobs([plan.jobs[0].keeping(lambda task: task.conc == 4)])
    assert expected_cost(only_new, history) == Cost(minutes(7 + 5), from_history=0, from_defaults=1)


def test_one_run_of_a_script_counts_once_though_each_of_its_points_records_it(tmp_path):
    results = [timed(conc, "one-run", start=None, measure=30) for conc in (1, 2, 4)]
    plan = plan_of(*results)
    assert hours_spent(results, plan).used_gpu_hours == minutes(30)
    assert expected_cost(plan, history_of(tmp_path, results)).gpu_hours == minutes(30)


def test_a_failed_point_and_the_start_after_it_are_used_hours():
    results = [timed(1, "first"), timed(2, "first", status="failed"), timed(4, "second")]
    results.append(point_result(conc=8, status="skipped"))
    assert hours_spent(results, plan_of(*results)) == Spent(minutes(10 + 2 + 2 + 10 + 2), 0, measured=3, reused=0)


def test_reuse_saves_a_start_once_whichever_runs_it_takes_from():
    results = [timed(1, "canary", reused_from="a"), timed(2, "sweep", reused_from="b")]
    assert hours_spent(results, plan_of(*results)) == Spent(0, minutes(10 + 2 + 2), measured=0, reused=2)


@pytest.mark.parametrize(("command", "saved"), [("serve", 2), ("serve-more", 10 + 2)])
def test_a_start_is_not_saved_if_the_job_made_it_for_another_point(command, saved):
    results = [timed(1, "earlier", reused_from="a"), timed(2, "today", command=command)]
    assert hours_spent(results, plan_of(*results)) == Spent(minutes(12), minutes(saved), measured=1, reused=1)


def test_hours_that_left_no_timing_are_owned_up_to():
    retried = timed(1, "second-try", retries=1)
    assert "not counting retried attempts" in spent_text(hours_spent([retried], plan_of(retried)))

    reused = timed(1, "earlier", reused_from="a")
    with_lost_job = hours_spent([reused], plan_of(reused, point_result(conc=2)))
    assert spent_text(with_lost_job).startswith("No new measurement was delivered, and reusing 1 result")


def test_the_sentences_name_their_sources():
    assert expected_text(Cost(12.34, 3, 0)).endswith("is estimated at 12.3 GPU-hours, from timings in history.")
    assert expected_text(Cost(0.8, 0, 1)).endswith("0.800 GPU-hours, from default timings, not from measurements.")
    assert expected_text(Cost(2, 3, 2)).endswith("from timings in history for 3 and default timings for 2.")
    assert expected_text(Cost(0, 0, 0)).startswith("Nothing needs measuring")
    assert spent_text(Spent(1.5, 0.0001, measured=2, reused=1)) == (
        "Measuring 2 results used 1.5 GPU-hours, and reusing 1 result saved under 0.001 GPU-hours."
    )
