"""What a run will not do, though its files ask for it."""

import os
from collections.abc import Sequence

from sweepgate.base.findings import COMMAND_LINE, Finding
from sweepgate.config.runners import BackendName, Runners
from sweepgate.plan.jobs import Job
from sweepgate.run.drivers import driver_of
from sweepgate.run.power_demands import CPU_POWER_NOTE

_RULE = "unused-setting"
_OF_A_CLUSTERS_NODES = ("host_setup", "preamble", "model_cache", "model_path", "mounts")


def run_warnings(jobs: Sequence[Job], runners: Runners, backend: BackendName | None) -> list[Finding]:
    warnings = []
    for job in jobs:
        if job.curve.cpu_power and job.points:
            warnings.append(COMMAND_LINE.warning(_RULE, f"{job.config_key}: {CPU_POWER_NOTE}"))
        if job.curve.has_recipe and driver_of(job).gets_own_nodes(job):
            warnings += _of_launched_recipe(job, runners, backend)
        if runners.clusters and not driver_of(job).gets_own_nodes(job):
            warnings += _left_out_without_slurm(job, runners, backend)
    return list(dict.fromkeys(warnings))


def _of_launched_recipe(job: Job, runners: Runners, backend: BackendName | None) -> list[Finding]:
    if not runners.site_of(job.runner, curve=job.curve, runner_name=os.environ.get("RUNNER_NAME")).launcher:
        return [COMMAND_LINE.warning("usage", f"{job.config_key} cannot run, as `{job.runner}` has no launcher")]
    if backend in (None, "slurm"):
        return []
    return [COMMAND_LINE.warning(_RULE, f"{job.config_key} goes to its launcher, on which --backend has no effect")]


def _left_out_without_slurm(job: Job, runners: Runners, backend: BackendName | None) -> list[Finding]:
    runner_name = os.environ.get("RUNNER_NAME")
    here = runners.site_of(job.runner, backend, job.curve, runner_name)
    under_slurm = runners.site_of(job.runner, "slurm", job.curve, runner_name)
    names = []
    for name in _OF_A_CLUSTERS_NODES:
        if getattr(here, name) != getattr(under_slurm, name):
            names.append(name.replace("_", "-"))
    if not names:
        return []
    message = f"`{job.runner}` runs without Slurm here, and so without its cluster's {', '.join(names)}"
    remedy = "Of the cluster's folders, only those that this machine has are used. State your own under `launch`."
    return [COMMAND_LINE.warning(_RULE, message, remedy)]
