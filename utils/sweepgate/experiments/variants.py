"""The sides of an experiment, and the plan of each."""

from sweepgate.base.findings import usage_error
from sweepgate.config.model import Model
from sweepgate.config.project import Project
from sweepgate.config.values import Env, Image
from sweepgate.plan.jobs import Job, Plan
from sweepgate.selection.planner import make_plan
from sweepgate.selection.selection import Selection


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
        return job.model_copy(update={"curve": curve})


def plan_variant(project: Project, variant: Variant, selected: Plan) -> Plan:
    """Those of the selected points and evals that the variant has too, with the variant's own configs and scripts."""
    catalog = project.at(variant.ref).catalog
    selected_keys = dict.fromkeys(job.config_key for job in selected.jobs)
    keys = [key for key in selected_keys if key in catalog.documents]
    if not keys:
        raise usage_error(f"{variant.ref or 'the work tree'} has none of the selected configs", "Select others.")
    plan, _ = make_plan(project, Selection(patterns=keys, head_ref=variant.ref, all_evals=True))

    # Both sides must run the same evals, whatever the rules would choose among the variant's own points.
    selected_ids = {task.id for task in selected.tasks}
    evals_by_curve = {job.curve.id: job.evals for job in selected.jobs if job.evals}
    jobs = []
    for whole in plan.jobs:
        job = whole.keeping(lambda task: task.id in selected_ids)
        if job.id in evals_by_curve:
            job = job.model_copy(update={"evals": evals_by_curve[job.id]})
        jobs.append(variant.apply(job))
    return plan.with_jobs(jobs)
