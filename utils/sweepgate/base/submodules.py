"""A repository's submodules: where their objects lie, writing their files, and fetching them."""

import os
from dataclasses import dataclass
from pathlib import Path

from sweepgate.base.git import Git

_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Submodule:
    """A submodule as one commit of its parent has it."""

    path: str
    # As `.gitmodules` calls it. It stays the same when the folder moves, and git keeps the objects under it.
    name: str
    commit: str


def submodules_at(git: Git, commit: str) -> list[Submodule]:
    names = {}
    settings = git.ask("config", "--blob", f"{commit}:.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")
    if not settings:
        return []
    for setting in settings.split("\0"):
        key, _, path = setting.partition("\n")
        names[path] = key.removeprefix("submodule.").removesuffix(".path")

    submodules = []
    for row in git.run("ls-tree", "-rdz", "--full-tree", commit).split("\0"):
        about, _, path = row.partition("\t")
        if about.startswith(_SUBMODULE_MODE):
            submodules.append(Submodule(path, names.get(path, path), about.split()[-1]))
    return submodules


def export_submodules(git: Git, commit: str, folder: Path) -> list[str]:
    """Write the files of a commit's submodules, and of theirs, into its copy in `folder`. Nothing is fetched.

    Returns the paths of those whose commit is not on this machine. Their folders stay empty.
    """
    return _export(git, commit, folder, git.root, fetch=False)


def fetch_into_copy(git: Git, commit: str, folder: Path, path: str) -> list[str]:
    """Like `export_submodules` for the one at `path`, but a clone that lacks its commit asks its own remote for it."""
    return _export(git, commit, folder, git.root, fetch=True, only=path)


def make_repository_in_copy(git: Git, commit: str, folder: Path, path: str) -> None:
    """Make the exported submodule at `path` a repository of its own, whose HEAD is the commit that `commit` pins."""
    for submodule in submodules_at(git, commit):
        target = folder / submodule.path
        if submodule.path != path or (target / ".git").exists():
            continue
        clone = _clone_with_commit(_clones(git, submodule, git.root, target), submodule.commit, fetch=False)
        if not clone:
            continue
        # Named outright, as a hook's environment would point git at the user's own repository.
        copy = Git(target, {**git.env, "GIT_DIR": str(target / ".git"), "GIT_WORK_TREE": str(target)})
        copy.run("init", "--quiet")
        copy.run("fetch", "--quiet", "--depth=1", clone.env["GIT_DIR"], submodule.commit)
        copy.run("update-ref", "--no-deref", "HEAD", submodule.commit)


def _export(git: Git, commit: str, folder: Path, work_tree: Path, *, fetch: bool, only: str = "") -> list[str]:
    missing = []
    for submodule in submodules_at(git, commit):
        if only and submodule.path != only:
            continue
        target = folder / submodule.path
        clone = _clone_with_commit(_clones(git, submodule, work_tree, target), submodule.commit, fetch=fetch)
        if not clone:
            missing.append(submodule.path)
            continue
        clone.export(submodule.commit, target)
        for nested in _export(clone, submodule.commit, target, work_tree / submodule.path, fetch=fetch):
            missing.append(f"{submodule.path}/{nested}")
    return missing


def _clones(parent: Git, submodule: Submodule, work_tree: Path, target: Path) -> list[Git]:
    """The repositories on this machine that may hold a submodule's objects, each set to work in `target`."""
    git_folders = [work_tree / submodule.path / ".git"]
    # A name comes from a commit, and must not lead out of git's own folder.
    if ".." not in Path(submodule.name).parts and not os.path.isabs(submodule.name):
        # These differ in a linked work tree, which can borrow from the main one.
        for own_folder in parent.run("rev-parse", "--git-dir", "--git-common-dir").splitlines():
            git_folders.append(parent.root / own_folder / "modules" / submodule.name)

    clones = []
    for git_folder in dict.fromkeys(git_folders):
        if git_folder.exists():
            target.mkdir(parents=True, exist_ok=True)
            env = {**parent.env, "GIT_DIR": str(git_folder.resolve()), "GIT_WORK_TREE": str(target.resolve())}
            clones.append(Git(target, env))
    return clones


def _clone_with_commit(clones: list[Git], commit: str, *, fetch: bool) -> Git | None:
    for clone in clones:
        if _has_files_of(clone, commit):
            return clone
    if not fetch:
        return None
    for clone in clones:
        # With this variable, git allows only the protocols that it allows for `git submodule`.
        clone.call("fetch", "--no-recurse-submodules", "origin", commit, env={"GIT_PROTOCOL_FROM_USER": "0"})
        if clone.find_commit(commit):
            return clone
    return None


def _has_files_of(clone: Git, commit: str) -> bool:
    """A partial clone would quietly download what it lacks. With `--missing`, it says so instead."""
    objects = clone.ask("rev-list", "--objects", "--no-walk", "--missing=print", commit)
    if not objects:
        return False
    return not any(line.startswith("?") for line in objects.splitlines())


def unfetched(git: Git, path: str) -> list[str]:
    """The paths of the work tree's submodule at `path`, and of those inside it, whose folder is empty."""
    folder = git.root / path
    if not folder.is_dir() or not any(folder.iterdir()):
        return [path]
    if not (folder / ".git").exists():  # its files were put there by other means
        return []
    missing = []
    inner = Git(folder, git.env)
    for nested in submodules_at(inner, "HEAD"):
        missing += [f"{path}/{name}" for name in unfetched(inner, nested.path)]
    return missing


def fetch_into_work_tree(git: Git, path: str) -> str:
    """Clone what is `unfetched` at `path`, and move nothing that is checked out. Returns git's complaint, if any."""
    for missing in unfetched(git, path):
        parent = Git.around((git.root / missing).parent)
        inside_parent = os.path.relpath(git.root / missing, parent.root)
        done = parent.call("submodule", "--quiet", "update", "--init", "--recursive", "--checkout", "--", inside_parent)
        if done.returncode:
            return done.stderr.decode(errors="replace").strip()
    return ""
