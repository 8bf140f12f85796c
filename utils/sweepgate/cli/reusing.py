"""`run --reuse`: where earlier results are looked for on this machine."""

import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from sweepgate.base.findings import Finding, InputError, usage_error
from sweepgate.cli.console import report
from sweepgate.config.project import Project
from sweepgate.config.runners import BackendName
from sweepgate.launch.checkout import source_of
from sweepgate.launch.reuse.key import tag_moves
from sweepgate.plan.jobs import Job, Plan
from sweepgate.results.earlier import Earlier, in_folders, in_history
from sweepgate.results.history import History
from sweepgate.run.containers.images import current_image_id, local_image_id
from sweepgate.run.drivers import driver_of
from sweepgate.run.reuse import Reuse


def reuse_from(paths: list[Path], project: Project, plan: Plan, backend: BackendName | None) -> Reuse:
    """With no paths, the results under `runs/` and in history."""
    source = source_of(project, plan)
    warnings: list[Finding] = []
    for path in paths:
        if not path.is_dir():
            remedy = "Name a run folder. A selection goes before --reuse."
            raise usage_error(f"--reuse: there is no folder {path}", remedy)

    earlier = in_folders(paths or [project.home_of("runs") / "runs"], warnings)
    if not paths:
        earlier = _with_history(earlier, project, source.settings.reuse.max_age_days, warnings)
    report(warnings)

    id_in_docker = cache(_id_in_docker)

    def image_id(job: Job) -> str | None:
        """Only Docker on this machine can be asked beforehand."""
        site = source.runners.site_of(job.runner, backend, job.curve, os.environ.get("RUNNER_NAME"))
        if site.backend != "docker" or driver_of(job).gets_own_nodes(job):
            return None
        return id_in_docker(job.curve.image)

    return Reuse(earlier, plan, source.settings, project.git, image_id)


def _id_in_docker(image: str) -> str | None:
    """A run pulls its tag, so the copy that is here vouches for a moving tag only if the registry agrees.

    Any other name is trusted as it is. There the id can only speak against a result, and no registry need be asked.
    """
    if tag_moves(image):
        return current_image_id(image)
    return local_image_id(image)


def _with_history(local: list[Earlier], project: Project, days: float, warnings: list[Finding]) -> list[Earlier]:
    """Its flags hold for the local results too. History that cannot be fetched means measuring again, and no error."""
    history = History.of(project)
    try:
        history.store.refresh()
    except InputError as error:
        warnings += [finding.as_warning() for finding in error.findings]
    earlier = [replace(each, is_flagged=history.is_flagged(each.result)) for each in local]
    earlier += in_history(history, since=datetime.now(UTC) - timedelta(days=days))
    warnings += history.warnings
    return earlier
