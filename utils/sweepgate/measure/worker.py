"""A load process: keeps a fixed number of requests in flight, and does nothing else."""

import asyncio
import gc
import os
import resource
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from queue import SimpleQueue
from time import perf_counter, process_time

import uvloop

from sweepgate.measure.stream import Reply, RequestRecord

TEXT_SAMPLES = 4
_TICK = 0.05


@dataclass(frozen=True)
class Share:
    """One process's part of a batch."""

    host: str
    port: int
    tls: bool
    slots: int
    # The index in the batch, the whole HTTP request, and the tokens it asks for.
    requests: list[tuple[int, bytes, int]]


@dataclass
class Update:
    outcomes: list[RequestRecord] = field(default_factory=list)
    alive: bool = False
    # How late this process's own timer fired, in seconds.
    lag: float | None = None
    # Only in the last update.
    cpu_share: float | None = None


async def _run(share: Share, updates: SimpleQueue[Update]) -> None:
    loop = asyncio.get_running_loop()
    secure = {"ssl": ssl.create_default_context(), "server_hostname": share.host} if share.tls else {}
    address = _reachable_address(share)
    finished: list[RequestRecord] = []

    async def slot(requests: Iterator[tuple[int, bytes, int]]) -> None:
        for index, request, wanted in requests:
            # As in InferenceX, each request has its own connection, and its clock starts before that opens.
            reply = Reply(index, request, wanted, keep_text=index < TEXT_SAMPLES)
            try:
                await loop.create_connection(lambda reply=reply: reply, address, share.port, **secure)  # type: ignore
            except OSError as error:
                reply.end("no connection", str(error))
            finished.append(await reply.done)

    started, cpu = perf_counter(), process_time()
    queue = iter(share.requests)
    slots = asyncio.gather(*(slot(queue) for _ in range(share.slots)))
    while not slots.done():
        due, reads = perf_counter() + _TICK, Reply.reads
        await asyncio.wait([slots], timeout=_TICK)
        lag = None if slots.done() else max(perf_counter() - due, 0)
        updates.put(Update(finished[:], Reply.reads > reads, lag))
        finished.clear()
    slots.result()
    updates.put(Update(cpu_share=(process_time() - cpu) / (perf_counter() - started)))


def _reachable_address(share: Share) -> str:
    """Look the name up once, so that no request is timed with a DNS query in it."""
    with suppress(OSError):
        addresses = [str(info[4][0]) for info in socket.getaddrinfo(share.host, share.port, type=socket.SOCK_STREAM)]
        if len(addresses) == 1:
            return addresses[0]
        with socket.create_connection((share.host, share.port), timeout=10) as connection:
            return str(connection.getpeername()[0])
    return share.host


def _report(parent: "Connection", updates: SimpleQueue[Update]) -> None:
    """In a thread, so that a slow parent never delays a timestamp. The process ends with its parent."""
    try:
        while True:
            parent.send(update := updates.get())
            if update.cpu_share is not None:
                os._exit(0)
    except OSError:
        os._exit(1)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 2**20), most_files))
    parent = Connection(int(sys.argv[1]))
    try:
        share = parent.recv()
        gc.freeze()
        parent.send("ready")
        parent.recv()
    except (EOFError, OSError):
        return
    updates: SimpleQueue[Update] = SimpleQueue()
    reporter = threading.Thread(target=_report, args=(parent, updates), daemon=True)
    reporter.start()
    uvloop.run(_run(share, updates))
    reporter.join()
