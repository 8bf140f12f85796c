"""Keeps a result from naming a commit whose files are not those that ran.

A run from the work tree lasts hours, and bash reads a script as it goes.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from sweepgate.base.files import file_digest
from sweepgate.config.project import Project
from sweepgate.launch.steps import Step

# No commit is expected to hold a model or an installed environment.
_WEIGHTS = (".safetensors", ".gguf", ".pt", ".pth", ".bin")
_ENVIRONMENTS = (".venv/", ".tools/")


def files_of(steps: Iterable[Step], root: Path) -> dict[str, str]:
    """By path, the hash of each file of the checkout that a job's steps use."""
    hashes: dict[str, str] = {}
    for step in steps:
        hashes |= step.traces
        for path in step.reuse_key.files if step.reuse_key else ():
            if not path.endswith(_WEIGHTS) and not path.startswith(_ENVIRONMENTS):
                hashes[path] = _hash_of(root / path)
    return hashes


def edited(hashes: Mapping[str, str], root: Path) -> list[str]:
    return [path for path, expected in sorted(hashes.items()) if _hash_of(root / path) != expected]


def not_in_commit(paths: Iterable[str], source: Project) -> set[str]:
    """Those that git does not track, or that are links to such a file. A copy of a commit has none."""
    head = source.git.find_commit("HEAD")
    if source.tree.commit or not head:
        return set()
    inside = {path for path in paths if not Path(path).expanduser().is_absolute()}
    root = source.git.root.resolve()
    committed = source.git.files(head)
    lacking = set()
    for path in inside:
        in_repository = source.tree.in_repository(path)
        target = (root / in_repository).resolve()
        leads_to_other = target.is_relative_to(root) and str(target.relative_to(root)) not in committed
        if in_repository not in committed or leads_to_other:
            lacking.add(path)
    return lacking


def _hash_of(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return _hash_when(path, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _hash_when(path: Path, size: int, changed: int) -> str:
    return file_digest(path)
