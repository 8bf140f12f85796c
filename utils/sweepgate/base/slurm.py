"""Slurm's commands. Plain `-o` formats only: the JSON ones change between versions."""

import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

_PATIENCE_SECONDS = 600
_UNFINISHED = (
    "PENDING",
    "RUNNING",
    "CONFIGURING",
    "COMPLETING",
    "SUSPENDED",
    "REQUEUE",
    "RESIZING",
    "SIGNALING",
    "STAGE_OUT",
)


class SlurmError(Exception):
    pass


def ask(*words: str) -> str:
    try:
        done = subprocess.run(words, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=300)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SlurmError(f"cannot run {words[0]}: {error}") from None
    if done.returncode:
        raise SlurmError(done.stderr.strip() or f"{words[0]} exited with code {done.returncode}")
    return done.stdout.strip()


def _about(job_id: str, fields: str) -> str:
    """Empty once Slurm has forgotten the job, minutes after its end. A controller that is away is waited for."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return ask("squeue", "--noheader", "--states=all", f"--jobs={job_id}", f"--format={fields}")
        except SlurmError as error:
            if "Invalid job id" in str(error):
                return ""
            if time.monotonic() > deadline or not shutil.which("squeue"):
                raise
        time.sleep(5)


def job_state(job_id: str) -> tuple[str, str]:
    """State and nodes. Exit codes would not do: a job that timed out or was cancelled while pending has 0."""
    state, _, nodes = _about(job_id, "%T %N").partition(" ")
    return state or "FORGOTTEN", nodes


def has_ended(state: str) -> bool:
    return not state.startswith(_UNFINISHED)


def wait_for_end(job_id: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    with suppress(SlurmError):
        while ask("squeue", "--noheader", f"--jobs={job_id}") and time.monotonic() < deadline:
            time.sleep(0.2)


def submitted_from(job_id: str, folder: Path) -> bool:
    """A number that a script printed is not ours to cancel unless that job was started from our folder."""
    return bool(shutil.which("squeue")) and Path(_about(job_id, "%Z")).is_relative_to(folder)
