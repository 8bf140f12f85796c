"""Starts a site's launcher as InferenceX's workflows start `runners/launch_*.sh`."""

import glob
import os
import re
import sys
import time
from pathlib import Path

from sweepgate.base.process import Command, clean_up_only
from sweepgate.config.tree import read_file
from sweepgate.run.backends.protocol import CONTAINER_CACHE
from sweepgate.run.recipe_launching import is_inferencexs, launcher_command
from sweepgate.run.session import Session

# What those workflows set for every job, beyond the variables of its point.
_WORKFLOW_VARIABLES = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONPYCACHEPREFIX": "/tmp/inferencex-pycache",
    "REQUIRE_POWER": "0",
    "AIPERF_EXPERIMENTAL_FAST": "0",
    "EVAL_LIMIT": "",
}
_SINGLE_NODE_VARIABLES = {
    # The launcher mounts its site's cache at this path of the container.
    "HF_HUB_CACHE": CONTAINER_CACHE,
    "AIPERF_FAILED_REQUEST_THRESHOLD": "0.10",
    "GITHUB_STEP_SUMMARY": "",
}
_SLURM_COMMAND = re.compile(rb"\b(salloc|sbatch|srun|srtctl)\b")
# How long a file that a compute node wrote may take to show on a shared file system.
_SHARED_DISK_SECONDS = 10
_POLL_SECONDS = 0.5


def run_launcher(session: Session, workspace: Path, variables: dict[str, str], phase: str, deadline: float) -> None:
    """Run the launcher in `workspace`, a copy of the checkout, where it leaves its results. Raises PhaseError."""
    processes = session.processes
    site = processes.site
    is_single_node = not session.job.curve.workers

    env = _unless_set_on_runner(_WORKFLOW_VARIABLES) | variables
    if is_single_node:
        # The launcher starts a container, whatever the site's back end is.
        env = _SINGLE_NODE_VARIABLES | env | {"RESULT_DIR": f"{site.workspace}/results"}

    command = Command(site.launcher, workspace, env)
    uses_slurm = _uses_slurm(site.launcher, workspace)
    is_for_recipe = is_inferencexs(session.job.curve, site)
    if is_for_recipe:
        command = launcher_command(session.job.curve, site, workspace, env)
    if (uses_slurm or is_for_recipe) and workspace != session.context.spec.root:
        processes.start("scancel", clean_up_only(sys.executable, "-Pm", "sweepgate.run.allocations", str(workspace)))

    process = processes.start("script", command)
    processes.wait_for_success(
        process, phase, "the launcher" if is_single_node or is_for_recipe else "the script", deadline
    )
    if uses_slurm and is_single_node:
        _wait_for_result(workspace, variables)


def _unless_set_on_runner(defaults: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in defaults.items() if name not in os.environ}


def _uses_slurm(launcher: tuple[str, ...], workspace: Path) -> bool:
    """Whether the command, or a file that it may start, names one of Slurm's commands."""
    texts = []
    for word in launcher:
        texts.append(word.encode())
        for name in word.split():
            # In `runners/launch_${RUNNER_NAME%%_*}.sh`, any file of that folder may be meant.
            pattern = re.sub(r"\$\{[^}]*\}|\$\w+", "*", name.strip("\"'"))
            for path in glob.glob(pattern, root_dir=workspace):
                texts.append(read_file(workspace / path) or b"")
    return any(_SLURM_COMMAND.search(text) for text in texts)


def _wait_for_result(workspace: Path, variables: dict[str, str]) -> None:
    pattern = f"{glob.escape(variables['RESULT_FILENAME'])}.json"
    if variables["EVAL_ONLY"] == "true":
        pattern = "results*.json"
    deadline = time.monotonic() + _SHARED_DISK_SECONDS
    while not any(workspace.glob(pattern)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
