"""A run whose results are at hand, so that it can tell what it cost and where its logs are."""

from pathlib import Path

from sweepgate.base.findings import Place
from sweepgate.plan.jobs import Plan
from sweepgate.results.costs import hours_spent
from sweepgate.results.measurements import run_of
from sweepgate.results.records import Result
from sweepgate.results.runs import Run


def fresh_run(plan: Plan, results: list[Result], name: str, folder: Path | None = None) -> Run:
    """Without a `folder`, as for results gathered from several jobs, each log's path is relative to its job's."""
    logs = {}
    for result in results:
        failure = result.failure
        if failure and failure.log:
            path = folder / failure.log if folder else failure.log
            logs[result.id] = str(Place(str(path), failure.diagnosis.line or 0))

    at_hand = {
        "spent": hours_spent(results, plan),
        "plan_file": str(folder / "plan.json") if folder else None,
        "logs": logs,
    }
    return run_of(plan, results, name).model_copy(update=at_hand)
