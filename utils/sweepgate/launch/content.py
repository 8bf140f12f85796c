"""What files say, without comments and formatting; and which files a script names. Nothing is executed."""

import ast
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from sweepgate.config.document import parse
from sweepgate.config.tree import Tree

# A path with an extension: `../patches/fix.py`, or the `/lib.sh` of `"$(dirname "$0")/lib.sh"`, but not `0.85`.
_FILE_NAME = re.compile(r"[\w.+/-]*\w\.[A-Za-z]\w*\b")
# A `#` that starts a word, and the rest of its line. The `#` of `${name#prefix}` or `$#` starts no comment.
_COMMENT = re.compile(r"(^|\s)#.*")
# What stands between two commands in a script that bash has printed.
_COMMAND_SEPARATOR = re.compile(rb"\n|; ")
# `#SBATCH --nodes=2`, which is a comment to bash and an option to Slurm.
_SBATCH_OPTION = re.compile(rb"^#SBATCH.*", re.MULTILINE)
# Where a container sees the repository.
_CONTAINER_ROOT = "/workspace/"


def meaning(path: str, data: bytes) -> object:
    """A value that is equal for two versions of a file that differ only in comments and formatting.

    Bash, Python, JSON and YAML are parsed. Any other file, and one that does not parse, is compared by its bytes,
    apart from line ends and white space at its end.
    """
    with suppress(ValueError, SyntaxError, RecursionError):
        if path.endswith(".sh"):
            return _bash_meaning(data)
        if path.endswith(".py"):
            return ast.dump(ast.parse(data))
        if path.endswith(".json"):
            return json.loads(data)
        if path.endswith((".yaml", ".yml")):
            return parse(path, data).root
    return data.replace(b"\r\n", b"\n").rstrip()


def _bash_meaning(source: bytes) -> tuple[list[bytes], list[bytes]]:
    """A script's commands and its Slurm options. Raises SyntaxError if bash cannot print the script.

    With `--pretty-print`, bash 5 prints a script back in its own layout and without comments. It runs none of it.
    """
    printed = subprocess.run(
        ["bash", "--pretty-print", "-O", "extglob", "/dev/stdin"],
        input=source,
        capture_output=True,
        env={"PATH": os.environ.get("PATH", os.defpath)},
    )
    if printed.returncode != 0:
        raise SyntaxError(printed.stderr)
    commands = [command for command in _COMMAND_SEPARATOR.split(printed.stdout) if command]
    return commands, _SBATCH_OPTION.findall(source)


def code_lines(data: bytes) -> Iterator[tuple[int, str]]:
    """Each line of shell-like text that holds code, as its number and its code without comment or indent."""
    lines = data.decode(errors="replace").split("\n")
    for number, line in enumerate(lines, start=1):
        code = _COMMENT.sub("", line).strip()
        if code:
            yield number, code


def files_named(text: str, near: str, tree: Tree) -> set[str]:
    """The repository's files whose names appear in a text. `near` is the path of the file that holds the text."""
    found = set()
    for name in set(_FILE_NAME.findall(text)):
        path = _find_file(name, near, tree.paths)
        if path:
            found.add(path)
    return found


def _find_file(name: str, near: str, paths: frozenset[str]) -> str | None:
    """The path that a name in a script most likely stands for, or None.

    A name is often built from variables, and then only its end can be read. So it is tried beside the script, then
    from the repository's root, and last as the end of any path, which counts if just one path ends that way.
    """
    folder = os.path.dirname(near)
    beside_script = os.path.normpath(f"{folder}/{name.lstrip('/')}")
    if beside_script in paths:
        return beside_script

    after_dots = name.rpartition("./")[2]
    ending = after_dots.removeprefix(_CONTAINER_ROOT).lstrip("/")
    if ending in paths:
        return ending

    same_name = _paths_by_file_name(paths).get(os.path.basename(name), [])
    same_ending = [path for path in same_name if path.endswith(f"/{ending}")]
    if len(same_ending) == 1:
        return same_ending[0]
    return None


@cache
def _paths_by_file_name(paths: frozenset[str]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for path in paths:
        index.setdefault(os.path.basename(path), []).append(path)
    return index


def files_used(script: str, tree: Tree) -> set[str]:
    """The script, the files that it names, and in turn those that any shell script among them names."""
    found = {script}
    unread = [script]
    while unread:
        for path in _files_named_in_code(unread.pop(), tree):
            if path not in found and path.endswith(".sh"):
                unread.append(path)
            found.add(path)
    return found


def _files_named_in_code(script: str, tree: Tree) -> set[str]:
    """A name that is only in a comment does not count."""
    source = tree.read(script) or b""
    code = "\n".join(line for _, line in code_lines(source))
    return files_named(code, script, tree)
