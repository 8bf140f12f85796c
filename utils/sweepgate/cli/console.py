"""How every command talks and ends: data on stdout, messages on stderr, no tracebacks for bad input."""

import io
import os
import sys
from collections.abc import Callable, Iterable

from sweepgate.base.findings import Finding, InputError


def say(message: object) -> None:
    print(message, file=sys.stderr, flush=True)


def report(findings: Iterable[Finding]) -> None:
    for finding in dict.fromkeys(findings):
        say(finding)


def exit_code(command: Callable[[], int]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = command()
        sys.stdout.flush()
    except InputError as error:
        report(error.findings)
        return error.exit_code
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        say(f"{error.filename or 'sweepgate'}: error: {error.strerror or error}")
        return 2
    return code
