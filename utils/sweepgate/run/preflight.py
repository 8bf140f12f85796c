"""Finds a plan's faults before a server is started."""

import os

from sweepgate.base.findings import InputError
from sweepgate.config.project import Project
from sweepgate.config.runners import BackendName
from sweepgate.launch.checkout import checked_out, source_of
from sweepgate.launch.steps import Resolver, Step
from sweepgate.plan.jobs import Plan


class PreflightError(InputError):
    """A script is missing, faulty, or guards against a planned point. Nothing was started."""

    exit_code = 1  # like `check`, which finds the same


def resolve(plan: Plan, resolver: Resolver) -> list[list[Step]]:
    """The steps of each job."""
    resolved = resolver.all_steps(plan.jobs)
    if faults := [f for steps in resolved for step in steps if isinstance(step, InputError) for f in step.findings]:
        raise PreflightError(*dict.fromkeys(faults))
    return [[step for step in steps if isinstance(step, Step)] for steps in resolved]


def dry_run_plan(project: Project, plan: Plan, backend: BackendName | None = None) -> list[list[Step]]:
    source = source_of(project, plan)
    with checked_out(source) as root:
        return resolve(plan, Resolver(root, source.runners, os.environ, backend))
