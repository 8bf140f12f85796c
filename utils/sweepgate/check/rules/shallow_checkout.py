"""A clone is followed by a checkout that cannot work, or by an install from the wrong commit.

Each file is read from top to bottom, keeping track of the repositories that it has cloned so far.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sweepgate.base.findings import Finding, Place
from sweepgate.check.shell_commands import Command, commands_in
from sweepgate.check.subject import Subject

_RULE = "shallow-checkout"

# What a shallow clone is taken to hold without naming it.
_ALWAYS_THERE = ("FETCH_HEAD", "main", "master")

_FILE_WITH_COMMANDS = re.compile(
    r"""
      .*\.(sh|slurm|dockerfile)                        # runners/launch.sh
    | (.*/)?Dockerfile[^/]*                            # docker/Dockerfile.rocm
    | (\.\./)?\.github/(workflows|actions)/.*\.ya?ml   # .github/workflows/build.yml
    """,
    re.IGNORECASE | re.VERBOSE,
)
# `git clone --depth 1 URL`, or `git -c advice.detachedHead=false -C aiter checkout v1`.
_GIT_COMMAND = re.compile(
    r"""
    \b git \s+
    (?: -c \s+ \S+ \s+ )*
    (?: -C \s+ (?P<folder> \S+ ) \s+ )?
    (?: -c \s+ \S+ \s+ )*
    (?P<verb> clone | fetch | checkout | switch | reset ) \b
    (?P<arguments> .* )
    """,
    re.VERBOSE,
)
# An option whose value is the next word: `--depth 1` or `-b v1`.
_OPTION_WITH_VALUE = re.compile(r"(?<!\S)(--depth|--branch|-[bBcj]|--jobs|--filter|--origin)\s+\S+")
# The start of a word such as `--quiet`, `>/dev/null` or `2>&1`.
_OPTION_OR_REDIRECTION = re.compile(r"-.|\d?>")
# What joins a ref to the rest of its word, as in `--branch=v1` or `+v1:local`.
_REF_SEPARATOR = re.compile(r"[:=+]")
# The next stage of a Dockerfile, `FROM ubuntu`, or the next job of a workflow, `runs-on: gpu`.
_ANOTHER_MACHINE = re.compile(r"\s*(FROM|runs-on:)\s")
# `cd aiter`, `pushd aiter` or `WORKDIR /app/aiter`.
_CHANGE_OF_FOLDER = re.compile(r"\b(?:cd|pushd|WORKDIR)\s+(?P<folder>\S+)")
# `pip install -r aiter/requirements.txt`, or `pip3 install -U --requirement=requirements.txt`.
_INSTALL = re.compile(r"\bpip[\d.]* install\b.*\s(?:-r|--requirement)[ =]?(?P<file>\S+)")


@dataclass
class _Clone:
    # The last part of its path.
    folder: str
    is_shallow: bool
    # Every word of the clone and of later fetches that might be a ref: what the repository is known to hold.
    refs: set[str]
    is_current_folder: bool = False
    is_checked_out: bool = False
    # The lines that have installed its requirements, while it waits for its first checkout.
    install_lines: list[int] = field(default_factory=list)


def findings(subject: Subject) -> Iterator[Finding]:
    for path in sorted(subject.project.tree.paths_with_github):
        if not can_hold_commands(path):
            continue
        source = (subject.root / path).read_bytes()
        # Most files clone nothing, and need no closer reading.
        if b"clone" in source:
            yield from checkout_faults(path, source)


def can_hold_commands(path: str) -> bool:
    """Whether a file is a script, a Dockerfile or a workflow that is still in use."""
    if "deprecated/" in path:
        return False
    return _FILE_WITH_COMMANDS.fullmatch(path) is not None


def checkout_faults(path: str, source: bytes) -> Iterator[Finding]:
    clones: list[_Clone] = []
    for command in commands_in(source):
        git = _GIT_COMMAND.search(command.text)
        if git:
            yield from _follow_git_command(git, Place(path, command.line), clones)
        else:
            _follow_other_command(command, clones)


def _follow_git_command(git: re.Match[str], place: Place, clones: list[_Clone]) -> list[Finding]:
    """Bring `clones` up to date. Returns what is wrong with the command, if it is a checkout."""
    verb = git["verb"]
    arguments = git["arguments"]
    operands = _operands(arguments)

    if verb == "clone":
        if operands:
            clone = _Clone(
                folder=_folder_name(operands[-1]),
                is_shallow="--depth" in arguments,
                refs=_possible_refs(arguments),
            )
            clones.append(clone)
        return []

    target = _find_clone(clones, git["folder"])
    if not target:
        return []

    if verb == "fetch":
        target.refs |= _possible_refs(arguments)
        if "--unshallow" in arguments or "--deepen" in arguments:
            target.is_shallow = False
        return []

    if not _moves_to_another_commit(operands, arguments):
        return []
    return _check_out(target, operands[0], place)


def _operands(arguments: str) -> list[str]:
    """The words of a git command that are neither options, nor their values, nor redirections."""
    words = _OPTION_WITH_VALUE.sub("", arguments).split()
    return [word for word in words if not _OPTION_OR_REDIRECTION.match(word)]


def _possible_refs(arguments: str) -> set[str]:
    """Every word, and every part of one, that could name a ref. `refs/tags/v1` also gives `v1`."""
    refs = set()
    for word in arguments.split():
        refs.add(word)
        refs.update(_REF_SEPARATOR.split(word))
        refs.add(word.rpartition("/")[2])
    return refs


def _folder_name(location: str) -> str:
    """`aiter`, for `/app/aiter/` as for `https://github.com/ROCm/aiter.git`."""
    last_part = location.rstrip("/").rpartition("/")[2]
    return last_part.removesuffix(".git")


def _find_clone(clones: list[_Clone], folder: str | None) -> _Clone | None:
    """The clone that `git -C folder` acts on. A command without `-C` is taken to mean the latest."""
    for clone in reversed(clones):
        if not folder or clone.folder == _folder_name(folder):
            return clone
    return None


def _moves_to_another_commit(operands: list[str], arguments: str) -> bool:
    """False for `git checkout -b mine`, `git checkout v1 -- file`, `git checkout .` and `git reset --hard HEAD`."""
    if not operands or " -- " in arguments:
        return False
    ref = operands[0]
    return ref != "." and not ref.startswith("HEAD")


def _check_out(clone: _Clone, ref: str, place: Place) -> list[Finding]:
    """Mark the clone as checked out, and return the faults that this checkout brings to light."""
    faults = []
    if not _has_ref(clone, ref):
        message = f"{clone.folder} is cloned with --depth, so it lacks `{ref}` unless that happens to be the tip"
        remedy = f"Run `git fetch --depth 1 origin {ref}` first, or use `overlay`."
        faults.append(place.error(_RULE, message, remedy))

    for line in clone.install_lines:
        message = f"the requirements of {clone.folder} are installed before `{ref}` is checked out"
        remedy = "Move the install below the checkout."
        faults.append(Place(place.file, line).error(_RULE, message, remedy))

    clone.is_checked_out = True
    clone.install_lines = []
    return faults


def _has_ref(clone: _Clone, ref: str) -> bool:
    if not clone.is_shallow or ref in _ALWAYS_THERE:
        return True
    return ref.removeprefix("origin/") in clone.refs


def _follow_other_command(command: Command, clones: list[_Clone]) -> None:
    """Bring `clones` up to date with a change of machine or of folder, or with an install."""
    if _ANOTHER_MACHINE.match(command.text):
        clones.clear()

    change_of_folder = _CHANGE_OF_FOLDER.search(command.text)
    install = _INSTALL.search(command.text)
    for clone in clones:
        if change_of_folder:
            clone.is_current_folder = _folder_name(change_of_folder["folder"]) == clone.folder
        if install and not clone.is_checked_out and _is_in_clone(install["file"], clone):
            clone.install_lines.append(command.line)


def _is_in_clone(file: str, clone: _Clone) -> bool:
    if clone.folder in file.split("/"):
        return True
    return clone.is_current_folder and not file.startswith("/")
