"""Places that keep plain files which are only ever added to: a folder, or a git branch."""

import errno
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import usage_error
from sweepgate.base.git import Git

_ADD = "`sweepgate history add`"
_ATTEMPTS = 30
_LONGEST_PAUSE_SECONDS = 2
_AUTHOR = {
    "GIT_AUTHOR_NAME": "sweepgate",
    "GIT_AUTHOR_EMAIL": "sweepgate@localhost",
    "GIT_COMMITTER_NAME": "sweepgate",
    "GIT_COMMITTER_EMAIL": "sweepgate@localhost",
}
# What git says when another writer moved the branch first.
_LOST_RACE = (b"fetch first", b"non-fast-forward", b"lock", b"failed to update ref")


# From a file's path in the store to its content. It raises OSError for one that cannot be read.
ReadFile = Callable[[str], bytes]


class Store(Protocol):
    def refresh(self) -> None:
        """Get what others have added."""

    def listing(self, folder: str) -> list[str]:
        """The paths of a folder's JSON files."""

    def reading(self) -> AbstractContextManager[ReadFile]:
        """Open the store for reading some files, one at a time."""

    def write(self, files: Mapping[str, bytes]) -> None:
        """Add files, given by their paths."""

    def why_empty(self) -> str:
        """For a store that lists no run: the cause and its remedy, in whole sentences."""

    def why_outdated(self) -> str:
        """The same if `refresh` could not get what others have added. It is otherwise empty."""


def store_at(place: str, git: Git, home: Path) -> Store:
    """`place` is `branch:NAME`, or a folder, which may be relative to `home`."""
    if place.startswith("branch:"):
        return Branch(git, place.removeprefix("branch:"))
    return Folder(home / Path(place).expanduser())


@dataclass(frozen=True)
class Folder:
    path: Path

    def refresh(self) -> None:
        pass

    def listing(self, folder: str) -> list[str]:
        if not (self.path / folder).is_dir():
            return []
        names = os.listdir(self.path / folder)
        return [f"{folder}/{name}" for name in names if name.endswith(".json") and not name.startswith(".")]

    @contextmanager
    def reading(self) -> Iterator[ReadFile]:
        yield lambda name: (self.path / name).read_bytes()

    def write(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            write_atomically(self.path / name, content)

    def why_empty(self) -> str:
        if not self.path.exists():
            return f"The folder {self.path} does not exist. Check its name, or store a run with {_ADD}."
        if not self.path.is_dir():
            return f"{self.path} is not a folder. To store a file of results in history, use {_ADD}."
        return f"The folder {self.path} holds no run that {_ADD} has stored."

    def why_outdated(self) -> str:
        return ""


@dataclass
class Branch:
    """A branch of `origin`, or a local one if there is no such remote. The work tree and the index are not touched."""

    git: Git
    name: str
    # What the last `refresh` learnt. None until then.
    _is_at_origin: bool | None = field(default=None, init=False)
    _fetch_error: str = field(default="", init=False)

    def refresh(self) -> None:
        if self._has_origin:
            self._fetch()
        self.__dict__.pop("_content_ids", None)

    def _fetch(self) -> None:
        listed = self.git.run("ls-remote", "origin", f"refs/heads/{self.name}")
        self._is_at_origin = bool(listed)
        self._fetch_error = ""
        if not listed:
            return
        done = self.git.call("fetch", "--quiet", "--no-tags", "origin", f"+refs/heads/{self.name}:{self._ref}")
        # A fetch also fails if another one, at the same time, has already done its work.
        if done.returncode and self.git.find_commit(self._ref) != listed.split()[0]:
            self._fetch_error = (
                done.stderr.decode(errors="replace").strip().partition("\n")[0].rstrip(".") or "no reason"
            )

    def why_empty(self) -> str:
        if self.git.find_commit(self._ref):
            return f"The branch {self.name} holds no run that {_ADD} has stored."
        if not self.git.ask("rev-parse", "--git-dir"):
            return f"It is the branch {self.name}, and this is not a git repository. Name a folder with --history."
        if not self._has_origin:
            return f"This repository has no branch {self.name}, and has no remote named origin. {_ADD} starts one."
        if self._is_at_origin is False:
            return f"The remote origin has no branch {self.name}. {_ADD} starts it."
        return f"The branch {self.name} has not been fetched. `sweepgate history list` fetches it, if origin has it."

    def why_outdated(self) -> str:
        if self._fetch_error:
            return f"The branch {self.name} could not be fetched, so its newest runs are missing: {self._fetch_error}."
        if self._is_at_origin is False and self._content_ids:
            return f"The remote origin no longer has the branch {self.name}, so this is what was last fetched."
        return ""

    def listing(self, folder: str) -> list[str]:
        return [path for path in self._content_ids if path.startswith(f"{folder}/") and path.endswith(".json")]

    @contextmanager
    def reading(self) -> Iterator[ReadFile]:
        # With no files there may be no repository either, and git would complain.
        reader = self.git.reading() if self._content_ids else nullcontext(lambda _: None)
        with reader as read_by_id:

            def read(name: str) -> bytes:
                content = read_by_id(self._content_ids[name])
                if content is None:
                    raise FileNotFoundError(errno.ENOENT, "git does not have its content")
                return content

            yield read

    def write(self, files: Mapping[str, bytes]) -> None:
        """A writer that loses the race for the branch builds its commit again, on the winner's."""
        blobs = {}
        for name, content in files.items():
            blobs[name] = self.git.run("hash-object", "-w", "--stdin", stdin=content)
        for attempt in range(_ATTEMPTS):
            self.refresh()
            parent = self.git.find_commit(self._ref)
            done = self._advance(parent, self._commit(parent, blobs))
            if done.returncode == 0:
                self.refresh()
                return
            if not any(words in done.stderr for words in _LOST_RACE):
                break
            # A random pause keeps the losers from meeting again.
            time.sleep(random.uniform(0, min(0.05 * 2**attempt, _LONGEST_PAUSE_SECONDS)))
        raise usage_error(f"cannot add to the branch {self.name}: {done.stderr.decode(errors='replace').strip()}")

    @cached_property
    def _content_ids(self) -> dict[str, str]:
        tip = self.git.find_commit(self._ref)
        return self.git.files(tip) if tip else {}

    @cached_property
    def _has_origin(self) -> bool:
        return bool(self.git.ask("remote", "get-url", "origin"))

    @property
    def _ref(self) -> str:
        if self._has_origin:
            return f"refs/remotes/origin/{self.name}"
        return f"refs/heads/{self.name}"

    def _commit(self, parent: str | None, blobs: dict[str, str]) -> str:
        """A commit with the parent's files and the new ones, built in an index of its own."""
        with tempfile.TemporaryDirectory() as scratch:
            env = _AUTHOR | {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.git.run("read-tree", parent or "--empty", env=env)
            for name, blob in blobs.items():
                self.git.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{name}", env=env)
            tree = self.git.run("write-tree", env=env)
            message = f"Add {', '.join(blobs)}"
            parents = ["-p", parent] if parent else []
            return self.git.run("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree, env=env)

    def _advance(self, parent: str | None, commit: str) -> "subprocess.CompletedProcess[bytes]":
        """Move the branch to a commit. This fails if the branch is no longer at the parent."""
        if self._has_origin:
            return self.git.call("push", "--quiet", "--no-verify", "origin", f"{commit}:refs/heads/{self.name}")
        return self.git.call("update-ref", self._ref, commit, parent or "")
