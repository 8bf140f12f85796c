"""Slurm's commands. Plain `-o` formats only: the JSON ones change between versions."""

import subprocess
import time
from pathlib import Path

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


def job_state(job_id: str) -> tuple[str, str]:
    """State and nodes. Exit codes would not do: a job that timed out or was cancelled while pending has 0."""
    try:
        state, _, nodes = ask("squeue", "--noheader", "--states=all", f"--jobs={job_id}", "--format=%T %N").partition(
            " "
        )
    except SlurmError as error:
        # Slurm forgets a job minutes after its end. Any other error says nothing about the job.
        return "FORGOTTEN" if "Invalid job id" in str(error) else "PENDING", ""
    return state or "FORGOTTEN", nodes


def has_ended(state: str) -> bool:
    return not state.startswith(_UNFINISHED)


def wait_for_end(job_id: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not has_ended(job_state(job_id)[0]) and time.monotonic() < deadline:
        time.sleep(0.2)


def submitted_from(job_id: str, folder: Path) -> bool:
    try:
        return Path(ask("squeue", "--noheader", "--states=all", f"--jobs={job_id}", "--format=%Z")).is_relative_to(
            folder
        )
    except SlurmError:
        return False
