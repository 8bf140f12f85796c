"""Runs an InferenceX script that drives its own benchmark, or a site's launcher command, in a copy of the checkout."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sweepgate.base.logs import last_line
from sweepgate.base.process import Command, clean_up_only
from sweepgate.base.redaction import redact, secrets_in
from sweepgate.base.slurm import has_ended, job_state, submitted_from
from sweepgate.config.runners import Site
from sweepgate.launch.steps import Step
from sweepgate.run.drivers import driver_of
from sweepgate.run.failure import PhaseError
from sweepgate.run.starting import Starter

_NOT_COPIED = {".git", ".venv", ".tools", "node_modules", "runs", "__pycache__"}


def drive(starter: Starter, steps: list[Step], root: Path, site: Site) -> None:
    """Afterwards, whatever the script wrote is under `files` in the log folder."""
    job, limits = starter.job, starter.deadlines
    each = (
        limits.eval
        if steps[0].task.is_eval
        else limits.point + (job.curve.agentic.duration if job.curve.agentic else 0)
    )
    deadline, node = limits.start + each * len(steps), starter.nodes[0]
    with _workspace(root, starter.logs, site) as workspace:
        variables = steps[0].variables | {"PORT": str(starter.port()), "GITHUB_WORKSPACE": str(workspace)}
        variables["RESULT_DIR"] = f"{site.workspace if site.runs_container else workspace}/results"
        try:
            if not driver_of(job).gets_own_nodes(job):
                process = starter.script("script", workspace, variables, node, job.gpus)
            else:
                variables |= {
                    "MODEL_NAME": job.curve.model.rpartition("/")[2],
                    "BENCHMARK_LOGS_DIR": str(workspace / "logs"),
                }
                (workspace / "logs").mkdir(exist_ok=True)
                process = starter.run(
                    "script", Command(site.launcher or ["bash", f"./{job.script}"], workspace, variables)
                )
            starter.wait_for_exit(process, steps[0].phase, "the script", deadline)
            said = last_line(process.log)
            if (
                driver_of(job).gets_own_nodes(job)
                and not site.launcher
                and said.isdigit()
                and submitted_from(said, workspace)
            ):
                _follow(starter, said, steps[0].phase, deadline)
        finally:
            starter.stack.close()  # nothing may still be writing while the files are gathered


def _follow(starter: Starter, job_id: str, phase: str, deadline: float) -> None:
    """InferenceX's multi-node scripts submit a Slurm job and print its id."""
    starter.run("scancel", clean_up_only("scancel", job_id))
    started = time.monotonic()
    while not has_ended(state := job_state(job_id)[0]):
        starter.status(f"Slurm job {job_id} is {state.lower()}")
        started = time.monotonic() if state == "PENDING" else started
        if time.monotonic() - started > deadline:
            raise PhaseError(phase, f"Slurm job {job_id}: not finished within the deadline of {deadline:g} s")
        time.sleep(1)
    if state not in ("COMPLETED", "FORGOTTEN"):
        raise PhaseError(phase, f"Slurm job {job_id} ended as {state}")


@contextmanager
def _workspace(root: Path, logs: Path, site: Site) -> Iterator[Path]:
    """These scripts write fixed names into their checkout, so each run gets its own."""
    # With no container to mount a copy, only the checkout itself can be at /workspace.
    in_place = not site.runs_container and root == Path(site.workspace)
    workspace, run_folder = root if in_place else logs / "workspace", logs.parents[1]

    def left_out(folder: str, names: list[str]) -> set[str]:
        return {
            name for name in names if name in _NOT_COPIED or Path(folder, name) in (run_folder, run_folder / "servers")
        }

    def files() -> dict[Path, int]:
        found: dict[Path, int] = {}
        for folder, folders, names in os.walk(workspace):
            folders[:] = set(folders) - left_out(folder, folders)
            found |= {path: path.stat().st_mtime_ns for name in names if (path := Path(folder, name)).is_file()}
        return found

    if not in_place:
        shutil.copytree(root, workspace, symlinks=True, ignore=left_out)
    before, secrets = files(), secrets_in(os.environ)
    try:
        yield workspace
    finally:
        for path, changed in files().items():
            if before.get(path) != changed and not path.name.startswith(("gpucore.", "core.")):
                with suppress(OSError):
                    _keep(path, logs / "files" / path.relative_to(workspace), secrets)
        if not in_place:
            shutil.rmtree(workspace, ignore_errors=True)


def _keep(source: Path, target: Path, secrets: dict[str, str]) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with source.open("rb") as original, target.open("wb") as copy:
        if b"\0" in original.peek(4096):
            shutil.copyfileobj(original, copy)
        else:
            copy.writelines(os.fsencode(redact(os.fsdecode(line), secrets)) for line in original)
