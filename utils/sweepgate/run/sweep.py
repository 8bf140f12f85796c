"""Runs a plan into a run folder."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from sweepgate.base.findings import usage_error
from sweepgate.base.process import end_leftovers
from sweepgate.base.progress import Progress
from sweepgate.config.project import Project
from sweepgate.config.settings import Settings
from sweepgate.launch.checkout import checked_out, source_of
from sweepgate.launch.lfs import provide_lfs_files
from sweepgate.launch.reuse.key import ReuseKey
from sweepgate.launch.steps import Resolver, Step
from sweepgate.launch.submodules import provide_submodules
from sweepgate.plan.jobs import Job, Plan, Point
from sweepgate.results.folder import RunFolder, locked
from sweepgate.results.records import Result
from sweepgate.run.context import Context, RunOptions, RunSpec
from sweepgate.run.drivers import driver_of
from sweepgate.run.drivers.protocol import RequireClient
from sweepgate.run.edits import files_of, not_in_commit
from sweepgate.run.gates import judged_again
from sweepgate.run.job import backend_of, run_job, scheduler_of
from sweepgate.run.preflight import ResolvedJob, resolve_plan
from sweepgate.run.resuming import is_finished, is_outdated
from sweepgate.run.reuse import Reuse
from sweepgate.run.schedulers import SCHEDULERS


def run_plan(
    project: Project,
    plan: Plan,
    output: Path,
    options: RunOptions,
    progress: Progress,
    export: Callable[[list[Result], Path, Plan], None],
    reuse: Reuse | None = None,
) -> RunFolder:
    """Give each task of the plan a result in the folder `output`.

    Whatever can be known to be wrong beforehand raises InputError before any server starts.
    `export` is called with the results, the folder and its plan at the end, also of a run that is cut short.
    With `reuse`, only the tasks that it has no result for are measured.
    """
    source = source_of(project, plan)
    settings = _with_start_timeout(source.settings, options.start_timeout)
    folder = RunFolder(output.resolve())
    with locked(folder.path):
        can_resume = options.resume and folder.is_run()
        if not folder.is_empty() and not can_resume:
            raise usage_error(f"{output} is not empty", "Choose another --output, or continue its run with --resume.")
        # A run that was killed together with its keepers may have left processes behind.
        for note in folder.path.glob("**/*.running"):
            end_leftovers(note)

        with checked_out(source, folder.path) as root:
            provide_submodules(source, plan, root, progress)
            provide_lfs_files(source, plan, root, progress)
            harness = settings.replay.harness
            resolver = Resolver(
                root, source.runners, os.environ, options.backend, source.tree, harness, options.fresh_server
            )
            require_client = _client_check(settings, root, progress)
            resolved = resolve_plan(plan, resolver, require_client, partial(_needs_no_client, options, reuse))
            reused = _reused_results(resolved, reuse, options)
            installing = [job for job, its_steps in resolved if any(step.may_install_harness for step in its_steps)]
            provide_submodules(source, plan.with_jobs(installing), root, progress, of_harness=True)
            steps = _by_task(resolved)
            _announce_self_driven(resolved, progress)
            # Only the jobs themselves write to a copy of a commit.
            files = {} if source.tree.commit else {job.id: files_of(its_steps, root) for job, its_steps in resolved}
            spec = RunSpec(
                plan=plan.model_copy(update={"jobs": tuple(of_job.job for of_job in resolved)}),
                root=root,
                folder=folder.path,
                runners=source.runners,
                settings=settings,
                options=options,
                fingerprints={task.id: step.fingerprint for task, step in steps.items()},
                files=files,
                uncommitted=frozenset(not_in_commit(chain.from_iterable(files.values()), source)),
                reuse_keys=_reuse_keys(steps, options),
            )
            context = Context(spec, progress)
            _require_runnable(context, steps, reused)
            jobs = _begin_or_resume(context, steps, reused)
            try:
                _run_jobs(context, jobs, steps)
            finally:
                with suppress(OSError):  # the results themselves are safe, and a full disk has been reported
                    export(folder.results(), folder.path, folder.plan())
    return folder


def run_in_allocation(context: Context, job: Job) -> None:
    """Run a job on the node that its scheduler sent it to.

    Its script is dry-run again there, because it may read what the scheduler has set.
    """
    spec = context.spec
    resolver = Resolver(spec.root, spec.runners, os.environ, spec.options.backend)
    require_client = _client_check(spec.settings, spec.root, context.progress)
    [resolved] = resolve_plan(spec.plan.with_jobs([job]), resolver, require_client)
    run_job(context, resolved.job, resolved.steps)


def _client_check(settings: Settings, root: Path, progress: Progress) -> RequireClient:
    # A dry run imports this module too, and need not wait for the client's libraries.
    from sweepgate.run.measuring import require_client_ready

    return partial(require_client_ready, settings, root, progress)


def _announce_self_driven(resolved: list[ResolvedJob], progress: Progress) -> None:
    for job, _ in resolved:
        if job.driver_reason:
            progress.event(f"{job.id}: not measured by sweepgate, because {job.driver_reason}")


def _with_start_timeout(settings: Settings, seconds: float | None) -> Settings:
    if not seconds:
        return settings
    deadlines = settings.deadlines.model_copy(update={"start": seconds})
    return settings.model_copy(update={"deadlines": deadlines})


def _by_task(resolved: list[ResolvedJob]) -> dict[Point, Step]:
    by_task = {}
    for _, steps in resolved:
        for step in steps:
            by_task[step.task] = step
    return by_task


def _needs_no_client(options: RunOptions, reuse: Reuse | None, job: Job, steps: list[Step]) -> bool:
    if all(task.id in options.unselected for task in job.tasks):
        return True
    return reuse is not None and reuse.covers(job, steps)


def _reused_results(resolved: list[ResolvedJob], reuse: Reuse | None, options: RunOptions) -> dict[str, Result]:
    """By task id."""
    if not reuse:
        return {}
    results = {}
    for job, steps in resolved:
        for task_id, choice in reuse.choices_for(job, steps).items():
            if choice.reused and task_id not in options.unselected:
                results[task_id] = choice.reused
    return results


def _reuse_keys(steps: dict[Point, Step], options: RunOptions) -> dict[str, ReuseKey]:
    if not options.is_reusable:
        return {}
    if options.planned_keys is not None:
        return options.planned_keys
    return {task.id: step.reuse_key for task, step in steps.items() if step.reuse_key}


def _require_runnable(context: Context, steps: dict[Point, Step], reused: dict[str, Result]) -> None:
    for whole_job in context.spec.plan.jobs:
        job = whole_job.keeping(lambda task: task.id not in reused and task.id not in context.options.unselected)
        if not job.tasks:
            continue
        driver = driver_of(job)
        if not driver.gets_own_nodes(job):
            _require_scheduler(context, job)
        driver.prepare(context, job, [steps[task] for task in job.tasks])


def _require_scheduler(context: Context, job: Job) -> None:
    scheduler = scheduler_of(context, job)
    program = scheduler.required_program(backend_of(context, job))
    if not shutil.which(program):
        message = f"`{job.runner}` uses the {context.site(job).backend} back end, and {program} is not installed"
        raise usage_error(message, "Install it, or choose another with --backend.")
    scheduler.require_fit(context, job)


def _begin_or_resume(context: Context, steps: dict[Point, Step], reused: dict[str, Result]) -> list[Job]:
    """Write the plan and the reused results into the run folder. Returns the jobs, less the tasks that need no run."""
    plan = context.spec.plan
    finished = _keep_finished(context, steps)
    # The next run of this plan may find that it can host what this one cannot.
    undecided = tuple(job.model_copy(update={"driver_reason": None}) for job in plan.jobs)
    context.folder.save_plan(plan.model_copy(update={"jobs": undecided}))
    context.folder.note_source(is_work_tree=context.options.follows_work_tree)
    if finished:
        context.progress.event(f"keeping {len(finished)} of {len(plan.tasks)} results")
    for task_id, result in reused.items():
        if task_id in finished:
            continue
        if result.provenance.reused_from == str(context.folder.path):
            # A resumed run has taken back its own result, which an edit that alters no key had put aside.
            unmarked = dict.fromkeys(["reused_from", "reused_for", "reused_at"])
            context.folder.save(result.model_copy(update={"provenance": result.provenance.model_copy(update=unmarked)}))
        else:
            context.folder.save(result)
            context.progress.event(f"{task_id}: reused from {result.provenance.reused_from}")
    settled = {*finished, *reused, *context.options.unselected}
    return [job.keeping(lambda task: task.id not in settled) for job in plan.jobs]


def _keep_finished(context: Context, steps: dict[Point, Step]) -> set[str]:
    """The ids of the tasks whose stored results stand. The others' results are put aside."""
    folder = context.folder
    kept = set()
    for job in context.spec.plan.jobs:
        for task in job.tasks:
            result = folder.result(task.id)
            if not result:
                continue
            is_to_be_retried = not is_finished(result) and task.id not in context.options.unselected
            if is_to_be_retried or is_outdated(result, steps[task]):
                folder.supersede(result)
                if task.id in context.options.unselected:
                    context.progress.event(f"warning: {task.id}: its result is outdated, and waits for a bare --resume")
                continue
            kept.add(task.id)
            judged = judged_again(result, job.curve, context.settings)
            if judged != result:
                folder.save(judged)
    return kept


def _run_jobs(context: Context, jobs: list[Job], steps: dict[Point, Step]) -> None:
    def run_here(job: Job) -> None:
        run_job(context, job, [steps[task] for task in job.tasks])

    with context.folder.reserve():
        for scheduler in SCHEDULERS:
            its_jobs = [job for job in jobs if scheduler_of(context, job) is scheduler]
            scheduler.run_jobs(context, its_jobs, run_here)
