"""Prepares a copy of the checkout so that its script stops where it would measure, and reads where it has stopped."""

import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from sweepgate.base.findings import Place
from sweepgate.launch.harness import Record
from sweepgate.launch.recording import Hold
from sweepgate.launch.unchanged.sides import with_watches
from sweepgate.launch.unchanged.timeline import Call
from sweepgate.launch.unchanged.tracing import WORKSPACE

# In the copy's top folder. The held script writes its call there, and other files' names begin in the same way.
HELD_FILE = ".sweepgate-held"

_FOLLOWING = Path(__file__).with_name("following.sh")
_HOLDING = Path(__file__).with_name("holding.sh")
_SIDES = Path(__file__).with_name("sides.sh")
# The folder itself, but not `/sgl-workspace`, `$HOME/workspace` or `/workspaces`.
_WORKSPACE_PATH = re.compile(rb"(?<![\w.}/)])" + WORKSPACE.encode() + rb"(?![\w.-])")


def install_hold(workspace: Path, seen_at: str, script: str, hold: Hold) -> None:
    """`seen_at` is where the script will see the copy `workspace`."""
    held_file = f"{seen_at}/{HELD_FILE}"
    if hold.sides:
        _install_watches(workspace, held_file, script, hold)
    settings = _assignments(
        held_function=hold.function,
        held_file=held_file,
        skips_install="1" if hold.skipped.install else "",
        skips_traces="1" if hold.skipped.traces else "",
        tools=" ".join(sorted(hold.skipped.tools)),
    )
    library = workspace / hold.library
    _replace(library, library.read_bytes() + b"\n" + settings + _FOLLOWING.read_bytes() + _HOLDING.read_bytes())


def _install_watches(workspace: Path, held_file: str, script: str, hold: Hold) -> None:
    for file in {file for file, _ in hold.sides}:
        path = workspace / file
        if path.is_relative_to(workspace) and path.is_file():  # it is not if the script writes it first
            names_by_line = {line: names for (its_file, line), names in hold.sides.items() if its_file == file}
            _replace(path, with_watches(path.read_bytes(), names_by_line))

    # A side process may start before the library is sourced. On the first line, this leaves line numbers true.
    watching = _assignments(held_file=held_file) + _FOLLOWING.read_bytes() + _SIDES.read_bytes()
    (workspace / f"{HELD_FILE}.sh").write_bytes(watching)
    first_words = f"source {shlex.quote(f'{held_file}.sh')}; ".encode()
    _replace(workspace / script, first_words + (workspace / script).read_bytes())


def _assignments(**values: str) -> bytes:
    return "".join(f"_sg_{name}={shlex.quote(value)}\n" for name, value in values.items()).encode()


def point_at_copy(workspace: Path, scripts: Iterable[str]) -> None:
    """Scripts expect the checkout at /workspace. With no container to put it there, they are given the copy's path."""
    for script in scripts:
        path = workspace / script
        _replace(path, _WORKSPACE_PATH.sub(lambda _: bytes(workspace), path.read_bytes()))


def held_call(workspace: Path) -> Call | None:
    """The call in which the script is held, or None if it has not come so far."""
    path = workspace / HELD_FILE
    if not path.exists():
        return None
    call = Call(Record("call", Place(HELD_FILE), _words_in(path)))
    for assignment in _words_in(workspace / f"{HELD_FILE}.variables"):
        name, _, value = assignment.partition("=")
        call.env.exported[name] = value
    return call


def _words_in(path: Path) -> list[str]:
    return path.read_bytes().decode(errors="replace").split("\0")[:-1]


def _replace(path: Path, content: bytes) -> None:
    """The copy's file may be a link to one outside of it, which must stay as it is."""
    mode = path.stat().st_mode
    path.unlink()
    path.write_bytes(content)
    path.chmod(mode)
