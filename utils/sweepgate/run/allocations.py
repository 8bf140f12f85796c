"""Cancels the Slurm jobs that a launcher started and left. Run as `python -m ... FOLDER`, when the launcher has ended.

Several of InferenceX's launchers never give their allocation back, as its workflow cancels every job of the runner's
name. Ours are told by their working folder instead, which is a copy of the checkout that only this launcher had, or
by the id that srt-slurm noted there.
"""

import sys
from contextlib import suppress
from pathlib import Path

from sweepgate.base.slurm import SlurmError, ask
from sweepgate.inferencex.layout.launcher import submitted_jobs


def cancel_jobs_from(folder: Path) -> None:
    noted = submitted_jobs(folder)
    for line in ask("squeue", "--noheader", "--me", "--format=%A %Z").splitlines():
        job_id, _, working_folder = line.partition(" ")
        if job_id in noted or Path(working_folder).is_relative_to(folder):
            with suppress(SlurmError):  # it may have ended meanwhile
                ask("scancel", job_id)


if __name__ == "__main__":
    with suppress(SlurmError):
        cancel_jobs_from(Path(sys.argv[1]))
