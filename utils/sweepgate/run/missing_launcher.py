"""Finds out, without starting it, that a job's launcher is not there."""

import os
import shutil
from pathlib import Path

from sweepgate.base.findings import COMMAND_LINE, Finding
from sweepgate.config.runners import Runners, Site
from sweepgate.inferencex.layout import launcher as infx
from sweepgate.plan.jobs import Job
from sweepgate.run.recipe_launching import with_interpreter

_SHELLS = ("bash", "sh")


def missing_launcher(job: Job, runners: Runners, root: Path) -> Finding | None:
    """Why this machine cannot hand the job to a launcher. `root` is the project folder."""
    runner_name = os.environ.get("RUNNER_NAME")
    site = runners.site_of(job.runner, curve=job.curve, runner_name=runner_name)
    set_name = "Set RUNNER_NAME to the name that this machine has in runners.yaml."

    launchers = {other.launcher for other in runners.sites_of(job.runner, job.curve)}
    if len(launchers) > 1 and not runners.known_node(job.runner, runner_name):
        message = f"the launcher of `{job.runner}` depends on the node, and RUNNER_NAME names none of its nodes"
        return COMMAND_LINE.error("usage", message, set_name)
    if not site.launcher:
        # InferenceX's planner refuses a `launch` beside its clusters.
        file = "sweepgate.yaml" if runners.clusters else "runners.yaml"
        remedy = f"Give `{job.runner}` a `launcher` command under `launch` in {file}."
        return COMMAND_LINE.error("usage", _why_one_is_needed(job), remedy)
    if absent := _absent_part(site, root):
        message = f"the launcher of `{job.runner}` needs {absent}, which is not there"
        return COMMAND_LINE.error("usage", message, "Add it, or correct `launcher` under `launch`.")
    if infx.is_named_by(site.launcher) and runners.clusters and not runners.node_in_cluster(job.runner, runner_name):
        message = f"the launcher finds its cluster by the runner's name, and `{job.runner}` is not one cluster's label"
        return COMMAND_LINE.error("usage", message, set_name)
    return None


def _why_one_is_needed(job: Job) -> str:
    if not job.curve.workers:
        return f"`{job.runner}` has `launcher-for: all`, and no launcher for {job.config_key} on this node"
    if job.curve.has_recipe:
        return f"{job.config_key} has a multi-node recipe, and there is no `launcher` and no infx/launch to submit it"
    return f"{job.config_key} names a CONFIG_FILE, so an outside tool must launch it"


def _absent_part(site: Site, root: Path) -> str | None:
    program, *arguments = with_interpreter(site.launcher)
    if not shutil.which(root / program if "/" in program else program, path=site.env.get("PATH")):
        return f"the program {program}"
    runs_file = Path(program).name in _SHELLS and arguments and not arguments[0].startswith("-")
    if runs_file and not (root / arguments[0]).exists() and not shutil.which(arguments[0], os.F_OK):
        return f"the file {arguments[0]}"
    if "infx.launch" in arguments and not any((root / path).exists() for path in infx.MAIN_FILES):
        return infx.MAIN_FILES[0]
    return None
