"""A clone is followed by a checkout that cannot work, or by an install from the wrong commit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sweepgate.base.findings import Finding, Place
from sweepgate.check.subject import Subject
from sweepgate.launch.content import code_lines

_FILES = re.compile(r".*\.(sh|slurm|dockerfile)|(.*/)?Dockerfile[^/]*|\.github/(workflows|actions)/.*\.ya?ml", re.I)
_GIT = re.compile(
    r"\bgit\s+(?:-c\s+\S+\s+)*(?:-C\s+(\S+)\s+)?(?:-c\s+\S+\s+)*(clone|fetch|checkout|switch|reset)\b(.*)"
)
_OPTION_WITH_VALUE = re.compile(r"(?<!\S)(--depth|--branch|-[bBcj]|--jobs|--filter|--origin)\s+\S+")


@dataclass
class _Clone:
    folder: str
    shallow: bool
    # The words of the clone and of later fetches: what the repository is known to hold.
    holds: set[str]
    installs: list[int] = field(default_factory=list)
    entered: bool = False
    checked_out: bool = False


def findings(subject: Subject) -> Iterator[Finding]:
    for path in sorted(filter(_FILES.fullmatch, subject.project.tree.paths)):
        if "deprecated/" not in path and b"clone" in (source := (subject.root / path).read_bytes()):
            yield from _follow(path, source)


def _commands(source: bytes) -> Iterator[tuple[int, str]]:
    """Single commands, with `"${X}"`, `${{ x }}` and `$X` spelt alike."""
    held, start = "", 0
    for number, code in code_lines(source):
        code = re.sub(r"\$\{\{?\s*([^{}]*?)\s*\}?\}", r"$\1", code).replace('"', "").replace("'", "")
        for index, piece in enumerate(re.split(r"&&|\|\||[;|]", code)):
            if index:
                yield start, held
                held = ""
            start, held = start if held.strip() else number, f"{held} {piece.removesuffix(chr(92))}"
        if not code.endswith("\\"):
            yield start, held
            held = ""


def _follow(path: str, source: bytes) -> Iterator[Finding]:
    clones: list[_Clone] = []
    for line, command in _commands(source):
        if not (git := _GIT.search(command)):
            _note(command, line, clones)
            continue
        folder, verb, rest = git.groups()
        words = [word for word in _OPTION_WITH_VALUE.sub("", rest).split() if not re.match(r"-.|\d?>", word)]
        holds = {part for word in rest.split() for part in (word, *re.split("[:=+]", word), word.rpartition("/")[2])}
        if verb == "clone" and words:
            clones.append(_Clone(_name(words[-1]), "--depth" in rest, holds))
        elif clone := next((c for c in reversed(clones) if not folder or c.folder == _name(folder)), None):
            if verb == "fetch":
                clone.holds |= holds
                clone.shallow &= not re.search("--unshallow|--deepen", rest)
            elif words and " -- " not in rest and words[0] != "." and not words[0].startswith("HEAD"):
                yield from _checkout_faults(clone, words[0], Place(path, line))


def _note(command: str, line: int, clones: list[_Clone]) -> None:
    if re.match(r"\s*(FROM|runs-on:)\s", command):  # another machine
        clones.clear()
    for clone in clones:
        if move := re.search(r"\b(?:cd|pushd|WORKDIR)\s+(\S+)", command):
            clone.entered = _name(move[1]) == clone.folder
        install = re.search(r"\bpip[\d.]* install\b.*\s(?:-r|--requirement)[ =]?(\S+)", command)
        if (
            install
            and not clone.checked_out
            and (clone.folder in install[1].split("/") or (clone.entered and install[1][0] != "/"))
        ):
            clone.installs.append(line)


def _checkout_faults(clone: _Clone, ref: str, place: Place) -> Iterator[Finding]:
    if clone.shallow and ref not in ("FETCH_HEAD", "main", "master") and ref.removeprefix("origin/") not in clone.holds:
        message = f"{clone.folder} is cloned with --depth, so it lacks `{ref}` unless that happens to be the tip"
        yield place.error(
            "shallow-checkout", message, f"Run `git fetch --depth 1 origin {ref}` first, or use `overlay`."
        )
    for line in clone.installs:
        message = f"the requirements of {clone.folder} are installed before `{ref}` is checked out"
        yield Place(place.file, line).error("shallow-checkout", message, "Move the install below the checkout.")
    clone.checked_out, clone.installs = True, []


def _name(location: str) -> str:
    return location.rstrip("/").rpartition("/")[2].removesuffix(".git")
