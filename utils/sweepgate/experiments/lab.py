"""Runs variants of one selection into subfolders of one folder, each job always on the same node."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sweepgate.base.files import write_json
from sweepgate.base.findings import usage_error
from sweepgate.base.progress import Progress
from sweepgate.config.model import Model
from sweepgate.config.project import Project
from sweepgate.config.stored import read_json
from sweepgate.config.values import Env, Image
from sweepgate.inferencex.export import export
from sweepgate.plan.jobs import Job, Plan
from sweepgate.results.folder import RunFolder, locked
from sweepgate.run.context import RunOptions
from sweepgate.run.sweep import run_plan
from sweepgate.selection.planner import make_plan
from sweepgate.selection.selection import Selection

EXPERIMENT_FILE = "experiment.json"


class Variant(Model):
    """What differs between the sides of an experiment. None is the work tree, or the config's own image."""

    ref: str | None = None
    image: Image | None = None
    env: Env = {}  # noqa: RUF012

    def apply(self, job: Job) -> Job:
        update = {"image": self.image or job.curve.image, "env": (job.curve.env or {}) | self.env or None}
        return job.model_copy(update={"curve": job.curve.model_copy(update=update)})


def plan_variant(project: Project, variant: Variant, like: Plan) -> Plan:
    """The points of `like` that the variant has too. Its own eval rules have no say."""
    catalog, wanted = project.at(variant.ref).catalog, {task.id for task in like.tasks}
    keys = [key for key in dict.fromkeys(job.config_key for job in like.jobs) if key in catalog.documents]
    if not keys:
        raise usage_error(f"{variant.ref or 'the work tree'} has none of the selected configs", "Select others.")
    plan, _ = make_plan(project, Selection(patterns=keys, head_ref=variant.ref, all_evals=True))
    evals = {job.curve.id: job.evals for job in like.jobs if job.evals}
    jobs = (job.keeping(lambda task: task.id in wanted) for job in plan.jobs)
    whole_curves = (job.model_copy(update={"evals": evals.get(job.id, job.evals)}) for job in jobs)
    return plan.with_jobs(map(variant.apply, whole_curves))


@dataclass
class Lab:
    project: Project
    folder: Path
    options: RunOptions
    progress: Progress
    nodes: dict[str, str] = field(default_factory=dict)

    def run(self, name: str, plan: Plan) -> RunFolder:
        options = self.options.model_copy(update={"resume": True, "nodes": dict(self.nodes)})
        folder = run_plan(self.project, plan, self.folder / name, options, self.progress, export)
        for result in folder.results():
            if result.status == "ok" and result.provenance.node:
                self.nodes.setdefault(result.curve.id, result.provenance.node)
        return folder

    def warn_of_unused_images(self, plan: Plan) -> None:
        for runner in dict.fromkeys(job.runner for job in plan.jobs if not job.places_itself):
            if not self.project.runners.site_of(runner, self.options.backend).runs_container:
                self.progress.event(f"warning: `{runner}` starts no container, so the images given are not used")


@contextmanager
def open_lab(
    project: Project, folder: Path, question: object, options: RunOptions, progress: Progress
) -> Iterator[Lab]:
    """`question` describes the experiment. A folder is resumed only for the same one."""
    with locked(folder):
        file, record = folder / EXPERIMENT_FILE, {"version": 1, "question": question}
        if not RunFolder(folder).is_empty() and not (options.resume and file.exists()):
            raise usage_error(f"{folder} is not empty", "Choose another --output, or continue with --resume.")
        if file.exists() and read_json(file) != record:
            raise usage_error(f"{folder} holds another experiment", "Repeat its arguments, or choose another --output.")
        write_json(file, record)
        yield Lab(project, folder, options, progress)
