"""What a plan will cost, from what its points took before."""

from collections.abc import Iterable

from sweepgate.plan.jobs import Plan
from sweepgate.results.runs import Measurement, Run, measurements_in

# The phases before the first point. Points that share a server each record them, and they count once.
_START_PHASES = ("image", "start", "probe")


def gpu_hours(plan: Plan, runs: Iterable[Run]) -> tuple[float, int]:
    """The GPU-hours that the plan's points took when they last ran well, and how many of them have.

    `runs` are given oldest first.
    """
    latest: dict[str, Measurement] = {}
    for measurement in measurements_in(runs):
        if measurement.seconds and not measurement.problem:
            latest[measurement.id] = measurement

    hours = 0.0
    known = 0
    for job in plan.jobs:
        timed = [latest[task.id] for task in job.tasks if task.id in latest]
        hours += job.gpus * _seconds_of_job(timed) / 3600
        known += len(timed)
    return hours, known


def _seconds_of_job(timed: list[Measurement]) -> float:
    starting: dict[str | None, float] = {}
    measuring = 0.0
    for measurement in timed:
        starting[measurement.server] = sum(measurement.seconds.get(phase, 0) for phase in _START_PHASES)
        measuring += measurement.seconds.get("eval" if measurement.is_eval else "measure", 0)
    return sum(starting.values()) + measuring
