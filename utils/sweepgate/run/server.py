"""A started server, or a whole prefill/decode deployment: waiting for it, and watching it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from sweepgate.base.gpus import Reading
from sweepgate.base.process import Process
from sweepgate.measure.endpoint import Endpoint
from sweepgate.run.failure import PhaseError


@dataclass
class Server:
    # Of the router, if there is one.
    endpoint: Endpoint = field(init=False)
    # By name, such as `server` or `decode-1`.
    processes: dict[str, Process] = field(default_factory=dict)
    # This machine's GPUs before the start. Empty where they are not all of the server's.
    idle_gpus: list[Reading] = field(default_factory=list)

    def require_alive(self, phase: str, wait: float = 0) -> None:
        for name, process in self.processes.items():
            if (code := process.exit_code(wait / len(self.processes))) is not None:
                raise PhaseError(phase, f"the {name} exited with code {code}", process.log)

    def wait_until(self, ready: Callable[[], object], seconds: float, since: float, tick: Callable[[], None]) -> None:
        """Loading a model can be silent for many minutes, so only the deadline ends the wait."""
        while not ready():
            waited = time.monotonic() - since
            self.require_alive("start", wait=min(0.02 + waited / 20, 1))
            if waited > seconds:
                raise PhaseError("start", f"the server was not healthy within the deadline of {seconds:g} s")
            tick()
        self.require_alive("start")

    def watchdog(self, phase: str, deadline: float, silence: float) -> Callable[[bool], None]:
        """Returns a function to call often, saying whether bytes arrived. It raises once the phase is lost."""
        started = last_sign = time.monotonic()
        log_size = 0

        def check(bytes_arrived: bool) -> None:
            nonlocal last_sign, log_size
            self.require_alive(phase)
            now, size = time.monotonic(), sum(process.log_size() for process in self.processes.values())
            if bytes_arrived or size != log_size:
                last_sign, log_size = now, size
            if now - last_sign > silence:
                raise PhaseError(phase, f"the server hung: no byte and no log line for {silence:g} s")
            if now - started > deadline:
                raise PhaseError(phase, f"not finished within the deadline of {deadline:g} s")

        return check
