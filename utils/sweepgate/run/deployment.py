"""Starts the server of a recorded script: one process, or the workers and then their router."""

import os
from functools import partial
from http import HTTPStatus

from sweepgate.base.process import Process
from sweepgate.launch.placement import ROUTER, gpu_share, has_router, instances_of
from sweepgate.launch.steps import Step
from sweepgate.launch.variables import router_variables, worker_variables
from sweepgate.measure.endpoint import ROUTES, Endpoint
from sweepgate.run.outcome import PhaseError
from sweepgate.run.schedulers.protocol import LOOPBACK
from sweepgate.run.server import Server, StartDeadline, Workers
from sweepgate.run.session import Session

_FIRST_REQUEST_SECONDS = 60


def start_server(session: Session, step: Step) -> Server:
    """Return once the whole deployment answers. Raises PhaseError if a part of it exits, or it takes too long."""
    behind_router = has_router(session.job.curve)
    deadline = StartDeadline(session.context.settings.deadlines.start, session.show_status)

    server, workers = _start_workers(session, step)
    if behind_router:
        for endpoints in workers.values():
            for endpoint in endpoints:
                deadline.wait_until(endpoint.is_healthy, server)
        _start_router(session, step, server, workers)

    deadline.wait_until(partial(server.endpoint.is_healthy, step.our_client.health_route), server)
    if behind_router:
        # A router is healthy before it can reach its workers.
        deadline.wait_until(partial(_serves_a_request, server.endpoint, step.our_client.load.model), server)
        _wait_for_all_workers(server, deadline)
    elif _has_sides(step):
        # One of them may be such a router.
        deadline.wait_until(partial(reaches_a_worker, server.endpoint, step.our_client.load.model), server)
    return server


def _has_sides(step: Step) -> bool:
    return any(launch.sides for launch in step.launches.values())


def _wait_for_all_workers(server: Server, deadline: StartDeadline) -> None:
    """Otherwise timing could begin on fewer workers than the point's label says."""
    shortage = None

    def has_them_all() -> bool:
        nonlocal shortage
        shortage = server.missing_workers()
        return not shortage

    try:
        deadline.wait_until(has_them_all, server, "a worker of the router")
    except PhaseError as error:
        if not shortage:
            raise
        raise PhaseError(error.phase, f"{error}; {shortage}", error.log) from None


def _start_workers(session: Session, step: Step) -> tuple[Server, Workers]:
    """Start the script once for each instance, on a node each if the job holds that many."""
    curve = session.job.curve
    nodes = session.processes.nodes
    root = session.context.spec.root
    instances = instances_of(curve, session.context.gpus_per_node(session.job))

    workers: Workers = {role: [] for role in curve.workers}
    started: dict[str, Process] = {}
    for index, instance in enumerate(instances):
        node = nodes[index % len(nodes)]
        if instance.node_rank == 0:
            # The worker's further nodes come next, and are given this same address and port.
            head = Endpoint(node.address, session.processes.reserve_port_on(node, block=_has_sides(step)))
            workers.setdefault(instance.role, []).append(head)

        variables = step.variables | {"PORT": str(head.port)}
        if curve.workers:
            variables |= worker_variables(curve, instance, head.host)
        if len(nodes) < len(instances):
            # ROCm honours the default, CUDA's, too.
            name = session.processes.site.visible_devices
            variables[name] = gpu_share(instances, index, os.environ.get(name))
        started[instance.name] = session.processes.start_script(instance.name, root, variables, node, instance.gpus)
    return Server(head, started), workers


def _start_router(session: Session, step: Step, server: Server, workers: Workers) -> None:
    """Start the router on this machine, beside the load client, and make it the server's endpoint."""
    processes = session.processes
    server.endpoint = Endpoint(LOOPBACK, processes.reserve_port(block=_has_sides(step)))
    server.workers = workers

    urls = {}
    for role, endpoints in workers.items():
        urls[role] = [endpoint.url for endpoint in endpoints]
    variables = step.variables | {"PORT": str(server.endpoint.port)}
    variables |= router_variables(session.job.curve, urls)
    variables["METRICS_PORT"] = str(processes.reserve_port())

    root = session.context.spec.root
    server.processes[ROUTER] = processes.start_script(ROUTER, root, variables, processes.nodes[0], gpus=0)


def _serves_a_request(endpoint: Endpoint, model: str) -> bool:
    """The request carries no API key, so being refused for that counts as an answer."""
    return _status_of_a_request(endpoint, model) in (HTTPStatus.OK, HTTPStatus.UNAUTHORIZED)


def reaches_a_worker(endpoint: Endpoint, model: str) -> bool:
    """Any other refusal is the server's own, as of one that only takes chat."""
    return _status_of_a_request(endpoint, model) not in (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE)


def _status_of_a_request(endpoint: Endpoint, model: str) -> int:
    request = {"model": model, "prompt": "Hi", "max_tokens": 1}
    return endpoint.call(ROUTES["completions"], request, timeout=_FIRST_REQUEST_SECONDS).status
