"""Starts the programs of a single-node recipe, one after the other, and has our client measure."""

import os
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

from sweepgate.base.files import write_atomically
from sweepgate.base.process import Process
from sweepgate.config.runners import Site
from sweepgate.inferencex.recipes.programs import CONFIGS, LOGS, MODEL_CACHE, PROJECT, Location, Program, Readiness
from sweepgate.inferencex.recipes.routers import ROUTER
from sweepgate.inferencex.recipes.serving import ENGINE, serving_of
from sweepgate.launch.placement import SERVER
from sweepgate.launch.steps import Step
from sweepgate.launch.variables import PER_POINT_VARIABLES
from sweepgate.measure.endpoint import Endpoint
from sweepgate.run.deployment import reaches_a_worker
from sweepgate.run.listeners import is_taken, listening_ports, require_was_free
from sweepgate.run.measuring import measure_steps
from sweepgate.run.schedulers.protocol import LOOPBACK
from sweepgate.run.server import Server, StartDeadline
from sweepgate.run.session import Session
from sweepgate.run.workspace import scratch_for


def run_recipe(session: Session, steps: list[Step]) -> None:
    """The server is that of all the steps."""
    with scratch_for(session.logs) as scratch:
        try:
            with session.timed("start"):
                server = _start(session, steps[0], scratch)
            measure_steps(session, server, steps)
        finally:
            session.processes.close()  # nothing may still be writing while the files are gathered


def _start(session: Session, step: Step, scratch: Path) -> Server:
    """Return once all programs answer. Raises PhaseError if one exits, or they take too long."""
    assert step.binding
    processes = session.processes
    root = session.context.spec.root
    folders = {PROJECT: root, LOGS: scratch, CONFIGS: root / step.binding.configs_folder}
    port = processes.reserve_port(block=bool(step.launches[SERVER].sides))
    location = Location(port, processes.nodes[0].name, _real_folders(folders, processes.site))

    serving = serving_of(step.binding, location)
    for path, text in serving.files.items():
        write_atomically(scratch / Path(path).name, text)

    programs = [_with_exact_image(program, session) for program in serving.programs]

    server = Server(Endpoint(LOOPBACK, port), {})
    deadline = StartDeadline(_start_seconds(session, step), session.show_status)
    taken_before = listening_ports()
    for program in programs:
        for readiness in program.ready:
            require_was_free(readiness.port, taken_before)
        process = _start_program(session, step, program, folders, location)
        if program.name == ENGINE:
            server.processes[SERVER] = process
        else:
            server.companions[_title_of(program)] = process
        _wait_for(program, server, step, deadline, session)
    return server


def _real_folders(folders: dict[str, Path], site: Site) -> dict[str, str]:
    """Without a container, nothing is mounted."""
    if site.runs_container:
        return {}
    real = {name: str(path) for name, path in folders.items()}
    cache = site.model_cache or os.environ.get("HF_HUB_CACHE")
    if cache:
        real[MODEL_CACHE] = os.path.expanduser(cache).rstrip("/")
    return real


def _with_exact_image(program: Program, session: Session) -> Program:
    """It is fetched before the server starts, so that a wrong name costs no loading of a model."""
    if not program.image:
        return program
    deadline = session.context.settings.deadlines.image
    return replace(program, image=session.processes.fetch_further_image(program.name, program.image, deadline))


def _start_seconds(session: Session, step: Step) -> float:
    context = session.context
    return context.options.start_timeout or step.start_seconds or context.settings.deadlines.start


def _title_of(program: Program) -> str:
    return program.name if program.name in (ENGINE, ROUTER) else f"service `{program.name}`"


def _start_program(
    session: Session, step: Step, program: Program, folders: dict[str, Path], location: Location
) -> Process:
    processes = session.processes
    # Logs are searched in the reverse order of their names, and the server's says the most.
    name = program.name if program.name in (ENGINE, ROUTER) else f"beside-{program.name}"
    write_atomically(folders[LOGS] / f"start-{name}.sh", _script_of(program))

    # The others differ between the points that share this server.
    variables = {name: value for name, value in step.variables.items() if name not in PER_POINT_VARIABLES}
    variables |= step.launches[SERVER].setup_reads | {"PORT": str(location.port)}
    return processes.start_script(
        name,
        session.context.spec.root,
        variables,
        processes.nodes[0],
        gpus=session.job.gpus if program.has_gpus else 0,
        script=location.with_real_folders(f"{LOGS}/start-{name}.sh"),
        own_mounts={target: source for target, source in folders.items() if source.is_dir()},
        image=program.image,
    )


def _script_of(program: Program) -> str:
    lines = ["set -e"]
    for name, value in program.env.items():
        lines.append(f"export {name}={shlex.quote(value)}")
    lines += [shlex.join(command) for command in program.setup]
    if program.preamble:
        lines.append(program.preamble)
    # Unquoted, so that a secret among the words is still recognised and taken out of the log.
    lines.append(shlex.join(["printf", r"+ %s\n", " ".join(program.words)]))
    lines.append(f"exec -- {shlex.join(program.words)}")
    return "\n".join(lines) + "\n"


def _wait_for(program: Program, server: Server, step: Step, deadline: StartDeadline, session: Session) -> None:
    awaited = f"the {_title_of(program)}"
    if program.ready_seconds:
        deadline = StartDeadline(program.ready_seconds, session.show_status)
    for readiness in program.ready:
        deadline.wait_until(partial(_answers, readiness), server, awaited)

    client = step.our_client
    if program.name == ROUTER:
        # A router is healthy before it can reach its worker.
        deadline.wait_until(partial(reaches_a_worker, server.endpoint, client.load.model), server, awaited)
    elif program.name == ENGINE and not program.ready:
        deadline.wait_until(partial(server.endpoint.is_healthy, client.health_route), server)


def _answers(readiness: Readiness) -> bool:
    if readiness.route is None:
        return is_taken(LOOPBACK, readiness.port)
    return Endpoint(LOOPBACK, readiness.port).is_healthy(readiness.route)
