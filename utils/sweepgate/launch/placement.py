"""Which node each worker of a curve runs on."""

import math
from typing import NamedTuple

from sweepgate.plan.curves import Curve

SERVER, ROUTER = "server", "router"
_USUAL_NODE_GPUS = 8


class Seat(NamedTuple):
    """One run of the script."""

    role: str
    worker: int
    # A worker that is larger than a node runs the script once on each of its nodes.
    node_rank: int
    node_count: int
    gpus: int

    @property
    def name(self) -> str:
        if self.role in (SERVER, ROUTER):
            return self.role
        return f"{self.role}-{self.worker}" + (f"-{self.node_rank}" if self.node_count > 1 else "")


def seats(curve: Curve, gpus_per_node: int | None) -> list[Seat]:
    """Prefill workers, then decode workers. On Slurm each seat is a node."""
    if not curve.workers:
        return [Seat(SERVER, 0, 0, 1, curve.gpus)]
    found = []
    for role, worker in curve.workers.items():
        nodes = math.ceil(worker.gpus / (gpus_per_node or _USUAL_NODE_GPUS))
        gpus = math.ceil(worker.gpus / nodes)
        found += [Seat(role, index, rank, nodes, gpus) for index in range(worker.num_worker) for rank in range(nodes)]
    return found


def has_router(curve: Curve) -> bool:
    return sum(worker.num_worker for worker in curve.workers.values()) > 1
