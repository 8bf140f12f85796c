"""Sees to it that no file which a plan's jobs use is only a Git LFS pointer, before any of them starts."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from sweepgate.base.findings import usage_error
from sweepgate.base.git import Git
from sweepgate.base.lfs import pointer_at, pointers_in
from sweepgate.base.progress import Progress
from sweepgate.config.project import Project
from sweepgate.launch.content import code_lines, is_shell
from sweepgate.launch.reach.curves import Reach, Reaches
from sweepgate.launch.reuse.naming import Naming
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Plan

_REMEDY = "Install Git LFS, and run `git lfs install && git lfs pull`{where}. For a workflow, see docs/runners.md."
# `--include` takes patterns that commas part, and has no way to quote one. A `?` matches any of these.
_SPECIAL_IN_PATTERN = re.compile(r"[,*?\[\]\\ ]")


def provide_lfs_files(source: Project, plan: Plan, root: Path, progress: Progress) -> None:
    """Fetch the content of those pointers in `root`, the source's checkout. Raises InputError if that fails.

    A file that no job names is left alone: it may be large.
    """
    _warn_of_submodules(source, plan, root, progress)
    for name, key in _users(source, plan, root).items():
        file = root / name
        path = source.tree.in_repository(name)
        progress.event(f"fetching {path} from Git LFS")
        commit = source.tree.commit
        said = _fetch_into_copy(source.git, file, path) if commit else _fetch_into_work_tree(source.git, path)
        if pointer_at(file):
            message = f"{path} is needed by {key}, and is only a Git LFS pointer"
            if said:
                message += f" ({said})"
            where = f" with {commit[:12]} checked out" if commit else ""
            raise usage_error(message, _REMEDY.format(where=where))


def _uses_lfs(attributes: Path) -> bool:
    return attributes.is_file() and b"filter=lfs" in attributes.read_bytes()


def _users(source: Project, plan: Plan, root: Path) -> dict[str, str]:
    """By the path of each pointer that is used, the key of the first config that uses it."""
    paths = source.tree.paths
    attributes = [path for path in source.tree.repository_paths if os.path.basename(path) == ".gitattributes"]
    if not any(_uses_lfs(root / source.tree.from_repository(path)) for path in attributes):
        return {}
    pointers = {path for path in paths if pointer_at(root / path)}
    if not pointers:
        return {}

    reaches = Reaches(source.tree, source.runners)
    naming = Naming(root, source.tree)
    users: dict[str, str] = {}
    for job in plan.jobs:
        workspace = source.runners.site_of(job.curve.runner, curve=job.curve).workspace
        for name in sorted(_named_by(job.curve, reaches.of(job.curve), naming, workspace)):
            path = os.path.relpath((root / name).resolve(), root.resolve())  # it may be named through a link
            if path in pointers:
                users.setdefault(path, job.config_key)
    return users


def _named_by(curve: Curve, reach: Reach, naming: Naming, workspace: str) -> set[str]:
    """The files that a curve's code and settings name, alone or by their folder, such as a model or traces."""
    named = reach.files | naming.in_words([curve.model, *_texts_in(curve.as_data())], workspace)
    named |= naming.in_shell(reach.walk.text, "")
    for path in reach.walk.files:
        code = reach.walk.text_of(path)
        if is_shell(path, code):
            lines = [line for _, line in code_lines(code)]
            named |= naming.in_shell("\n".join(lines), path)
        elif path.endswith(".py"):
            named |= naming.in_python(code, path)
    return named


def _texts_in(value: object) -> Iterator[str]:
    """Those that look like a path. A bare word, such as an engine's name, is a folder's name only by chance."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _texts_in(item)
    elif isinstance(value, str) and ("/" in value or "." in value):
        yield value


def _warn_of_submodules(source: Project, plan: Plan, root: Path, progress: Progress) -> None:
    """Nothing tells whether a job needs what lies inside a submodule, so it gets its chance."""
    with_lfs = {folder for folder in source.tree.submodules if _uses_lfs(root / folder / ".gitattributes")}
    if not with_lfs:
        return
    reaches = Reaches(source.tree, source.runners)
    used = {folder for job in plan.jobs for folder in reaches.of(job.curve).walk.submodules}
    for folder in sorted(with_lfs & used):
        if pointers_in(root / folder):
            path = source.tree.in_repository(folder)
            progress.event(f"warning: the submodule {path} has Git LFS pointers; run `git lfs pull` in it")


def _fetch_into_work_tree(git: Git, path: str) -> str:
    """Returns what git said. It may succeed and leave the pointer, as it does before `git lfs install`."""
    done = git.call("lfs", "pull", f"--include=/{_SPECIAL_IN_PATTERN.sub('?', path)}", "--exclude=")
    return _summary(done.stderr or done.stdout)


def _fetch_into_copy(git: Git, target: Path, path: str) -> str:
    """Returns what git said. The content goes straight to the disk, as it may not fit in memory."""
    draft = target.with_name(f".{target.name}.lfs")
    with draft.open("wb") as file:
        done = git.call(
            "lfs", "smudge", "--", path, stdin=target.read_bytes(), env={"GIT_LFS_SKIP_SMUDGE": "0"}, stdout=file
        )
    if done.returncode:
        draft.unlink()
        return _summary(done.stderr)
    shutil.copymode(target, draft)
    draft.replace(target)
    return ""


def _summary(output: bytes) -> str:
    """Git LFS announces a download before it says what went wrong."""
    for line in output.decode(errors="replace").splitlines():
        if line.strip() and not line.startswith("Downloading "):
            return line.strip()
    return ""
