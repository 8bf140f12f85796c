"""Finds a plan's faults before a server is started."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sweepgate.base.findings import Finding, InputError
from sweepgate.config.project import Project
from sweepgate.config.runners import BackendName
from sweepgate.launch.checkout import checked_out, source_of
from sweepgate.launch.load import Load
from sweepgate.launch.replay import Replay
from sweepgate.launch.reuse.parts import KeyMaker
from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.jobs import Job, Plan, Point
from sweepgate.run.drivers import driver_name, driver_of
from sweepgate.run.drivers.protocol import RequireClient


class PreflightError(InputError):
    """A script is missing, faulty, or guards against a planned point. Nothing was started."""

    exit_code = 1  # like `check`, which finds the same


class ResolvedJob(NamedTuple):
    # With the driver that will really run it.
    job: Job
    steps: list[Step]


def resolve_plan(
    plan: Plan,
    resolver: Resolver,
    require_client: RequireClient | None = None,
    needs_no_client: Callable[[Job, list[Step]], bool] | None = None,
) -> list[ResolvedJob]:
    """The steps of each job, as its driver works them out. Raises PreflightError with the faults of all jobs.

    `needs_no_client` tells a job that will not be measured, and is spared what `require_client` installs and fetches.
    """

    def resolve(job: Job, task: Point) -> Step:
        return driver_of(job).resolve(resolver, job, task)

    steps_by_job = []
    faults: list[Finding] = []
    for attempts in resolver.all_steps(plan.jobs, resolve):
        steps = []
        for attempt in attempts:
            if isinstance(attempt, InputError):
                faults += attempt.findings
            else:
                steps.append(attempt)
                faults += _too_few_prompts(attempt)
        steps_by_job.append(steps)
    if faults:
        # Every point of a faulty script reports the same fault.
        raise PreflightError(*dict.fromkeys(faults))

    # On a compute node there is no tree, and the keys of the run's beginning stay.
    keys = KeyMaker(resolver) if resolver.tree else None
    resolved = []
    for job, steps in zip(plan.jobs, steps_by_job, strict=True):
        if needs_no_client:
            if_all_is_there = _settled(keys, job, steps, None)
            if needs_no_client(*if_all_is_there):
                resolved.append(if_all_is_there)
                continue
        resolved.append(_settled(keys, job, steps, require_client))
    return resolved


def _too_few_prompts(step: Step) -> list[Finding]:
    load = step.client.load if step.client else None
    if step.task.is_eval or not isinstance(load, Load) or load.timed_count >= load.conc:
        return []
    place = list(step.recordings.values())[-1].client_place
    message = f"{step.task.id}: {load.timed_count} prompts cannot reach concurrency {load.conc}"
    return [
        place.error("script-syntax", message, "Make their number follow CONC, as in `--num-prompts $((10 * CONC))`.")
    ]


def _settled(keys: KeyMaker | None, job: Job, steps: list[Step], require_client: RequireClient | None) -> ResolvedJob:
    job, steps = driver_of(job).settle(job, steps, require_client)
    if keys:
        steps = [replace(step, reuse_key=keys.key_of(job, step, driver_name(job))) for step in steps]
    return ResolvedJob(_with_length_of(job, steps), steps)


def _with_length_of(job: Job, steps: list[Step]) -> Job:
    """A script or a site may ask for another length than the config does, and the job's time limit must follow."""
    lengths = []
    for step in steps:
        if step.task.is_eval:
            continue
        if step.client and isinstance(step.client.load, Replay):
            lengths.append(step.client.load.duration)
        else:
            lengths.append(job.curve.workload.seconds_asked_by(step.variables))
    longest = max(lengths, default=job.curve.planned_seconds)
    return job.model_copy(update={"script_seconds": None if longest == job.curve.planned_seconds else longest})


def with_script_seconds(plan: Plan, resolved: list[ResolvedJob]) -> Plan:
    """The plan, with what a dry run of its jobs has found out about the length of their points and starts."""
    seconds = {}
    for job, _ in resolved:
        seconds[job.id] = {"script_seconds": job.script_seconds, "start_seconds": job.start_seconds}
    jobs = [job.model_copy(update=seconds[job.id]) for job in plan.jobs]
    return plan.model_copy(update={"jobs": tuple(jobs)})


def dry_run_plan(
    project: Project, plan: Plan, backend: BackendName | None = None, *, fresh_server: bool = False
) -> list[ResolvedJob]:
    """The steps of each job, from the files that a real run of the plan would use."""
    source = source_of(project, plan)
    with checked_out(source) as root:
        harness = source.settings.replay.harness
        resolver = Resolver(root, source.runners, os.environ, backend, source.tree, harness, fresh_server)
        return resolve_plan(plan, resolver)
