"""The life of a server: start, wait until it is healthy, watch it, stop it."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sweepgate.measure.endpoint import Endpoint
from sweepgate.run.failure import PhaseError
from sweepgate.system.gpus import Reading, read_gpus
from sweepgate.system.ports import reserved_port
from sweepgate.system.process import Command, Process, running


@dataclass(frozen=True)
class Server:
    endpoint: Endpoint
    process: Process
    # As they were before the server started.
    idle_gpus: list[Reading]

    def require_alive(self, phase: str, wait: float = 0) -> None:
        if (code := self.process.exit_code(wait)) is not None:
            raise PhaseError(phase, f"the server exited with code {code}")

    def wait_until_healthy(self, route: str, deadline: float, tick: Callable[[], None]) -> None:
        started = time.monotonic()
        while not self.endpoint.is_healthy(route):
            waited = time.monotonic() - started
            self.require_alive("start", wait=min(0.02 + waited / 20, 1))
            if waited > deadline:
                raise PhaseError("start", f"the server was not healthy within the deadline of {deadline:g} s")
            tick()

    def watchdog(self, phase: str, deadline: float, silence: float) -> Callable[[bool], None]:
        """Returns a function to call often, saying whether bytes arrived. It raises once the phase is lost."""
        started = last_sign = time.monotonic()
        log_size = self.process.log_size()

        def check(bytes_arrived: bool) -> None:
            nonlocal last_sign, log_size
            self.require_alive(phase)
            now, size = time.monotonic(), self.process.log_size()
            if bytes_arrived or size != log_size:
                last_sign, log_size = now, size
            if now - last_sign > silence:
                raise PhaseError(phase, f"the server hung: no byte and no log line for {silence:g} s")
            if now - started > deadline:
                raise PhaseError(phase, f"not finished within the deadline of {deadline:g} s")

        return check


@contextmanager
def serving(root: Path, script: str, variables: dict[str, str], folder: Path) -> Iterator[Server]:
    with reserved_port() as port:
        # A server installed beside sweepgate is found even if its environment was not activated.
        path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
        command = Command(["bash", f"./{script}"], root, {"PATH": path, **variables, "PORT": str(port)})
        idle = read_gpus()
        with running(command, folder / "server.log") as process:
            yield Server(Endpoint("127.0.0.1", port), process, idle)
