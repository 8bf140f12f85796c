"""Places that keep plain files which are only ever added to: a folder, or a git branch."""

import random
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import usage_error
from sweepgate.base.git import Git

_ATTEMPTS = 30
_AUTHOR = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "sweepgate"), ("EMAIL", "sweepgate@localhost"))
}


class Store(Protocol):
    def refresh(self) -> None:
        """Get what others have added."""

    def read(self) -> dict[str, bytes]: ...

    def write(self, name: str, content: bytes) -> None: ...


def store_at(place: str, git: Git) -> Store:
    """`branch:NAME`, or a folder."""
    if place.startswith("branch:"):
        return Branch(git, place.removeprefix("branch:"))
    return Folder(git.root / Path(place).expanduser())


@dataclass(frozen=True)
class Folder:
    path: Path

    def refresh(self) -> None:
        pass

    def read(self) -> dict[str, bytes]:
        return {file.relative_to(self.path).as_posix(): file.read_bytes() for file in self.path.glob("*/*.json")}

    def write(self, name: str, content: bytes) -> None:
        write_atomically(self.path / name, content)


@dataclass(frozen=True)
class Branch:
    """On `origin` if there is one. Neither the work tree nor the index is touched."""

    git: Git
    name: str

    @property
    def _shared(self) -> bool:
        return bool(self.git.ask("remote", "get-url", "origin"))

    @property
    def _ref(self) -> str:
        return f"refs/remotes/origin/{self.name}" if self._shared else f"refs/heads/{self.name}"

    def refresh(self) -> None:
        if self._shared and self.git.run("ls-remote", "origin", f"refs/heads/{self.name}"):
            self.git.call("fetch", "--quiet", "--no-tags", "origin", f"+refs/heads/{self.name}:{self._ref}")

    def read(self) -> dict[str, bytes]:
        tip = self.git.find_commit(self._ref)
        return self.git.read_all(tip) if tip else {}

    def write(self, name: str, content: bytes) -> None:
        """A writer that loses the race builds its commit again on the winner's."""
        blob = self.git.run("hash-object", "-w", "--stdin", stdin=content)
        for attempt in range(_ATTEMPTS):
            self.refresh()
            parent = self.git.find_commit(self._ref)
            commit = self._commit(parent, name, blob)
            if self._shared:
                done = self.git.call("push", "--quiet", "--no-verify", "origin", f"{commit}:refs/heads/{self.name}")
            else:
                done = self.git.call("update-ref", self._ref, commit, parent or "")
            if not done.returncode:
                self.refresh()
                return
            if not any(
                word in done.stderr for word in (b"fetch first", b"non-fast-forward", b"lock", b"failed to update ref")
            ):
                break
            time.sleep(random.uniform(0, min(0.05 * 2**attempt, 2)))
        raise usage_error(f"cannot add to the branch {self.name}: {done.stderr.decode(errors='replace').strip()}")

    def _commit(self, parent: str | None, name: str, blob: str) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            env = _AUTHOR | {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.git.run("read-tree", parent or "--empty", env=env)
            self.git.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}", env=env)
            tree = self.git.run("write-tree", env=env)
            return self.git.run(
                "commit-tree", "--no-gpg-sign", *(["-p", parent] if parent else []), "-m", f"Add {name}", tree, env=env
            )
