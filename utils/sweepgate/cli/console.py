"""How every command talks and ends: data on stdout, messages on stderr, no secrets, no tracebacks for bad input."""

import io
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr, redirect_stdout
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TextIO

from sweepgate.base.findings import Finding, InputError
from sweepgate.base.redaction import redact

if TYPE_CHECKING:
    from sweepgate.config.tree import Tree

_FAILED = 1
_BAD_INPUT = 2
# As in a shell: 128 plus the number of the signal, SIGINT or SIGPIPE.
_INTERRUPTED = 130
_READER_GONE = 141

# What the running command reads: a ref, a tree that it has at hand, or None for the work tree.
spoken_of: "ContextVar[Tree | str | None]" = ContextVar("spoken_of", default=None)


def say(message: object) -> None:
    print(message, file=sys.stderr, flush=True)


def report(findings: Iterable[Finding]) -> None:
    """Print each finding once, however often it was found."""
    distinct = list(dict.fromkeys(findings))
    if any(finding.file for finding in distinct):
        from sweepgate.cli.places import as_shown  # here, so that a run without findings does not pay for it

        distinct = as_shown(distinct, spoken_of.get())
    for finding in distinct:
        say(finding)


def exit_code(command: Callable[[], int]) -> int:
    """Run a command, and turn each expected way of stopping into a message and a code. Only a bug raises."""
    _escape_what_the_terminal_cannot_show()
    with redirect_stdout(_Redacting(sys.stdout)), redirect_stderr(_Redacting(sys.stderr)):
        return _handled(command)


class _Redacting:
    """Stands in for stdout or stderr, so that no command can print a secret."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(text if text.isspace() else redact(text))
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _handled(command: Callable[[], int]) -> int:
    try:
        code = _without_exiting(command)
        sys.stdout.flush()  # here, where a closed pipe or a full disk is still handled
    except InputError as error:
        report(error.findings)
        return error.exit_code
    except KeyboardInterrupt:
        say("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        _discard_further_output()
        return _READER_GONE
    except OSError as error:
        subject = error.filename or "sweepgate"
        say(f"{subject}: error: {error.strerror or error}")
        return _BAD_INPUT
    return code


def _without_exiting(command: Callable[[], int]) -> int:
    """argparse exits on bad usage, --help and --version. Return the code that the process would have had."""
    try:
        return command()
    except SystemExit as stop:
        if stop.code is None:
            return 0
        if isinstance(stop.code, int):
            return stop.code
        say(stop.code)
        return _FAILED


def _escape_what_the_terminal_cannot_show() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _discard_further_output() -> None:
    """Python flushes stdout once more as it exits, and would complain about the closed pipe."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, sys.stdout.fileno())
