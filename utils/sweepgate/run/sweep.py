"""Runs a plan into a run folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from sweepgate.config.project import Project
from sweepgate.findings import InputError, usage_error
from sweepgate.plan.jobs import Plan
from sweepgate.results.export import export
from sweepgate.results.folder import RunFolder, locked
from sweepgate.run.checkout import checked_out, source_of
from sweepgate.run.job import Context, JobRun
from sweepgate.run.progress import Progress
from sweepgate.run.sessions import Resolver, Step
from sweepgate.run.steps import prepare


@dataclass(frozen=True)
class RunOptions:
    fresh_server: bool = False
    start_timeout: float | None = None
    attempt: int = 1


class PreflightError(InputError):
    """A script is missing, faulty, or guards against a planned point. Nothing was started."""


def resolve(plan: Plan, resolver: Resolver) -> list[list[Step]]:
    """The steps of each job."""
    resolved = resolver.all_steps(plan.jobs)
    if faults := [f for steps in resolved for step in steps if isinstance(step, InputError) for f in step.findings]:
        raise PreflightError(*dict.fromkeys(faults))
    return [[step for step in steps if isinstance(step, Step)] for steps in resolved]


def dry_run_plan(project: Project, plan: Plan) -> list[list[Step]]:
    source = source_of(project, plan)
    with checked_out(source) as root:
        return resolve(plan, Resolver(root, source.runners, os.environ))


def run_plan(project: Project, plan: Plan, output: Path, options: RunOptions, progress: Progress) -> RunFolder:
    source, folder = source_of(project, plan), RunFolder(output.resolve())
    settings = source.settings
    if options.start_timeout:
        deadlines = settings.deadlines.model_copy(update={"start": options.start_timeout})
        settings = settings.model_copy(update={"deadlines": deadlines})
    with locked(folder.path):
        if not folder.is_empty():
            raise usage_error(f"{output} is not empty", "Choose another --output.")
        with checked_out(source, folder.path) as root:
            resolver = Resolver(root, source.runners, os.environ)
            steps = resolve(plan, resolver)
            for job, of_job in zip(plan.jobs, steps, strict=True):
                for step in of_job:
                    prepare(job.curve, step, settings, root)
            folder.save_plan(plan)
            context = Context(plan, folder, resolver, settings, progress, options.fresh_server, options.attempt)
            for job, of_job in zip(plan.jobs, steps, strict=True):
                JobRun(context, job, of_job).run()
        export(folder.results(), folder.path)
    return folder
