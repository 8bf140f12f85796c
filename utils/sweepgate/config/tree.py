"""A repository's files, as a commit or the work tree has them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sweepgate.base import limits
from sweepgate.base.git import Git

# One byte over the size limit is enough to refuse a huge file, without reading all of it.
_MOST_BYTES_READ = limits.FILE_BYTES + 1
# Outside a repository nothing says which files are ignored, so only these folders are listed.
_FOLDERS_WITHOUT_GIT = ("benchmarks", "configs", ".github")


def read_file(path: Path) -> bytes | None:
    """A file's content, cut off just over the size limit. None if there is no such file."""
    try:
        with path.open("rb") as file:
            return file.read(_MOST_BYTES_READ)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None


@dataclass(frozen=True)
class Tree:
    """All paths are relative to the repository's root."""

    git: Git
    commit: str | None = None  # None is the work tree

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every file. In the work tree that includes new files, and leaves out ignored and deleted ones."""
        if self.commit:
            return frozenset(self.git.files(self.commit))
        listed = self.git.work_files()
        if listed is None:
            listed = self._paths_without_git()
        return frozenset(path for path in listed if (self.git.root / path).is_file())

    def listing(self, folder: str) -> list[str]:
        """The paths of the files directly in a folder, sorted."""
        paths = []
        if self.commit:
            for path in self.paths:
                parent, _, _ = path.rpartition("/")
                if parent == folder:
                    paths.append(path)
        else:
            for child in (self.git.root / folder).glob("*"):
                if child.is_file():
                    paths.append(f"{folder}/{child.name}")
        return sorted(paths)

    def read(self, path: str) -> bytes | None:
        """Like `read_file`, from the commit if there is one."""
        if self.commit:
            return self.git.read(self.commit, path, _MOST_BYTES_READ)
        return read_file(self.git.root / path)

    def _paths_without_git(self) -> list[str]:
        root = self.git.root
        paths = []
        for folder in _FOLDERS_WITHOUT_GIT:
            for path in (root / folder).rglob("*"):
                paths.append(path.relative_to(root).as_posix())
        return paths
