"""A repository's files, as a commit or the work tree has them."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sweepgate.base import limits
from sweepgate.base.files import digest
from sweepgate.base.git import Git
from sweepgate.inferencex.layout import folder as layout

# One byte over the size limit is enough to refuse a huge file, without reading all of it.
_MOST_BYTES_READ = limits.FILE_BYTES + 1
# Outside a repository nothing says which files are ignored, so only these folders are listed.
_FOLDERS_WITHOUT_GIT = ("benchmarks", "configs", ".github")
# A submodule, as `git ls-tree` or `git ls-files --stage` lists it.
_POINTER = re.compile(r"160000 (?:commit )?(?P<commit>\w+)(?: \d)?\t(?P<folder>.+)")


def read_file(path: Path) -> bytes | None:
    """A file's content, cut off just over the size limit. None if there is no such file."""
    try:
        with path.open("rb") as file:
            return file.read(_MOST_BYTES_READ)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None


@dataclass(frozen=True)
class Tree:
    """The files of the project folder. All paths are relative to it, and it may differ from commit to commit.

    `read` and `listing` also reach the rest of the repository, by a path that `from_repository` gives.
    """

    git: Git
    commit: str | None = None  # None is the work tree

    @cached_property
    def folder(self) -> str:
        """The project folder's path from the repository's root. It is empty for the root itself."""
        if self.commit:
            return layout.project_folder(self.repository_paths.__contains__)
        return layout.project_folder_on_disk(self.git.root)

    @property
    def root(self) -> Path:
        """The project folder on disk. For a commit's files, see `checked_out`."""
        return self.git.root / self.folder

    def in_repository(self, path: str) -> str:
        """One of this tree's paths as git and GitHub name it."""
        return layout.in_repository(self.folder, path)

    def from_repository(self, path: str) -> str:
        """This tree's path for one from the repository's root, such as `.github/workflows`."""
        return layout.from_repository(self.folder, path)

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every file. In the work tree that includes new files, and leaves out ignored and deleted ones."""
        return frozenset(layout.those_inside(self.folder, self.repository_paths))

    @property
    def paths_with_github(self) -> frozenset[str]:
        """`paths`, and the files under `.github/`, which serve the project wherever its folder is."""
        under_github = [path for path in self.repository_paths if path.startswith(".github/")]
        return self.paths.union(map(self.from_repository, under_github))

    @cached_property
    def repository_paths(self) -> frozenset[str]:
        """Like `paths`, for the whole repository and from its root."""
        if self.commit:
            return frozenset(self.content_ids.keys() - self._submodule_pointers.keys())
        listed = self.git.work_files()
        if listed is None:
            listed = self._paths_without_git()
        return frozenset(path for path in listed if (self.git.root / path).is_file())

    @cached_property
    def content_ids(self) -> dict[str, str]:
        """Git's id of each file's content, by its path from the repository's root. Only a commit has them."""
        assert self.commit
        return self.git.files(self.commit)

    @cached_property
    def submodules(self) -> dict[str, str]:
        """By each submodule's folder, the commit that it is at.

        In the work tree that is the commit which is checked out there, with a hash of any edits to its tracked files.
        """
        states = {}
        for folder in layout.those_inside(self.folder, self._submodule_pointers):
            states[folder] = self._submodule_pointers[self.in_repository(folder)]
            # In a submodule that was never fetched, git would answer for the repository around it.
            if self.commit or not (self.root / folder / ".git").exists():
                continue
            submodule = Git(self.root / folder)
            states[folder] = submodule.find_commit("HEAD") or states[folder]
            edits = submodule.ask("diff-index", "--patch", "--binary", "HEAD")
            if edits:
                states[folder] += f"+{digest(edits)}"
        return states

    @cached_property
    def _submodule_pointers(self) -> dict[str, str]:
        """By the path from the repository's root."""
        if self.commit:
            return self._pointers("ls-tree", "-rdz", "--full-tree", self.commit)
        return self._pointers("ls-files", "-z", "--stage")

    def _pointers(self, *command: str) -> dict[str, str]:
        pointers = {}
        for row in (self.git.ask(*command) or "").split("\0"):
            pointer = _POINTER.fullmatch(row)
            if pointer:
                pointers[pointer["folder"]] = pointer["commit"]
        return pointers

    def listing(self, folder: str) -> list[str]:
        """The paths of the files directly in a folder, sorted."""
        paths = []
        if self.commit:
            wanted = self.in_repository(folder)
            for path in self.repository_paths:
                parent, _, _ = path.rpartition("/")
                if parent == wanted:
                    paths.append(self.from_repository(path))
        else:
            for child in (self.root / folder).glob("*"):
                if child.is_file():
                    paths.append(f"{folder}/{child.name}")
        return sorted(paths)

    def read(self, path: str) -> bytes | None:
        """Like `read_file`, from the commit if there is one."""
        if not self.commit:
            return read_file(self.root / path)
        if path not in self._already_read:  # each reading starts a git process, and a commit never changes
            self._already_read[path] = self.git.read(self.commit, self.in_repository(path), _MOST_BYTES_READ)
        return self._already_read[path]

    def read_once(self, path: str) -> bytes:
        """A file as it was when first asked for, like `paths`. A missing file reads as an empty one."""
        if path not in self._already_read:
            self._already_read[path] = self.read(path)
        return self._already_read[path] or b""

    def changed_since(self, base: "Tree") -> set[str]:
        """The files that were added, edited or removed since a commit. A move of the project folder changes none."""
        assert base.commit
        if base.folder == self.folder:
            if self.commit:
                changed = self.git.changed(base.commit, self.commit)
            else:
                changed = [*self.git.edited(base.commit), *self.git.untracked()]
            return set(layout.those_inside(self.folder, changed))

        old_files = f"{base.commit}:{base.folder}"
        if self.commit:
            differing = set(self.git.changed(old_files, f"{self.commit}:{self.folder}"))
        else:
            differing = set(layout.those_inside(self.folder, self.git.edited_as_if_in(self.folder, old_files)))
            differing |= self.paths - base.paths
            differing |= self.submodules.keys() - base.submodules.keys()
        return {path for path in differing if not layout.stays_at_root(path)}

    def take_scripts_from(self, copy: Path) -> None:
        """Read the shell scripts from a folder that holds this tree's files, which spares a git process for each."""
        for path in self.paths:
            if path.endswith(".sh") and not (copy / path).is_symlink():
                self._already_read[path] = read_file(copy / path)

    @cached_property
    def _already_read(self) -> dict[str, bytes | None]:
        return {}

    def _paths_without_git(self) -> list[str]:
        paths = []
        for folder in _FOLDERS_WITHOUT_GIT:
            for path in (self.root / folder).rglob("*"):
                paths.append(path.relative_to(self.git.root).as_posix())
        return paths
