"""Jobs as matrices that GitHub accepts."""

from typing import Any

from sweepgate.base import limits
from sweepgate.base.files import file_name
from sweepgate.plan.jobs import Job, Plan, split_jobs

CANARY = "canary"


def with_canary(plan: Plan) -> tuple[Plan, str | None]:
    """Make the cheapest single-node point a job of its own, and give its id. A lone job needs none."""
    fixed = [job for job in plan.jobs if job.curve.topology and not job.curve.workload.planned_seconds]
    choices = [part for part in split_jobs(fixed, "points") if not part.evals]
    if len(plan.jobs) < 2 or not choices:
        return plan, None
    canary = min(choices, key=lambda job: (job.points[0].conc, job.curve.isl, job.gpus))
    return plan.with_jobs([canary, *(job.keeping(lambda task: task.id != canary.id) for job in plan.jobs)]), canary.id


def shards(plan: Plan, canary: str | None, timeout_minutes: int) -> dict[str, list[dict[str, Any]]]:
    """The legs of each matrix, by name. A leg holds only what GitHub needs to place the job."""

    def leg(job: Job) -> dict[str, Any]:
        return {"id": job.id, "runner": job.runner, "artifact": file_name(job.id), "timeout": timeout_minutes}

    legs, size = [leg(job) for job in plan.jobs if job.id != canary], limits.MATRIX_JOBS
    first = {CANARY: [leg(job) for job in plan.jobs if job.id == canary]} if canary else {}
    return first | {str(start // size + 1): legs[start : start + size] for start in range(0, len(legs), size)}
