"""How many times a curve's script runs, in which roles, and with how many GPUs each."""

import math
from dataclasses import dataclass

from sweepgate.plan.curves import Curve

# The roles that a script can have besides `prefill` and `decode`.
SERVER = "server"
ROUTER = "router"

_USUAL_GPUS_PER_NODE = 8


@dataclass(frozen=True)
class Instance:
    """One run of the script: a whole server or worker, or one node's part of a worker that is larger than a node."""

    role: str
    # Which of the role's workers it belongs to, counted from 0.
    worker: int
    # Which of that worker's nodes it runs on. The one with rank 0 takes the requests.
    node_rank: int
    node_count: int
    gpus: int

    @property
    def name(self) -> str:
        """As logs and messages call it: `server`, `decode-1`, or `prefill-0-1` on a worker's second node."""
        if self.role == SERVER:
            return self.role
        if self.node_count == 1:
            return f"{self.role}-{self.worker}"
        return f"{self.role}-{self.worker}-{self.node_rank}"


def instances_of(curve: Curve, gpus_per_node: int | None) -> list[Instance]:
    """The curve's one server, or its prefill workers and then its decode workers. On Slurm each gets a node.

    The router is not among them: it needs no GPU, and shares the first node.
    """
    if not curve.workers:
        return [Instance(SERVER, worker=0, node_rank=0, node_count=1, gpus=curve.gpus)]
    node_size = gpus_per_node or _USUAL_GPUS_PER_NODE
    instances = []
    for role, worker in curve.workers.items():
        node_count = math.ceil(worker.gpus / node_size)
        gpus_on_each_node = math.ceil(worker.gpus / node_count)
        for index in range(worker.num_worker):
            for node_rank in range(node_count):
                instances.append(Instance(role, index, node_rank, node_count, gpus_on_each_node))
    return instances


def has_router(curve: Curve) -> bool:
    """A lone worker takes requests itself. Several need a router in front of them."""
    worker_count = sum(worker.num_worker for worker in curve.workers.values())
    return worker_count > 1


def gpu_share(instances: list[Instance], index: int, visible_devices: str | None) -> str:
    """The value of CUDA_VISIBLE_DEVICES for one of several instances that share a machine.

    The instances take GPUs in their order, out of `visible_devices` if the machine is limited to those.
    """
    first = sum(earlier.gpus for earlier in instances[:index])
    end = first + instances[index].gpus
    if visible_devices:
        devices = visible_devices.split(",")[first:end]
    else:
        devices = [str(number) for number in range(first, end)]
    return ",".join(devices)
