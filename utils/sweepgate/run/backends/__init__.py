"""What a script runs in: the host, or a container. Each back end is a module behind `protocol.Backend`."""

from collections.abc import Callable

from sweepgate.config.runners import Site
from sweepgate.run.backends.docker import Docker
from sweepgate.run.backends.host import Host
from sweepgate.run.backends.protocol import Backend
from sweepgate.run.backends.pyxis import Pyxis

# By the values of a site's `container`.
_BACKENDS: dict[str, Callable[[Site], Backend]] = {
    "none": Host,
    "docker": Docker,
    "pyxis": Pyxis,
}


def backend_for(site: Site) -> Backend:
    """A site's `backend` setting names a scheduler and a back end at once. Only `slurm` leaves it to `container`."""
    if site.backend == "local":
        return Host(site)
    if site.backend == "docker":
        return Docker(site)
    return _BACKENDS[site.container](site)
