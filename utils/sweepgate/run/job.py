"""Runs one job here, in as many sessions as it takes, and stores a result for each task, whatever happens."""

import os
import time
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass

from sweepgate.base.gpu_lock import GpuHold, locked_gpus
from sweepgate.base.gpus import has_gpus, read_gpus
from sweepgate.base.slurm import SlurmError
from sweepgate.launch.steps import Step
from sweepgate.plan.jobs import Job
from sweepgate.run.backends import backend_for
from sweepgate.run.backends.host import Host
from sweepgate.run.backends.protocol import Backend
from sweepgate.run.context import Context
from sweepgate.run.drivers import driver_of
from sweepgate.run.model_cache import missing_cache_warning
from sweepgate.run.out_of_memory import skip_beyond_memory
from sweepgate.run.outcome import Outcome, PhaseError
from sweepgate.run.processes import Processes
from sweepgate.run.retries import RetryBudget
from sweepgate.run.schedulers import HERE, scheduler_for
from sweepgate.run.schedulers.protocol import Scheduler
from sweepgate.run.session import Session
from sweepgate.run.session_logs import SessionLogs
from sweepgate.run.sharing import needs_fresh_server
from sweepgate.run.site_steps import run_site_step
from sweepgate.run.workspace import copy_folder


def scheduler_of(context: Context, job: Job) -> Scheduler:
    """A job that gets its own nodes is started from here, whatever its site says."""
    if driver_of(job).gets_own_nodes(job):
        return HERE
    return scheduler_for(context.site(job))


def backend_of(context: Context, job: Job) -> Backend:
    """A job that gets its own nodes also starts its own containers there."""
    site = context.site(job)
    if driver_of(job).gets_own_nodes(job):
        return Host(site)
    return backend_for(site)


def gpus_held_for(context: Context, job: Job) -> AbstractContextManager[GpuHold]:
    """Waits for this machine's GPUs, if the job runs on them and no scheduler has set them aside for it."""
    site = context.site(job)
    runs_here = scheduler_for(site) is HERE and not driver_of(job).gets_own_nodes(job)
    needs_gpus = job.gpus > 0 and site.gpu_vendor != "none"
    if not (runs_here and needs_gpus and has_gpus()):
        return nullcontext(GpuHold())

    announced = set()

    def waiting_for(holder: str) -> None:
        if holder not in announced:
            announced.add(holder)
            context.progress.event(f"{job.id}: waiting for this machine's GPUs, which are held by {holder}")
        context.progress.status(f"{job.id}: waiting for this machine's GPUs")

    # The user may have started us inside an allocation. Docker would not keep to its GPUs.
    allocation = "" if site.runs_container else os.environ.get("SLURM_JOB_ID", "")
    return locked_gpus(job.id, waiting_for, allocation)


def run_job(context: Context, job: Job, steps: list[Step]) -> None:
    """A session ends at its first failure. The steps that are left are then grouped anew, and get a new server."""
    driver = driver_of(job)
    fresh_server = needs_fresh_server(job, asked=context.options.fresh_server)
    retries = RetryBudget(context.settings.retries)
    pending = _within_memory(context, job, _not_refused(context, job, steps))
    if not pending:
        return
    _warn_of_missing_cache(context, job, pending[0])
    previous = None
    # The wait comes before the first session, and so before any deadline or timing.
    with gpus_held_for(context, job) as gpu_hold, closing(_SiteSteps()) as site_steps:
        while pending:
            group = driver.group(pending, fresh_server=fresh_server)[0]
            session = _open_session(context, job, group[0], retries, gpu_hold)
            # A failure is stored inside this block, so that no fault of the clean-up can take its place.
            with closing(session.processes):
                _run_session(session, group, site_steps, previous)
            _warn_of_remaining_copy(session)
            # A retry starts afresh, as the image may have been the fault.
            previous = session if group[0].task in session.finished else None
            time.sleep(session.pause_seconds)

            unfinished = [step for step in pending if step.task not in session.finished]
            pending = _within_memory(context, job, unfinished)


@dataclass
class _SiteSteps:
    """Runs the site's `host-setup` and `before` ahead of a job's first server, and its `after` when the job is over."""

    # The latest session, among whose logs those of `after` go, and its first step.
    latest: tuple[Session, Step] | None = None
    is_prepared: bool = False

    def begin(self, session: Session, step: Step) -> None:
        """If one fails, the next session tries them again."""
        self.latest = (session, step)
        site = session.processes.site
        # A job that gets its own nodes has none yet, and this machine is not one of them.
        host_setup = () if session.gets_own_nodes else site.host_setup
        if self.is_prepared or not (host_setup or site.before):
            return
        if host_setup:
            self._run("host-setup", host_setup, session, step)
        if site.before:
            self._run("before", site.before, session, step)
        self.is_prepared = True
        if session.idle_gpus:
            session.idle_gpus = read_gpus()  # the step may well have freed them

    def close(self) -> None:
        """The results are stored by now, and a failed `after` does not make them less true."""
        if not self.latest:
            return
        session, step = self.latest
        after = session.processes.site.after
        if not after:
            return
        try:
            with closing(session.processes):
                self._run("after", after, session, step)
        except PhaseError as error:
            session.context.progress.event(f"{session.job.id}: warning: {error}; see {error.log}")

    def _run(self, name: str, lines: tuple[str, ...], session: Session, step: Step) -> None:
        context = session.context
        deadline = context.settings.deadlines.start
        run_site_step(name, lines, session.processes, context.spec.root, step.variables, deadline)


def _warn_of_missing_cache(context: Context, job: Job, step: Step) -> None:
    if driver_of(job).gets_own_nodes(job):
        return
    warning = missing_cache_warning(context.site(job), job.curve, step.variables, context.spec.root)
    if warning:
        context.progress.event(f"{job.id}: warning: {warning}")


def _warn_of_remaining_copy(session: Session) -> None:
    copy = copy_folder(session.logs)
    if copy.exists():
        remedy = "If another user's files are in it, have them removed: a runner's next checkout fails on them"
        session.context.progress.event(f"{session.job.id}: warning: {copy} could not be removed. {remedy}")


def _not_refused(context: Context, job: Job, steps: list[Step]) -> list[Step]:
    remaining = []
    for step in steps:
        if step.refusal:
            context.save(job, step.task, Outcome.skipped(step.refusal))
        else:
            remaining.append(step)
    return remaining


def _within_memory(context: Context, job: Job, steps: list[Step]) -> list[Step]:
    remaining = skip_beyond_memory(context, job, [step.task for step in steps])
    return [step for step in steps if step.task in remaining]


def _open_session(context: Context, job: Job, first_step: Step, retries: RetryBudget, gpu_hold: GpuHold) -> Session:
    log_folder = context.folder.new_server_folder(first_step.task.id)
    context.progress.event(f"{job.id}: starting, with logs in {log_folder}")

    scheduler = scheduler_of(context, job)
    processes = Processes(
        job=job,
        site=context.site(job),
        scheduler=scheduler,
        backend=backend_of(context, job),
        nodes=scheduler.nodes(),
        log_folder=log_folder,
        show_status=lambda text: context.progress.status(f"{job.id}: {text}"),
        gpu_hold=gpu_hold,
    )
    gets_own_nodes = driver_of(job).gets_own_nodes(job)
    return Session(
        context=context,
        job=job,
        processes=processes,
        logs=SessionLogs(log_folder, context.settings.signatures),
        retries=retries,
        gets_own_nodes=gets_own_nodes,
        idle_gpus=[] if gets_own_nodes else read_gpus(),
    )


def _run_session(session: Session, steps: list[Step], site_steps: _SiteSteps, previous: Session | None) -> None:
    context = session.context
    try:
        context.require_unedited(session.job)
        _remove_leftovers(session)
        site_steps.begin(session, steps[0])
        for warning in session.occupied_gpus:
            context.progress.event(f"{session.job.id}: warning: {warning}")
        with session.timed("image"):
            _provide_image(session, previous)
        driver_of(session.job).run(session, steps)
    except PhaseError as error:
        session.fail(steps, error)
    except SlurmError as error:
        session.fail(steps, PhaseError("queue", str(error)))


def _remove_leftovers(session: Session) -> None:
    notes = session.processes.remove_leftovers(session.context.settings.deadlines.image)
    for note in notes:
        session.context.progress.event(f"{session.job.id}: {note}")
    if notes and session.idle_gpus:
        session.idle_gpus = read_gpus()


def _provide_image(session: Session, previous: Session | None) -> None:
    """A tag may move while a job runs. Its later servers keep the image of the first, so that its points compare."""
    processes = session.processes
    if previous and previous.processes.images:
        processes.images = previous.processes.images
        processes.image_notes = previous.processes.image_notes
        return
    logs = processes.fetch_image(session.context.settings.deadlines.image)
    # A registry's error that the fetch got over is not the cause of a later failure.
    session.logs.mark_as_read(logs)
    for note in processes.image_notes:
        session.context.progress.event(f"{session.job.id}: warning: {note}")
