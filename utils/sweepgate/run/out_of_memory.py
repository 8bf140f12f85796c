"""A curve that ran out of memory at one concurrency would at every higher one, so those are not tried."""

from sweepgate.plan.jobs import Job, Point
from sweepgate.results.records import Result
from sweepgate.run.context import Context
from sweepgate.run.outcome import Outcome


def skip_beyond_memory(context: Context, job: Job, tasks: list[Point]) -> list[Point]:
    """Store a skip for each task at or above a concurrency at which its curve ran out of memory. Returns the others."""
    worked = []
    ran_out = []
    for result in _results_of_curve(context, job):
        if result.status == "ok":
            worked.append(result.conc)
        if result.failure and result.failure.diagnosis.out_of_memory:
            ran_out.append(result.conc)
    if not ran_out:
        return tasks

    limit = min(ran_out)
    if worked:
        message = f"concurrency {limit} ran out of memory; the highest that worked is {max(worked)}"
    else:
        message = f"concurrency {limit} ran out of memory; none worked"

    remaining = []
    for task in tasks:
        if task.conc < limit:
            remaining.append(task)
        else:
            context.save(job, task, Outcome.skipped(message))
    return remaining


def _results_of_curve(context: Context, job: Job) -> list[Result]:
    """The stored results of the curve's points, which may be spread over several jobs. Evals are left out."""
    results = []
    for other in context.spec.plan.jobs:
        if other.curve.id != job.curve.id:
            continue
        for point in other.points:
            result = context.folder.result(point.id)
            if result:
                results.append(result)
    return results
