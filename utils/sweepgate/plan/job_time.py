"""How long a job can take. Its time limits, on GitHub and in Slurm, come from here."""

import math
from typing import NamedTuple

from sweepgate.base.findings import COMMAND_LINE, Finding
from sweepgate.config.runners import Site
from sweepgate.config.settings import Settings
from sweepgate.plan.jobs import Job

# For all that has no deadline: the checkout, installing sweepgate, dry runs, and storing the results.
_HOUSEKEEPING_SECONDS = 15 * 60
# What comes before a replay is timed, at the slow end of what InferenceX sees: 13 minutes for the server's start,
# 14 to build the prompts and 18 for the warm-up.
_USUAL_LEAD_IN_SECONDS = (13 + 14 + 18) * 60
_RULE = "time-limit"


class JobTime(NamedTuple):
    """In minutes."""

    # What its points are timed for. No job can be done within this.
    timed: int
    # With the usual time that it takes to get those points going.
    usual: int
    # If every phase lasts until its deadline.
    longest: int


def job_time(job: Job, settings: Settings, site: Site) -> JobTime:
    """Each point and eval is allowed a server start of its own.

    Only a dry run can tell which of them share a server, and after a failure they do not.
    """
    deadlines = settings.deadlines
    timed_seconds = job.timed_seconds
    start_seconds = max(deadlines.start, job.start_seconds or 0)
    # The probe follows each start, and gives up on a silent server.
    start = start_seconds + deadlines.silence
    point = start + deadlines.point + timed_seconds
    evaluation = start + deadlines.eval
    retry = settings.retries.pause + start_seconds + timed_seconds
    site_steps = bool(site.host_setup) + bool(site.before) + bool(site.after)

    longest = _HOUSEKEEPING_SECONDS + deadlines.image + site_steps * deadlines.start
    longest += len(job.points) * point + len(job.evals) * evaluation
    longest += settings.retries.most * retry

    timed = len(job.points) * timed_seconds
    # A short trial is quick to get going too.
    lead_in = len(job.points) * min(_USUAL_LEAD_IN_SECONDS, timed_seconds)
    return JobTime(timed=timed // 60, usual=(timed + lead_in) // 60, longest=math.ceil(longest / 60))


def misfit(job_id: str, time: JobTime, limit: int, source: str, remedy: str) -> Finding | None:
    """An error if the job cannot be done within `limit` minutes, and a warning if it may well not be.

    `source` says whose limit it is.
    """
    timed = f"{job_id} is timed for {time.timed} minutes"
    if time.timed >= limit:
        return COMMAND_LINE.error(_RULE, f"{timed}, so it cannot fit in {source} of {limit} minutes", remedy)
    if time.usual > limit:
        message = f"{timed}, and with its start and warm-up may not fit in {source} of {limit} minutes"
        return COMMAND_LINE.warning(_RULE, message, remedy)
    return None
