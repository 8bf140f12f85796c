"""Every call to git. Plumbing commands only, so that users' settings cannot change an answer."""

import io
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from sweepgate.base.findings import did_you_mean, usage_error

_FETCH_MORE = "This clone is shallow. Run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."


@dataclass(frozen=True)
class Git:
    root: Path
    # Extra variables for every call, such as credentials.
    env: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def around(cls, folder: Path) -> "Git":
        """The repository that holds a folder. Outside any, the folder stands for its root."""
        top = cls(folder).ask("rev-parse", "--show-toplevel")
        return cls(Path(top) if top else folder.resolve())

    def call(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", **self.env, **(env or {})}
        try:
            return subprocess.run(["git", "-C", self.root, *args], input=stdin, capture_output=True, env=environment)
        except FileNotFoundError:
            raise usage_error("git is not installed", "Install it and put it on PATH.") from None

    def ask(self, *args: str) -> str | None:
        """The command's output, or None if it fails."""
        done = self.call(*args)
        return None if done.returncode else os.fsdecode(done.stdout).rstrip("\n")

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        done = self.call(*args, stdin=stdin, env=env)
        if done.returncode:
            raise usage_error(f"`git {args[0]}` failed in {self.root}: {done.stderr.decode(errors='replace').strip()}")
        return os.fsdecode(done.stdout).rstrip("\n")

    def find_commit(self, ref: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, ref: str) -> str:
        if commit := self.find_commit(ref):
            return commit
        refs = self.run("for-each-ref", "--format=%(refname:short)").split()
        if ref and not ref.strip("0"):
            remedy = "GitHub sends all zeros for a branch's first push. Pass the default branch instead."
        elif self._is_shallow():
            remedy = _FETCH_MORE
        else:
            remedy = did_you_mean(ref, refs, "Fetch it, or check its spelling.")
        raise usage_error(f"`{ref}` is not a commit in this repository", remedy)

    def merge_base(self, base_ref: str, head_commit: str) -> str:
        if commit := self.ask("merge-base", self.commit(base_ref), head_commit):
            return commit
        remedy = _FETCH_MORE if self._is_shallow() else "Pass the branch that this one started from."
        raise usage_error(f"`{base_ref}` shares no history with {head_commit[:12]}", remedy)

    def default_branch(self) -> str:
        for ref in ("origin/HEAD", "origin/main", "origin/master", "main", "master"):
            if self.find_commit(ref):
                return self.ask("rev-parse", "--abbrev-ref", ref) or ref
        raise usage_error("found no default branch to compare with", "Pass --base-ref, or name config keys.")

    def empty_tree(self) -> str:
        if not self.ask("rev-parse", "--git-dir"):
            raise usage_error(f"{self.root} is not in a git repository", "Run `git init`, or name config keys.")
        return self.run("hash-object", "-t", "tree", "--stdin")

    def files(self, commit: str) -> dict[str, str]:
        """Each path of a commit, with the id of its content."""
        rows = (row.split("\t", 1) for row in self.run("ls-tree", "-rz", "--full-tree", commit).split("\0") if row)
        return {path: about.split()[2] for about, path in rows}

    def work_files(self) -> list[str] | None:
        """Tracked and unignored paths, or None outside a repository."""
        listing = self.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return None if listing is None else [path for path in listing.split("\0") if path]

    def read(self, commit: str, path: str, most: int = -1) -> bytes | None:
        """Up to `most` bytes of a file at a commit, following links."""
        command = ["git", "-C", str(self.root), "cat-file", "--batch", "--follow-symlinks"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
            assert git.stdin and git.stdout
            git.stdin.write(os.fsencode(f"{commit}:{path}\n"))
            git.stdin.close()
            *_, kind, size = git.stdout.readline().split()
            return git.stdout.read(int(size) if most < 0 else min(int(size), most)) if kind == b"blob" else None

    def read_all(self, commit: str) -> dict[str, bytes]:
        files = self.files(commit)
        stream = io.BytesIO(
            self.call("cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in files.values()).encode()).stdout
        )
        return {path: stream.read(int(stream.readline().split()[2]) + 1)[:-1] for path in files}

    def edited(self, commit: str, *paths: str) -> list[str]:
        """Tracked files under `paths` whose work-tree content differs from the commit's."""
        listing = self.ask("diff", "--name-only", "--no-renames", "--no-relative", "-z", commit, "--", *paths)
        return [path for path in (listing or "").split("\0") if path]

    def changed(self, base: str, head: str) -> list[str]:
        return [path for path in self.run("diff-tree", "-r", "-z", "--name-only", base, head).split("\0") if path]

    def message(self, commit: str) -> str:
        return self.run("cat-file", "commit", commit).partition("\n\n")[2]

    def untracked(self, *paths: str) -> list[str]:
        listing = self.ask("ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
        return [path for path in (listing or "").split("\0") if path]

    def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files into a folder, leaving this repository's index alone."""
        folder.mkdir(parents=True, exist_ok=True)
        index = folder.resolve() / ".sweepgate-index"
        env = {"GIT_INDEX_FILE": str(index)}
        self.run("read-tree", commit, env=env)
        self.run("checkout-index", "--all", "--force", f"--prefix={index.parent}/", env=env)
        index.unlink()

    def _is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"
