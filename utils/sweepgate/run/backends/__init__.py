"""Where a script runs. Each back end is a module behind `protocol.Backend`."""

from sweepgate.config.runners import Site
from sweepgate.run.backends.docker import Docker
from sweepgate.run.backends.local import Local
from sweepgate.run.backends.protocol import Backend
from sweepgate.run.backends.slurm import Slurm


def backend_for(site: Site) -> Backend:
    backends: dict[str, type[Local | Docker | Slurm]] = {"local": Local, "docker": Docker, "slurm": Slurm}
    return backends[site.backend](site)
