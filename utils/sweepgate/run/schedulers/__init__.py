"""Where and when a job runs. Each scheduler is a module behind `protocol.Scheduler`."""

from sweepgate.config.runners import BackendName, Site
from sweepgate.run.schedulers.here import Here
from sweepgate.run.schedulers.protocol import Scheduler
from sweepgate.run.schedulers.slurm import Slurm

HERE = Here()
SLURM = Slurm()

# In the order in which they get their share of a plan's jobs.
SCHEDULERS: tuple[Scheduler, ...] = (HERE, SLURM)

_BY_SETTING: dict[BackendName, Scheduler] = {
    "local": HERE,
    "docker": HERE,
    "slurm": SLURM,
}


def scheduler_for(site: Site) -> Scheduler:
    return _BY_SETTING[site.backend]
