"""A started server, or a whole prefill/decode deployment: waiting for it, and watching it."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field

from sweepgate.base.process import Process
from sweepgate.base.sides import Side, sides_of
from sweepgate.launch.client import Client
from sweepgate.launch.placement import SERVER
from sweepgate.measure.endpoint import Endpoint
from sweepgate.run.log_activity import LogActivity
from sweepgate.run.outcome import PhaseError
from sweepgate.run.router import healthy_workers

_SHORTEST_POLL_SECONDS = 0.02
_LONGEST_POLL_SECONDS = 1

# By role: where each of its workers takes requests.
Workers = dict[str, list[Endpoint]]


@dataclass
class Server:
    # Where requests go: to the router, if there is one.
    endpoint: Endpoint
    # All that must stay alive for it to work, by name, such as `server` or `decode-1`.
    processes: dict[str, Process]
    # By role: the workers behind the router. Empty if there is no router.
    workers: Workers = field(default_factory=dict)
    # A recipe's router and services. They must stay alive too, but their logs are no sign of the engine's life.
    companions: dict[str, Process] = field(default_factory=dict)

    @property
    def all_processes(self) -> dict[str, Process]:
        return self.processes | self.companions

    @property
    def prompt_readers(self) -> list[Endpoint]:
        """The workers that do the prefill."""
        return self.workers.get("prefill") or self.workers.get("decode") or []

    @property
    def decoders(self) -> list[Endpoint]:
        """The workers that only decode, and get their KV cache from the prompt readers."""
        return self.workers.get("decode", []) if self.workers.get("prefill") else []

    def missing_workers(self) -> str | None:
        """In words, if the router has fewer healthy workers than were started."""
        started = sum(len(endpoints) for endpoints in self.workers.values())
        if not started:
            return None
        healthy = healthy_workers(self.endpoint)
        if healthy is None or healthy >= started:
            return None
        return f"the router listed {healthy} of {started} workers as healthy"

    def endpoint_for(self, client: Client) -> Endpoint:
        """The endpoint, with the API key that the script asks for."""
        return Endpoint.parse(self.endpoint.url, client.load.api_key_env)

    def require_alive(self, phase: str, wait: float = 0) -> None:
        """Raise PhaseError if a process or a side process has exited, or does within `wait` seconds."""
        wait_for_each = wait / len(self.all_processes)
        for name, process in self.all_processes.items():
            exit_code = process.exit_code(wait_for_each)
            # The keeper ends a script whose side process has ended, so that one is the cause.
            for side in sides_of(process.log):
                if side.has_ended:
                    raise PhaseError(phase, _death_of(side, name), side.log)
            if exit_code is not None:
                raise PhaseError(phase, f"the {name} exited with code {exit_code}", process.log)


def _death_of(side: Side, owner: str) -> str:
    of_whom = "" if owner in (SERVER, "script") else f" of the {owner}"
    message = f"the side process `{side.name}`{of_whom} exited"
    if side.exit_code is not None:
        message += f" with code {side.exit_code}"
    if side.exit_code == 0:
        message += ", and must stay in the foreground for as long as the server runs"
    return message


class StartDeadline:
    """One deadline for all the waits of a server's start. It runs from the moment that this is made.

    Loading a model can be silent for many minutes, so only the deadline or an exit ends a wait.
    """

    def __init__(self, seconds: float, show_status: Callable[[str], None]) -> None:
        self._seconds = seconds
        self._show_status = show_status
        self._started = time.monotonic()

    def wait_until(self, is_ready: Callable[[], bool], server: Server, awaited: str = "the server") -> None:
        """`is_ready` may take long to answer. The server's processes and the deadline are watched meanwhile."""
        while True:
            answer = _ask_in_background(is_ready)
            while not wait([answer], timeout=_LONGEST_POLL_SECONDS).done:
                self._check(server, awaited, pause=0)
            if answer.result():
                break
            # Asking often finds a quick server at once, and asking seldom keeps a slow one's log readable.
            waited = time.monotonic() - self._started
            self._check(server, awaited, pause=min(_SHORTEST_POLL_SECONDS + waited / 20, _LONGEST_POLL_SECONDS))
        server.require_alive("start")

    def _check(self, server: Server, awaited: str, pause: float) -> None:
        server.require_alive("start", wait=pause)
        if time.monotonic() - self._started > self._seconds:
            raise PhaseError("start", f"{awaited} was not healthy within the deadline of {self._seconds:g} s")
        self._show_status(f"waiting for {awaited}")


def _ask_in_background(question: Callable[[], bool]) -> Future[bool]:
    """A thread of a pool would keep sweepgate from exiting until a silent server's request has timed out."""
    answer: Future[bool] = Future()

    def ask() -> None:
        try:
            answer.set_result(question())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer


class Watchdog:
    """Ends a phase in which the server has exited, has hung, or takes too long.

    A server has hung if for `silence` seconds it has neither sent a token nor logged any work. The logs of its side
    processes do not count: a router or a store goes on writing beside a hung engine.
    """

    def __init__(self, server: Server, phase: str, deadline: float, silence: float = math.inf) -> None:
        self._server = server
        self._phase = phase
        self._deadline = deadline
        self._silence = silence
        self._started = time.monotonic()
        self._last_sign_of_life = self._started
        self._logs = [LogActivity(process.log) for process in server.processes.values()]

    def check(self, *, made_progress: bool = False) -> None:
        """Call this often, saying whether a token arrived since the last call. Raises PhaseError once all is lost."""
        self._server.require_alive(self._phase)
        now = time.monotonic()
        logged_work = [log.shows_new_work() for log in self._logs]
        if made_progress or any(logged_work):
            self._last_sign_of_life = now
        if now - self._last_sign_of_life > self._silence:
            raise PhaseError(
                self._phase, f"the server hung: no token, and nothing in its log but polls, for {self._silence:g} s"
            )
        if now - self._started > self._deadline:
            raise PhaseError(self._phase, f"not finished within the deadline of {self._deadline:g} s")
