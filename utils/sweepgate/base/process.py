"""Starts a command under a keeper, and makes sure that all of it ends."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from sweepgate.base.files import write_json
from sweepgate.base.keeper import end_processes
from sweepgate.base.redaction import secrets_in

_MARK = "SWEEPGATE_PROCESS"
_GRACE = 5


@dataclass(frozen=True)
class Command:
    words: Sequence[str]
    cwd: Path
    # Added to this process's environment.
    env: dict[str, str] = field(default_factory=dict)
    # Ends what the command started outside its own process tree, such as a container.
    clean_up: Sequence[str] = ()


def clean_up_only(*words: str) -> Command:
    """Does nothing while it runs. Its keeper runs `words` at the end, however that comes."""
    return Command(["sleep", "10000000"], Path("/"), clean_up=words)


@dataclass(frozen=True)
class Process:
    keeper: "subprocess.Popen[bytes]"
    log: Path

    def exit_code(self, wait: float = 0) -> int | None:
        """None while it runs."""
        with suppress(subprocess.TimeoutExpired):
            self.keeper.wait(wait)
        code = self.keeper.returncode
        return 128 - code if code and code < 0 else code

    def log_size(self) -> int:
        return self.log.stat().st_size if self.log.exists() else 0


@contextmanager
def running(command: Command, log: Path) -> Iterator[Process]:
    mark, note = secrets.token_hex(8), log.with_suffix(".running")
    env = {**os.environ, **command.env, _MARK: mark}
    write_json(note, {"mark": mark, "clean-up": list(command.clean_up)})
    order = {"command": list(command.words), "cwd": str(command.cwd), "log": str(log.resolve()), "grace": _GRACE}
    order |= {"clean_up": list(command.clean_up), "secrets": secrets_in(env), "env": env}
    # Its own session keeps Ctrl-C from reaching the server before we know of it.
    keeper = subprocess.Popen(
        [sys.executable, "-Pc", "from sweepgate.base.keeper import main; main()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env={**os.environ, _MARK: mark},
        bufsize=0,
        start_new_session=True,
    )
    assert keeper.stdin
    try:
        with suppress(BrokenPipeError):
            keeper.stdin.write(json.dumps(order).encode() + b"\n")
        yield Process(keeper, log)
    finally:
        keeper.stdin.close()
        keeper.wait()
        # A keeper that saw its work through exits by itself. One that was killed may have left some.
        if keeper.returncode < 0:
            end_leftovers(note)
        note.unlink(missing_ok=True)


def end_leftovers(note: Path) -> None:
    """For when the keeper itself was killed. Only processes that carry this start's random mark are touched."""
    started = json.loads(note.read_text())

    def marked() -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(_MARK) == started["mark"]:
                    found += [process, *process.children(recursive=True)]
        return found

    if started["clean-up"]:
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(started["clean-up"], capture_output=True, timeout=120)
    end_processes(marked, _GRACE)
    note.unlink(missing_ok=True)
