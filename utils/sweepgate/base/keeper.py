"""A small process that runs one command and leaves nothing of it behind.

It ends the command's whole process tree when the command exits, when it is told to, and when its standard
input closes, which is how it learns that sweepgate is gone, even by `kill -9`.
"""

import ctypes
import json
import os
import re
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import IO

import psutil

from sweepgate.base.redaction import redact

_PR_SET_CHILD_SUBREAPER = 36
_LINE_END = re.compile(rb".*[\r\n]", re.S)


def end_processes(find: Callable[[], list[psutil.Process]], grace: float) -> None:
    """TERM, then KILL after the grace period, until `find` has nothing left or a process proves unkillable."""
    told: set[psutil.Process] = set()
    deadline = time.monotonic() + grace
    while (alive := [p for p in find() if _is_running(p)]) and time.monotonic() < deadline + 30:
        for process in alive:
            with suppress(psutil.Error):
                if time.monotonic() > deadline:
                    process.kill()
                elif process not in told:
                    told.add(process)
                    process.terminate()
        time.sleep(0.01)


def _is_running(process: psutil.Process) -> bool:
    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _copy(source: IO[bytes], log: str, secrets: Mapping[str, str]) -> None:
    """By whole lines, so that no secret is split. A full disk loses log lines and stops nothing."""
    held, more = b"", True
    while more:
        chunk = os.read(source.fileno(), 65536)
        held, more = held + chunk, bool(chunk)
        lines = _LINE_END.match(held)
        cut = len(held) if not more or len(held) > 2**20 else lines.end() if lines else 0
        with suppress(OSError), open(log, "ab") as file:
            file.write(os.fsencode(redact(os.fsdecode(held[:cut]), secrets)))
        held = held[cut:]


def main() -> None:
    order = json.loads(sys.stdin.readline() or "null")
    if not order:
        return
    if sys.platform == "linux":  # orphans, such as daemons, become our children instead of init's
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    try:
        child = subprocess.Popen(
            order["command"],
            cwd=order["cwd"],
            env=order["env"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        with open(order["log"], "a") as log:
            print(f"{order['command'][0]}: {error.strerror}", file=log)
        sys.exit(127)
    copier = threading.Thread(target=_copy, args=(child.stdout, order["log"], order["secrets"]), daemon=True)
    copier.start()
    while child.poll() is None and not stop.is_set() and not select.select([sys.stdin], [], [], 0.05)[0]:
        pass
    code = child.poll()
    if order["clean_up"]:
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(order["clean_up"], capture_output=True, timeout=120)
    known: set[psutil.Process] = set()

    def descendants() -> list[psutil.Process]:
        known.update(psutil.Process().children(recursive=True))
        return list(known)

    end_processes(descendants, order["grace"])
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    copier.join(2)
    os._exit(128 + signal.SIGTERM if code is None else 128 - code if code < 0 else code)
