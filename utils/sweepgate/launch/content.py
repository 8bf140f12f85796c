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

_FILE_NAME = re.compile(r"[\w.+/-]*\w\.[A-Za-z]\w*\b")


def _pretty_print(source: bytes) -> "subprocess.CompletedProcess[bytes]":
    """Bash prints the script back in its own layout. It runs none of it."""
    command = ["bash", "--pretty-print", "-O", "extglob", "/dev/stdin"]
    return subprocess.run(command, input=source, capture_output=True, env={"PATH": os.environ.get("PATH", os.defpath)})


def meaning(path: str, data: bytes) -> object:
    """Equal for two versions of a file that differ only in comments and formatting."""
    with suppress(ValueError, SyntaxError, RecursionError):
        if path.endswith(".sh") and not (parsed := _pretty_print(data)).returncode:
            return [line for line in re.split(rb"\n|; ", parsed.stdout) if line], re.findall(rb"(?m)^#SBATCH.*", data)
        if path.endswith(".py"):
            return ast.dump(ast.parse(data))
        if path.endswith(".json"):
            return json.loads(data)
        if path.endswith((".yaml", ".yml")):
            return parse(path, data).root
    return data.replace(b"\r\n", b"\n").rstrip()


def code_lines(data: bytes) -> Iterator[tuple[int, str]]:
    """Numbered lines of shell-like text, with comments dropped."""
    for number, line in enumerate(data.decode(errors="replace").split("\n"), 1):
        if code := re.sub(r"(^|\s)#.*", "", line).strip():
            yield number, code


def files_named(text: str, near: str, tree: Tree) -> set[str]:
    """A name is often built from variables, so a path counts if it ends in what is written."""
    found: set[str] = set()
    for name in set(_FILE_NAME.findall(text)):
        beside = os.path.normpath(f"{os.path.dirname(near)}/{name.lstrip('/')}")
        ending = name.rpartition("./")[2].removeprefix("/workspace/").lstrip("/")
        exact = [path for path in (beside, ending) if path in tree.paths][:1]
        endings = [path for path in _by_name(tree.paths).get(os.path.basename(name), ()) if path.endswith(f"/{ending}")]
        found.update(exact or (endings if len(endings) == 1 else ()))
    return found


def files_used(script: str, tree: Tree) -> set[str]:
    """The script, the files that it names, and those that they name."""
    found, waiting = {script}, [script]
    while waiting:
        named = _named_by(waiting.pop(), tree) - found
        found |= named
        waiting += [path for path in named if path.endswith(".sh")]
    return found


def _named_by(script: str, tree: Tree) -> set[str]:
    return files_named("\n".join(code for _, code in code_lines(tree.read(script) or b"")), script, tree)


@cache
def _by_name(paths: frozenset[str]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for path in paths:
        index.setdefault(os.path.basename(path), []).append(path)
    return index
