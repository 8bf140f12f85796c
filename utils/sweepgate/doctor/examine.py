"""All the checks of one label."""

import secrets
import shutil

from sweepgate.base.findings import count
from sweepgate.base.progress import Progress
from sweepgate.config.project import Project
from sweepgate.doctor.checks import Check, failed, not_tried, warning
from sweepgate.doctor.hub import hub_checks
from sweepgate.doctor.launcher import launcher_checks
from sweepgate.doctor.needs import Needs, jobs_of, needs_of
from sweepgate.doctor.node import node_checks
from sweepgate.doctor.slurm import slurm_checks
from sweepgate.doctor.visit import Options, Visit
from sweepgate.plan.jobs import Job, Plan
from sweepgate.run.drivers import driver_of
from sweepgate.run.schedulers import SLURM, scheduler_for
from sweepgate.run.unused_image import unused_images


def examine(project: Project, label: str, options: Options, progress: Progress) -> list[Check]:
    """Try on this machine what the label's jobs will need."""
    jobs = jobs_of(project, label)
    started_by_us = [job for job in jobs if not driver_of(job).gets_own_nodes(job)]
    checks = _config_checks(project, jobs)
    if len(started_by_us) < len(jobs):
        checks += launcher_checks(project, [job for job in jobs if driver_of(job).gets_own_nodes(job)])
        others = count(len(jobs) - len(started_by_us), "job")
        checks.append(not_tried("launcher", f"a launcher or the script itself finds the nodes of {others}"))

    all_needs = needs_of(project, label, started_by_us) if started_by_us or not jobs else []
    models: list[str] = []
    for needs in all_needs:
        progress.event(f"{label}: trying the back end `{needs.site.backend}`")
        configs = needs.configs if len(all_needs) > 1 else ()
        for check in _visit(project, needs, options, progress):
            checks.append(check.model_copy(update={"configs": configs}))
        if needs.site.host_setup or needs.site.before or needs.site.after:
            checks.append(not_tried("before-after", "the site's own steps need a job's variables"))
        models += needs.hub_models
    if all_needs:
        checks += hub_checks(list(dict.fromkeys(models)), options.hub)
    return [check.model_copy(update={"label": label}) for check in checks]


def _config_checks(project: Project, jobs: list[Job]) -> list[Check]:
    checks = []
    if project.catalog.faults:
        faulty = count(len(project.catalog.faults), "config")
        checks.append(not_tried("config", f"the needs of {faulty} with mistakes", "See `sweepgate check`."))
    # One is enough, since the label's entry is the remedy for all.
    for finding in unused_images(Plan(jobs=tuple(jobs)), project)[:1]:
        as_check = failed if finding.severity == "error" else warning
        checks.append(as_check("config", finding.message, finding.remedy))
    return checks


def _visit(project: Project, needs: Needs, options: Options, progress: Progress) -> list[Check]:
    # In the checkout, which is all that a container or a compute node is sure to see.
    root = project.root
    folder = root / f".sweepgate-doctor-{secrets.token_hex(4)}"
    visit = Visit(needs=needs, options=options, pull_seconds=project.settings.deadlines.image, root=root, folder=folder)
    try:
        folder.mkdir()
    except OSError as error:
        message = f"nothing can be tried, as {root} cannot be written: {error.strerror}"
        return [failed("checkout", message, "Run this as the runner's user, in a checkout of its own.")]

    try:
        if scheduler_for(needs.site) is SLURM:
            return slurm_checks(visit, progress)
        return node_checks(visit, progress)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
