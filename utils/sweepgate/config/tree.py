"""A repository's files, as a commit or the work tree has them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sweepgate.base import limits
from sweepgate.base.git import Git


def read_file(path: Path) -> bytes | None:
    """One byte more than the size limit at most, so that a huge file is refused without being read."""
    try:
        with path.open("rb") as file:
            return file.read(limits.FILE_BYTES + 1)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None


@dataclass(frozen=True)
class Tree:
    git: Git
    commit: str | None = None  # None is the work tree

    @cached_property
    def paths(self) -> frozenset[str]:
        root = self.git.root
        if self.commit:
            return frozenset(self.git.files(self.commit))
        listed = self.git.work_files()
        if listed is None:
            folders = (root / name for name in ("benchmarks", "configs", ".github"))
            listed = [path.relative_to(root).as_posix() for folder in folders for path in folder.rglob("*")]
        return frozenset(path for path in listed if (root / path).is_file())

    def listing(self, folder: str) -> list[str]:
        """The paths directly in a folder, by name."""
        if self.commit:
            return sorted(path for path in self.paths if path.rpartition("/")[0] == folder)
        return sorted(f"{folder}/{path.name}" for path in (self.git.root / folder).glob("*") if path.is_file())

    def read(self, path: str) -> bytes | None:
        if self.commit:
            return self.git.read(self.commit, path, limits.FILE_BYTES + 1)
        return read_file(self.git.root / path)
