"""Two variants in turns."""

from pathlib import Path

from sweepgate.experiments.lab import Lab
from sweepgate.plan.jobs import Plan
from sweepgate.run.preflight import dry_run_plan


def run_ab(lab: Lab, base: Plan, head: Plan, repeats: int) -> tuple[list[Path], list[Path]]:
    """Returns the run folders of the base and those of the head.

    The order is base, head, head, base and so on, so that a drifting node favours neither side.
    """
    plans = {"base": base, "head": head}
    # A fault of one side must not cost a run of the other.
    for plan in plans.values():
        dry_run_plan(lab.project, plan, lab.options.backend)

    folders: dict[str, list[Path]] = {"base": [], "head": []}
    for repeat in range(1, repeats + 1):
        sides = ("base", "head") if repeat % 2 else ("head", "base")
        for side in sides:
            lab.progress.event(f"repeat {repeat} of {repeats}: {side}")
            plan = plans[side] if repeat == 1 else _without_evals(plans[side])
            name = repeat_name(side, repeat)
            lab.run(name, plan)
            folders[side].append(lab.folder / name)
    return folders["base"], folders["head"]


def repeat_name(side: str, repeat: int) -> str:
    """The run folder of one side's repeat, counted from 1."""
    return f"{side}-{repeat}"


def _without_evals(plan: Plan) -> Plan:
    return plan.with_jobs(job.keeping(lambda task: not task.is_eval) for job in plan.jobs)


def repeats_in(folder: Path, side: str) -> list[Path]:
    """The run folders of one side of an `ab`, in order. Any other path has none."""
    # By length first, so that `head-10` comes after `head-9`.
    return sorted(folder.glob(f"{side}-*/"), key=lambda path: (len(path.name), path.name))
