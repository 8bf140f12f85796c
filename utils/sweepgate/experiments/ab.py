"""Two variants in turns."""

from pathlib import Path

from sweepgate.experiments.lab import Lab
from sweepgate.plan.jobs import Plan
from sweepgate.run.preflight import dry_run_plan


def run_ab(lab: Lab, base: Plan, head: Plan, repeats: int) -> tuple[list[Path], list[Path]]:
    """The order is base, head, head, base and so on, so that a drifting node favours neither side."""
    plans = {"base": base, "head": head}
    for plan in plans.values():  # a fault of one side must not cost a run of the other
        dry_run_plan(lab.project, plan, lab.options.backend)
    for repeat in range(1, repeats + 1):
        for side in ("base", "head") if repeat % 2 else ("head", "base"):
            lab.progress.event(f"repeat {repeat} of {repeats}: {side}")
            plan = plans[side]
            timed_only = plan.with_jobs(job.keeping(lambda task: not task.is_eval) for job in plan.jobs)
            lab.run(f"{side}-{repeat}", plan if repeat == 1 else timed_only)
    folders = {side: [lab.folder / f"{side}-{repeat}" for repeat in range(1, repeats + 1)] for side in plans}
    return folders["base"], folders["head"]
