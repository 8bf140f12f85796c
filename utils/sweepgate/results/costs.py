"""GPU-hours: what a plan is expected to cost, and what a run has used and saved."""

from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass

from sweepgate.plan.jobs import Job, Plan, Point
from sweepgate.results.estimates import has_timed_start, latest_by_task, seconds_of_job, timing_of, total_seconds
from sweepgate.results.history import History
from sweepgate.results.records import Result
from sweepgate.results.runs import Measurement, Run, Spent

# What is assumed of a task that history does not know.
START_MINUTES = 7
POINT_MINUTES = 5
EVAL_MINUTES = 10
# Beyond its duration: a replay loads its traces, warms up and waits for its last replies.
REPLAY_EXTRA_MINUTES = 8


@dataclass(frozen=True)
class Cost:
    gpu_hours: float
    # How many points and evals each source stands for.
    from_history: int
    from_defaults: int


@dataclass(frozen=True)
class Outlook:
    """Of a run that will reuse some results, before it starts."""

    rest: Cost
    saved_gpu_hours: float
    reused: int


def outlook_of(plan: Plan, reused: Mapping[str, Result], started_anyway: Container[str], history: History) -> Outlook:
    """`reused` has the results by task. `started_anyway` are those of the tasks whose server others still need."""
    saved = 0.0
    rest = []
    for job in plan.jobs:
        of_job = [reused[task.id] for task in job.tasks if task.id in reused]
        sharing = [result for result in of_job if result.id in started_anyway]
        saved += job.gpus * _saved_seconds(of_job, sharing) / 3600
        rest.append(job.keeping(lambda task: task.id not in reused))
    return Outlook(expected_cost(plan.with_jobs(rest), history), saved, len(reused))


def expected_cost(plan: Plan, history: History | None) -> Cost:
    """Of all the plan's tasks. To leave out those that will be reused, narrow its jobs with `Job.keeping`."""
    latest = latest_by_task(plan, history) if history else {}

    gpu_seconds = 0.0
    from_history = 0
    for job in plan.jobs:
        gpu_seconds += job.gpus * _expected_seconds(job, latest)
        from_history += sum(task.id in latest for task in job.tasks)
    return Cost(gpu_seconds / 3600, from_history, from_defaults=len(plan.tasks) - from_history)


def expected_seconds(plan: Plan, history: History) -> dict[str, float]:
    """How long each job is expected to take, by its id."""
    latest = latest_by_task(plan, history)
    return {job.id: _expected_seconds(job, latest) for job in plan.jobs}


def _expected_seconds(job: Job, latest: Mapping[str, Measurement]) -> float:
    timed = [latest[task.id] for task in job.tasks if task.id in latest]
    return seconds_of_job(timed, job.curve) + _default_seconds(job, latest)


def _default_seconds(job: Job, latest: Mapping[str, Measurement]) -> float:
    """Of the job's tasks that history does not know, with the starts that the known ones do not make for them."""
    seconds = 0.0
    needed_servers = set()
    known_servers = set()
    for task in job.tasks:
        if task.id in latest:
            known_servers.add(_planned_server(job, task))
        else:
            needed_servers.add(_planned_server(job, task))
            seconds += _default_seconds_of_task(job, task)
    return seconds + 60 * START_MINUTES * len(needed_servers - known_servers)


def _default_seconds_of_task(job: Job, task: Point) -> float:
    if task.is_eval:
        return 60 * EVAL_MINUTES
    if job.timed_seconds:
        return job.timed_seconds + 60 * REPLAY_EXTRA_MINUTES
    return 60 * POINT_MINUTES


def _planned_server(job: Job, task: Point) -> Hashable:
    """Equal for the tasks of a job that will share a server, as far as can be told without a dry run."""
    if job.driver_reason or job.curve.driver:
        # A script that measures by itself runs once for each task. A multi-node one takes all points, or all evals.
        return task.is_eval if job.curve.workers else task.id
    return job.id if job.curve.workload.shares_server else task.conc


def hours_spent(results: Iterable[Result], plan: Plan) -> Spent:
    """From the timings of the results themselves. The plan tells which of them belong to one job."""
    results_by_id = {result.id: result for result in results}

    used = saved = 0.0
    all_measured: list[Result] = []
    all_reused: list[Result] = []
    for job in plan.jobs:
        delivered = [results_by_id[task.id] for task in job.tasks if task.id in results_by_id]
        reused = [result for result in delivered if result.provenance.reused_from]
        measured = [result for result in delivered if not result.provenance.reused_from and result.status != "skipped"]
        used += job.gpus * _used_seconds(measured) / 3600
        saved += job.gpus * _saved_seconds(reused, measured) / 3600
        all_measured += measured
        all_reused += reused

    has_all_results = all(task.id in results_by_id for task in plan.tasks)
    has_all_timings = all(result.provenance.seconds and not result.provenance.retries for result in all_measured)
    return Spent(used, saved, len(all_measured), len(all_reused), is_complete=has_all_results and has_all_timings)


def total_spent(runs: Iterable[Run]) -> Spent | None:
    """None if no run knows what it cost. The total is incomplete if only some do."""
    each = [run.spent for run in runs]
    known = [spent for spent in each if spent]
    if not known:
        return None
    return Spent(
        used_gpu_hours=sum(spent.used_gpu_hours for spent in known),
        saved_gpu_hours=sum(spent.saved_gpu_hours for spent in known),
        measured=sum(spent.measured for spent in known),
        reused=sum(spent.reused for spent in known),
        is_complete=all(spent and spent.is_complete for spent in each),
    )


def _used_seconds(measured: list[Result]) -> float:
    timings = []
    for result in measured:
        provenance = result.provenance
        timings.append(timing_of(provenance.seconds, provenance.server or result.id, is_eval=result.is_eval))
    return total_seconds(timings)


def _saved_seconds(reused: list[Result], measured: list[Result]) -> float:
    """How much longer one job would have taken had it measured the reused tasks too."""
    started_anyway = {_shared_server(result) for result in measured}
    timings = []
    for result in reused:
        timing = timing_of(result.provenance.seconds, _shared_server(result), is_eval=result.is_eval)
        if timing.server in started_anyway:
            timing = timing._replace(shared_seconds=0)
        timings.append(timing)
    return total_seconds(timings)


def _shared_server(result: Result) -> Hashable:
    """Equal for the results that one job would measure on one server, whichever runs they are from."""
    provenance = result.provenance
    if not has_timed_start(provenance.seconds):
        return provenance.server or result.id
    commands = tuple(tuple(launch.lines()) for launch in provenance.launches.values())
    return commands if result.curve.workload.shares_server else (commands, result.conc)
