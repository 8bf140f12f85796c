"""Runs a plan into a run folder."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sweepgate.base.findings import usage_error
from sweepgate.base.process import end_leftovers
from sweepgate.base.progress import Progress
from sweepgate.config.project import Project
from sweepgate.config.runners import Runners
from sweepgate.launch.checkout import checked_out, source_of
from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.jobs import Job, Plan
from sweepgate.results.folder import RunFolder, locked
from sweepgate.results.records import Result
from sweepgate.run.context import Context, Order, RunOptions
from sweepgate.run.drivers import driver_of
from sweepgate.run.job import run_job
from sweepgate.run.preflight import resolve
from sweepgate.run.queue import run_on_slurm
from sweepgate.run.steps import prepare


def run_plan(
    project: Project,
    plan: Plan,
    output: Path,
    options: RunOptions,
    progress: Progress,
    export: Callable[[list[Result], Path], None],
) -> RunFolder:
    source, folder = source_of(project, plan), RunFolder(output.resolve())
    settings = source.settings
    if options.start_timeout:
        deadlines = settings.deadlines.model_copy(update={"start": options.start_timeout})
        settings = settings.model_copy(update={"deadlines": deadlines})
    with locked(folder.path):
        if not folder.is_empty() and not (options.resume and folder.is_run()):
            raise usage_error(f"{output} is not empty", "Choose another --output, or continue its run with --resume.")
        for note in folder.path.glob("**/*.running"):
            end_leftovers(note)
        with checked_out(source, folder.path) as root:
            resolver = Resolver(root, source.runners, os.environ, options.backend, source.tree)
            steps = resolve(plan, resolver)
            for job, of_job in zip(plan.jobs, steps, strict=True):
                _require_back_end(job, source.runners, options)
                for step in of_job:
                    prepare(job.curve, step, settings, root)
            fingerprints = {step.task.id: step.fingerprint for of_job in steps for step in of_job}
            shared = {"runners": source.runners, "settings": settings, "options": options, "fingerprints": fingerprints}
            shared["files"] = {
                path: hashed for of_job in steps for step in of_job for path, hashed in step.files.items()
            }
            context = Context(Order(plan=plan, root=root, folder=folder.path, **shared), progress)
            finished = folder.keep_finished(fingerprints)
            folder.save_plan(plan)
            if finished:
                progress.event(f"keeping {len(finished)} of {len(plan.tasks)} results")
            try:
                _run(context, steps, finished)
            finally:
                with suppress(OSError):  # the results themselves are safe, and a full disk has been reported
                    export(folder.results(), folder.path)
    return folder


def _run(context: Context, steps: list[list[Step]], finished: set[str]) -> None:
    queued = []
    with context.folder.reserve():
        for job, of_job in zip(context.order.plan.jobs, steps, strict=True):
            if context.site(job).backend == "slurm" and not driver_of(job).gets_own_nodes(job):
                queued.append(job.keeping(lambda task: task.id not in finished))
            else:
                run_job(context, job, [step for step in of_job if step.task.id not in finished])
        run_on_slurm(context, queued)


def run_here(context: Context, job: Job) -> None:
    """Inside an allocation. The script is resolved again, as it may read what Slurm has set."""
    order = context.order
    [steps] = resolve(
        order.plan.with_jobs([job]), Resolver(order.root, order.runners, os.environ, order.options.backend)
    )
    run_job(context, job, steps)


def _require_back_end(job: Job, runners: Runners, options: RunOptions) -> None:
    site, node = runners.site_of(job.runner, options.backend), runners.hardware_of(job.runner).gpus_per_node
    if job.driver == "launcher" and not site.launcher:
        message = f"{job.config_key} names a CONFIG_FILE, so an outside tool must launch it"
        raise usage_error(message, f"Give `{job.runner}` a `launcher` command under `launch` in runners.yaml.")
    if driver_of(job).gets_own_nodes(job):
        return
    program = {"slurm": "sbatch", "docker": "docker"}.get(site.backend, "bash")
    if not shutil.which(program):
        message = f"`{job.runner}` uses the {site.backend} back end, and {program} is not installed"
        raise usage_error(message, "Install it, or choose another with --backend.")
    if site.backend != "slurm" and node and job.gpus > node:
        raise usage_error(f"{job.id} needs {job.gpus} GPUs, more than one node has", "Run it with --backend slurm.")
    if site.backend != "slurm" and options.parallel > 1:
        raise usage_error("--parallel needs Slurm: jobs on one machine would disturb each other", "Drop it.")
