"""Sends a batch of requests through load processes, and gathers what they saw."""

import subprocess
import sys
import time
from array import array
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, Pipe, wait

from sweepgate.measure.endpoint import Endpoint
from sweepgate.measure.stream import RequestRecord
from sweepgate.measure.worker import Share, Update

# Called several times a second with requests done, requests in all, and whether bytes arrived. It may raise.
Watch = Callable[[int, int, bool], None]


class ClientDiedError(Exception):
    pass


@dataclass
class Batch:
    outcomes: list[RequestRecord] = field(default_factory=list)
    # The gaps between events of all successful requests, in seconds. Nothing else grows with the tokens.
    gaps: "array[float]" = field(default_factory=lambda: array("f"))
    lags: "array[float]" = field(default_factory=lambda: array("f"))
    cpu_shares: list[float] = field(default_factory=list)
    unix_minus_clock: float = field(default_factory=lambda: time.time() - time.perf_counter())

    def take(self, update: Update) -> None:
        for outcome in update.outcomes:
            if not outcome.failure:
                self.gaps += outcome.gaps
            outcome.gaps = array("f")
        self.outcomes += update.outcomes
        if update.lag is not None:
            self.lags.append(update.lag)
        if update.cpu_share is not None:
            self.cpu_shares.append(update.cpu_share)


def send_batch(endpoint: Endpoint, requests: list[tuple[bytes, int]], conc: int, processes: int, watch: Watch) -> Batch:
    """`requests` holds each HTTP request with the tokens it asks for."""
    processes = min(processes, conc, len(requests))
    numbered = [(index, *request) for index, request in enumerate(requests)]
    batch = Batch()
    with ExitStack() as stack:
        workers = [_start_worker(stack) for _ in range(processes)]
        try:
            for number, worker in enumerate(workers):
                # Dealt by slot, so that every slot has equal work even if the processes' slots differ by one.
                its_requests = [request for request in numbered if request[0] % conc % processes == number]
                slots = len(range(number, conc, processes))
                worker.send(Share(endpoint.host, endpoint.port, endpoint.tls, slots, its_requests))
            for worker in workers:
                worker.recv()
            for worker in workers:
                worker.send("go")
            while workers:
                ready = wait(workers, timeout=0.2)
                updates: dict[Connection, Update] = {worker: worker.recv() for worker in workers if worker in ready}
                for worker, update in updates.items():
                    batch.take(update)
                    if update.cpu_share is not None:
                        workers.remove(worker)
                watch(len(batch.outcomes), len(requests), any(update.alive for update in updates.values()))
        except (EOFError, ConnectionError):
            raise ClientDiedError("a load process died") from None
    batch.outcomes.sort(key=lambda outcome: outcome.index)
    return batch


def _start_worker(stack: ExitStack) -> "Connection":
    ours, theirs = Pipe()
    command = [sys.executable, "-Pc", "from sweepgate.measure.worker import main; main()", str(theirs.fileno())]
    with theirs:
        process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]))
    stack.callback(process.kill)
    return stack.enter_context(ours)
