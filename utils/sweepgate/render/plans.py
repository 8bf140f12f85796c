"""A plan as tables and one line of totals."""

from sweepgate.base.findings import count
from sweepgate.plan.jobs import Job, Plan
from sweepgate.render.tables import Table


def plan_table(plan: Plan) -> Table:
    def script(job: Job) -> str:
        if job.driver == "launcher":
            return "(the runner's launcher)"
        name = (job.script or "(missing)").removeprefix("benchmarks/")
        return f"{name} (self-driven)" if job.driver == "script" else name

    rows = [
        (
            job.id,
            job.runner,
            str(job.gpus),
            *(" ".join(str(t.conc) for t in ts) or "-" for ts in (job.points, job.evals)),
            script(job),
        )
        for job in plan.jobs
    ]
    return Table(("Job", "Runner", ">GPUs", "Points", "Evals", "Script"), rows)


def change_table(plan: Plan) -> Table:
    rows = []
    for change in plan.changes:
        lines = [*change.config, *(f"Edit {path}" for path in change.files)]
        for diff in change.commands:
            lines.append(f"Server command of {', '.join(diff.points) or 'every point'}:")
            lines += [*(f"- {part}" for part in diff.removed), *(f"+ {part}" for part in diff.added)]
        rows += [("" if index else change.config_key, line) for index, line in enumerate(lines)]
    return Table(("Config", "What changed"), rows)


def plan_totals(plan: Plan) -> str:
    points, evals = (sum(len(getattr(job, kind)) for job in plan.jobs) for kind in ("points", "evals"))
    state = f" at {plan.commit[:12]}" if plan.commit else ""
    edits = " with uncommitted edits" if plan.dirty else ""
    return f"{count(len(plan.jobs), 'job')}, {count(points, 'point')}, {count(evals, 'eval')}{state}{edits}"
