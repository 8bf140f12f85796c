"""Starts a job's scripts on its back end: the image, then the workers, then the router."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sweepgate.base.logs import last_line
from sweepgate.base.ports import reserved_port
from sweepgate.base.process import Command, Process, running
from sweepgate.config.settings import Deadlines
from sweepgate.launch.placement import ROUTER, Seat, has_router, seats
from sweepgate.launch.steps import Step
from sweepgate.launch.variables import role_variables
from sweepgate.measure.endpoint import ROUTES, Endpoint
from sweepgate.plan.jobs import Job
from sweepgate.run.backends.protocol import Backend, Node, Start
from sweepgate.run.failure import PhaseError
from sweepgate.run.server import Server


@dataclass
class Starter:
    """What it starts ends when `stack` closes."""

    job: Job
    backend: Backend
    nodes: list[Node]
    deadlines: Deadlines
    logs: Path
    stack: ExitStack
    status: Callable[[str], None]
    # By node: the image as it will be run.
    images: dict[str, str] = field(default_factory=dict)

    def run(self, name: str, command: Command) -> Process:
        return self.stack.enter_context(running(command, self.logs / f"{name}.log"))

    def wait_for_exit(self, process: Process, phase: str, what: str, deadline: float) -> None:
        started = time.monotonic()
        while (code := process.exit_code(wait=0.25)) is None:
            self.status(what)
            if time.monotonic() - started > deadline:
                raise PhaseError(phase, f"{what}: not finished within the deadline of {deadline:g} s", process.log)
        if code:
            raise PhaseError(phase, f"{what}: exited with code {code}", process.log)

    def fetch_image(self) -> None:
        commands = {node.name: self.backend.fetch(self.job.curve.image, node) for node in self.nodes}
        fetches = {node: self.run(f"image-{node}", command) for node, command in commands.items() if command}
        for node, process in fetches.items():
            self.wait_for_exit(process, "image", "fetching the image", self.deadlines.image)
            self.images[node] = last_line(process.log)

    def script(self, name: str, root: Path, variables: dict[str, str], node: Node, gpus: int) -> Process:
        assert self.job.script
        image = self.images.get(node.name, self.job.curve.image)
        return self.run(name, self.backend.start(Start(root, self.job.script, image, variables, node, gpus)))

    def port(self) -> int:
        return self.stack.enter_context(reserved_port())

    def serve(self, server: Server, root: Path, step: Step, gpus_per_node: int | None) -> None:
        """Returns once the whole deployment answers."""
        assert step.client
        curve, nodes, since = self.job.curve, self.nodes, time.monotonic()
        wait = partial(
            server.wait_until,
            seconds=self.deadlines.start,
            since=since,
            tick=lambda: self.status("waiting for the server"),
        )
        workers: dict[str, list[Endpoint]] = {role: [] for role in curve.workers}
        places = seats(curve, gpus_per_node)
        for index, seat in enumerate(places):
            node = nodes[index % len(nodes)]
            if seat.node_rank == 0:
                server.endpoint = Endpoint(node.address, self.port())
                workers.setdefault(seat.role, []).append(server.endpoint)
            variables = step.variables | {"PORT": str(server.endpoint.port)}
            if curve.workers:
                variables |= role_variables(curve, seat, server.endpoint.host)
                variables |= _share_of_gpus(places, index) if len(nodes) < len(places) else {}
            server.processes[seat.name] = self.script(seat.name, root, variables, node, seat.gpus)
        if has_router(curve):
            for endpoint in (endpoint for endpoints in workers.values() for endpoint in endpoints):
                wait(endpoint.is_healthy)
            server.endpoint = Endpoint("127.0.0.1", self.port())
            variables = step.variables | {"ROLE": ROUTER, "PORT": str(server.endpoint.port)}
            variables |= {
                f"{role.upper()}_URLS": " ".join(e.url for e in endpoints) for role, endpoints in workers.items()
            }
            server.processes[ROUTER] = self.script(ROUTER, root, variables, nodes[0], 0)
        wait(partial(server.endpoint.is_healthy, step.client.health_route))
        if has_router(curve):  # a router is healthy before it can reach its workers
            request = {"model": step.client.load.model, "prompt": "Hi", "max_tokens": 1}
            wait(lambda: server.endpoint.call(ROUTES["completions"], request, timeout=60)[0] in (200, 401))


def _share_of_gpus(places: list[Seat], index: int) -> dict[str, str]:
    """For workers on one machine. ROCm honours this variable too."""
    first = sum(seat.gpus for seat in places[:index])
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    devices = visible.split(",") if visible else list(map(str, range(first + places[index].gpus)))
    return {"CUDA_VISIBLE_DEVICES": ",".join(devices[first : first + places[index].gpus])}
