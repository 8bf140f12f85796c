"""The sides of an experiment, and the plan of each."""

from sweepgate.base.findings import usage_error
from sweepgate.config.model import Model
from sweepgate.config.project import Project
from sweepgate.config.values import Env, Image
from sweepgate.plan.jobs import Job, Plan, Point
from sweepgate.results.measurements import run_of
from sweepgate.results.runs import Run
from sweepgate.selection.planner import make_plan
from sweepgate.selection.selection import Selection
from sweepgate.verdict.matching import CurveIndex


class Variant(Model):
    """What differs between the sides of an experiment."""

    # None is the work tree.
    ref: str | None = None
    # None is the config's own image.
    image: Image | None = None
    # Over the config's own variables.
    env: Env = {}  # noqa: RUF012

    def apply(self, job: Job) -> Job:
        env = (job.curve.env or {}) | self.env
        curve = job.curve.model_copy(update={"image": self.image or job.curve.image, "env": env or None})
        config_image = job.curve.image if self.image and curve.has_recipe else None
        return job.model_copy(update={"curve": curve, "config_image": config_image})


def plan_variant(project: Project, variant: Variant, selected: Plan) -> Plan:
    """Those of the selected points and evals that the variant has too, with the variant's own configs and scripts."""
    catalog = project.at(variant.ref).catalog
    selected_keys = dict.fromkeys(job.config_key for job in selected.jobs)
    keys = [key for key in selected_keys if key in catalog.documents]
    if not keys:
        raise usage_error(f"{variant.ref or 'the work tree'} has none of the selected configs", "Select others.")
    plan, _ = make_plan(project, Selection(patterns=keys, head_ref=variant.ref, all_evals=True))

    selected_ids = _same_ids(selected, plan) | matching_curves(selected, plan)
    return plan.with_jobs(variant.apply(job) for job in _jobs_like(selected, plan, selected_ids))


def matching_curves(selected: Plan, offered: Plan) -> dict[str, str]:
    """By the id of an offered curve, the id of the selected one that a verdict would compare it with.

    The two differ if the curve has gained or lost a sibling, and a sibling may even have taken over its id.
    """
    index = CurveIndex()
    offered_ids = {key.curve: point.curve for key, point in index.points_of(_planned_run(offered)).items()}
    selected_ids = {}
    for key, point in index.points_of(_planned_run(selected)).items():
        if key.curve in offered_ids:
            selected_ids[offered_ids[key.curve]] = point.curve
    return selected_ids


def _planned_run(plan: Plan) -> Run:
    """A run that holds every task of the plan as a point, as evals alone would not be matched."""
    jobs = []
    for job in plan.jobs:
        concs = sorted({task.conc for task in job.tasks})
        points = tuple(Point(id=job.curve.point_id(conc), conc=conc) for conc in concs)
        jobs.append(job.model_copy(update={"points": points, "evals": ()}))
    return run_of(plan.with_jobs(jobs), [], "planned")


def _same_ids(selected: Plan, offered: Plan) -> dict[str, str]:
    """A curve with no sibling on either side goes by its id, even if its model changed. `bisect` may look for that."""
    lone_ids = {job.curve.id for job in selected.jobs if not job.curve.siblings}
    same_ids = {}
    for job in offered.jobs:
        if job.curve.id in lone_ids and not job.curve.siblings:
            same_ids[job.curve.id] = job.curve.id
    return same_ids


def _jobs_like(selected: Plan, offered: Plan, selected_ids: dict[str, str]) -> list[Job]:
    """The offered jobs, each with the concurrencies that were selected for its counterpart in `selected_ids`."""
    selected_tasks = {task.id for task in selected.tasks}
    evals_by_curve = {job.curve.id: job.evals for job in selected.jobs if job.evals}
    jobs = []
    for job in offered.jobs:
        curve = job.curve
        if curve.id not in selected_ids:
            continue
        counterpart = curve.model_copy(update={"id": selected_ids[curve.id]})
        points = [point for point in job.points if counterpart.point_id(point.conc) in selected_tasks]
        concs = sorted({task.conc for task in job.tasks})
        evals = [
            Point(id=curve.eval_id(conc), conc=conc) for conc in concs if counterpart.eval_id(conc) in selected_tasks
        ]

        # Both sides must run the same evals, whatever the rules would choose among the variant's own points.
        if job.id == curve.id and counterpart.id in evals_by_curve:
            evals = [Point(id=curve.eval_id(task.conc), conc=task.conc) for task in evals_by_curve[counterpart.id]]
        jobs.append(job.model_copy(update={"points": tuple(points), "evals": tuple(evals)}))
    return jobs
