"""Which of a job's points share a server."""

from collections.abc import Iterable

from sweepgate.launch.steps import Step
from sweepgate.plan.jobs import Job


def sessions(job: Job, steps: Iterable[Step], *, fresh_server: bool = False) -> list[list[Step]]:
    """Neighbours share a server if it is the same. Evals come last on the server that timed their point."""
    groups: list[list[Step]] = []
    for step in steps:
        if job.driver != "sweepgate":  # it measures all that its variables name
            shared = [group for group in groups if group[0].variables | {"CONC": ""} == step.variables | {"CONC": ""}]
        else:
            timed = [g for g in groups if step.task.is_eval and any(other.task.conc == step.task.conc for other in g)]
            shared = [
                group for group in timed or ([] if fresh_server else groups[-1:]) if group[0].launches == step.launches
            ]
        if shared:
            shared[0].append(step)
        else:
            groups.append([step])
    return groups
