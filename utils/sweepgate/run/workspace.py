"""A copy of the checkout for one run of an InferenceX script, and the keeping of what the script wrote there."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sweepgate.base.redaction import copy_without_secrets
from sweepgate.config.runners import Site
from sweepgate.run.session_logs import SessionLogs

_NOT_COPIED = {".git", ".venv", ".tools", "node_modules", "runs", "__pycache__"}
# A core dump is as large as the memory of the process that crashed. The last is a held script's signal to us.
_NOT_KEPT_PREFIXES = ("gpucore.", "core.", ".sweepgate-held")
# A script may download a draft model into its checkout.
_WEIGHTS_SUFFIXES = (".safetensors", ".gguf", ".pt", ".pth")


@contextmanager
def workspace_for(
    root: Path,
    site: Site,
    logs: SessionLogs,
    run_folder: Path,
    prepare: Callable[[Path], None] | None = None,
) -> Iterator[Path]:
    """Yield the folder to run the script in. Afterwards, each file that it wrote is in `logs.script_files`.

    These scripts write fixed names into their checkout, so each run gets its own copy of it. `prepare` may edit that.
    """
    # With no container to mount a copy, only the checkout itself can be at /workspace.
    in_place = not prepare and not site.runs_container and root == Path(site.workspace)
    if in_place:
        workspace = root
    else:
        workspace = copy_folder(logs)
        shutil.copytree(root, workspace, symlinks=True, ignore=partial(_left_out, run_folder))
    if prepare:
        prepare(workspace)

    before = _modification_times(workspace, run_folder)
    try:
        yield workspace
    finally:
        for path, modified in _modification_times(workspace, run_folder).items():
            if before.get(path) != modified:
                _keep(path, logs.script_files / path.relative_to(workspace))
        if not in_place:
            _remove(workspace)


@contextmanager
def scratch_for(logs: SessionLogs) -> Iterator[Path]:
    """Yield an empty folder for a recipe's files. Afterwards, those directly in it are in `logs.script_files`.

    Its subfolders are left out, because recipes keep caches and weights there.
    """
    scratch = copy_folder(logs)
    scratch.mkdir()
    try:
        yield scratch
    finally:
        for path in scratch.iterdir():
            if path.is_file() and not path.is_symlink():
                _keep(path, logs.script_files / path.name)
        _remove(scratch)


def _keep(path: Path, copy: Path) -> None:
    if path.name.startswith(_NOT_KEPT_PREFIXES) or path.suffix in _WEIGHTS_SUFFIXES:
        return
    with suppress(OSError):  # one unreadable file must not cost the others
        copy_without_secrets(path, copy)


def copy_folder(logs: SessionLogs) -> Path:
    """Where a session's copy of the checkout is. Afterwards it is there only if it could not be removed."""
    return logs.folder / "workspace"


def _remove(workspace: Path) -> None:
    """Some tools, such as Go, leave folders that even their owner may not write to."""
    for folder, subfolders, _ in os.walk(workspace):
        for name in subfolders:
            subfolder = Path(folder, name)
            with suppress(OSError):
                if not subfolder.is_symlink():
                    subfolder.chmod(stat.S_IRWXU)
    shutil.rmtree(workspace, ignore_errors=True)


def _left_out(run_folder: Path, folder: str, names: list[str]) -> set[str]:
    """Those of a folder's entries that are no part of the checkout. The run folder may lie inside it, or be it."""
    our_folders = (run_folder, run_folder / "servers")
    left_out = set()
    for name in names:
        if name in _NOT_COPIED or Path(folder, name) in our_folders:
            left_out.add(name)
    return left_out


def _modification_times(workspace: Path, run_folder: Path) -> dict[Path, int]:
    times = {}
    for folder, subfolders, file_names in os.walk(workspace):
        for name in _left_out(run_folder, folder, subfolders):
            subfolders.remove(name)  # which keeps the walk out of it
        for name in file_names:
            path = Path(folder, name)
            if path.is_file():
                times[path] = path.stat().st_mtime_ns
    return times
