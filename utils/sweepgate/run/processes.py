"""The processes of one session: starts them on the job's nodes, and ends them all together."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from sweepgate.base.gpu_lock import GpuHold
from sweepgate.base.logs import last_line, log_lines
from sweepgate.base.ports import reserved_port
from sweepgate.base.process import Command, Process, running
from sweepgate.base.sides import FRAMES_VARIABLE
from sweepgate.config.runners import Site
from sweepgate.plan.jobs import Job
from sweepgate.run.backends.protocol import Backend, ScriptRun
from sweepgate.run.containers import NOTE_PREFIX
from sweepgate.run.listeners import is_taken
from sweepgate.run.outcome import PhaseError
from sweepgate.run.schedulers.protocol import Node, Scheduler

_POLL_SECONDS = 0.25
_PORT_ATTEMPTS = 10


@dataclass
class Processes:
    job: Job
    site: Site
    scheduler: Scheduler
    backend: Backend
    nodes: list[Node]
    # Each process writes to NAME.log in here.
    log_folder: Path
    show_status: Callable[[str], None]
    # By node: the exact image that was fetched.
    images: dict[str, str] = field(default_factory=dict)
    image_notes: list[str] = field(default_factory=list)
    gpu_hold: GpuHold = field(default_factory=GpuHold)
    _started: ExitStack = field(default_factory=ExitStack)

    def start(self, name: str, command: Command) -> Process:
        """Start a command on this machine, outside the back end. It runs until it exits, or until `close`."""
        log = self.log_folder / f"{name}.log"
        return self._started.enter_context(running(command, log, self.gpu_hold.descriptors))

    def start_script(
        self,
        name: str,
        root: Path,
        variables: dict[str, str],
        node: Node,
        gpus: int,
        script: str | None = None,
        own_mounts: dict[str, Path] | None = None,
        image: str | None = None,
    ) -> Process:
        """Start a script, by default the job's, from the checkout `root`, on the node and in the back end."""
        script = script or self.job.script
        assert script
        image = image or self.images.get(node.name, self.job.curve.image)
        variables = variables | self.gpu_hold.variables | {FRAMES_VARIABLE: "1"}
        run = ScriptRun(root, script, image, variables, gpus, own_mounts or {})
        command = self.scheduler.script_on_node(run, node, self.backend, self.site)
        return self.start(name, command)

    def reserve_port(self, *, block: bool = False) -> int:
        """A free port, which no other sweepgate on this machine will choose until `close`.

        A script with side processes needs a `block`, so that `$((PORT + 1))` and the like are its own too.
        """
        return self._started.enter_context(reserved_port(block=block))

    def reserve_port_on(self, node: Node, *, block: bool = False) -> int:
        """The same for any of the job's nodes. Of another than this one, it is only known to be free now."""
        for _ in range(_PORT_ATTEMPTS):
            port = self.reserve_port(block=block)
            if node == self.nodes[0] or not is_taken(node.address, port):
                return port
        raise PhaseError("start", f"{node.name} answers on each of {_PORT_ATTEMPTS} ports that were tried")

    def remove_leftovers(self, deadline: float) -> list[str]:
        """Remove from the job's nodes what killed jobs left running there. Returns a note on each such thing."""
        command = self.backend.remove_leftovers()
        if not command:
            return []
        logs = self._run_on_all_nodes("leftovers", command, "start", "looking for leftover containers", deadline)
        return _notes_in(logs.values())

    def fetch_image(self, deadline: float) -> list[Path]:
        """Get the job's image onto all of its nodes at once, if the back end uses one. Returns the logs of that."""
        command = self.backend.fetch(self.job.curve.image)
        if not command:
            return []
        logs = self._run_on_all_nodes("image", command, "image", "fetching the image", deadline)
        for node_name, log in logs.items():
            self.images[node_name] = last_line(log)
        self.image_notes = _notes_in(logs.values())
        return list(logs.values())

    def fetch_further_image(self, name: str, image: str, deadline: float) -> str:
        """Get the image of one of a single-node job's processes. Returns what `start_script` takes for it."""
        command = self.backend.fetch(image)
        if not command:
            return image
        [log] = self._run_on_all_nodes(f"image-{name}", command, "image", f"fetching {image}", deadline).values()
        self.image_notes = [*self.image_notes, *_notes_in([log])]
        return last_line(log)

    def _run_on_all_nodes(self, name: str, command: Command, phase: str, what: str, deadline: float) -> dict[str, Path]:
        """Returns each node's log."""
        started = {}
        for node in self.nodes:
            started[node.name] = self.start(f"{name}-{node.name}", self.scheduler.on_node(command, node))
        for process in started.values():
            self.wait_for_success(process, phase, what, deadline)
        return {node_name: process.log for node_name, process in started.items()}

    def wait_for_success(self, process: Process, phase: str, what: str, deadline: float) -> None:
        """Raise PhaseError unless the process exits with 0 within `deadline` seconds. Messages call it `what`."""
        started = time.monotonic()
        while True:
            exit_code = process.exit_code(wait=_POLL_SECONDS)
            if exit_code is not None:
                break
            self.show_status(what)
            if time.monotonic() - started > deadline:
                raise PhaseError(phase, f"{what}: not finished within the deadline of {deadline:g} s", process.log)
        if exit_code != 0:
            raise PhaseError(phase, f"{what}: exited with code {exit_code}", process.log)

    def close(self) -> None:
        """End every process, the youngest first, and release the ports."""
        self._started.close()


def _notes_in(logs: Iterable[Path]) -> list[str]:
    """Each once, though several nodes may say the same."""
    notes = []
    for log in logs:
        for _, line in log_lines(log):
            if line.startswith(NOTE_PREFIX):
                notes.append(line.removeprefix(NOTE_PREFIX))
    return list(dict.fromkeys(notes))
