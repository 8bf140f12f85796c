"""Every call to git. Plumbing commands only, so that users' settings cannot change an answer."""

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from sweepgate.base.findings import did_you_mean, usage_error
from sweepgate.base.lfs import fill_from_store

FETCH_MORE = "This clone is shallow. Run `git fetch --unshallow`, or set `fetch-depth: 0` on actions/checkout."
# In the order in which they are tried.
_USUAL_DEFAULT_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
# Reading must not lock the index against the user's own git, and nobody is there to type a password.
_UNATTENDED = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}


@dataclass(frozen=True)
class Git:
    """A repository. `call`, `ask` and `run` take any git command, and differ in what a failure does."""

    root: Path
    # Extra variables for every call, such as credentials.
    env: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def around(cls, folder: Path) -> "Git":
        """The repository that holds a folder. Outside any, the folder stands for its root."""
        top = cls(folder).ask("rev-parse", "--show-toplevel")
        if top:
            return cls(Path(top))
        return cls(folder.resolve())

    def call(
        self,
        *args: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        stdout: BinaryIO | None = None,
    ) -> "subprocess.CompletedProcess[bytes]":
        """The finished process, whether or not the command failed. With `stdout`, its output goes to that file."""
        environment = {**os.environ, **_UNATTENDED, **self.env}
        if env:
            environment.update(env)
        try:
            return subprocess.run(
                ["git", "-C", self.root, *args],
                input=stdin,
                stdout=stdout or subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
            )
        except FileNotFoundError:
            raise usage_error("git is not installed", "Install it and put it on PATH.") from None

    def ask(self, *args: str) -> str | None:
        """The command's output, or None if it fails."""
        done = self.call(*args)
        if done.returncode:
            return None
        return _as_text(done.stdout)

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        """The command's output. If it fails, an InputError passes on what git said."""
        done = self.call(*args, stdin=stdin, env=env)
        if done.returncode:
            complaint = done.stderr.decode(errors="replace").strip()
            raise usage_error(f"`git {args[0]}` failed in {self.root}: {complaint}")
        return _as_text(done.stdout)

    def find_commit(self, ref: str) -> str | None:
        """The full id of the commit that a ref names, or None."""
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def commit(self, ref: str) -> str:
        """Like `find_commit`, but an unknown ref is refused with its likeliest cause."""
        commit = self.find_commit(ref)
        if commit:
            return commit

        refs = self.run("for-each-ref", "--format=%(refname:short)").split()
        if set(ref) == {"0"}:
            remedy = "GitHub sends all zeros for a branch's first push. Pass the default branch instead."
        elif self.is_shallow():
            remedy = FETCH_MORE
        else:
            remedy = did_you_mean(ref, refs, "Fetch it, or check its spelling.")
        raise usage_error(f"`{ref}` is not a commit in this repository", remedy)

    def merge_base(self, base_ref: str, head_commit: str) -> str:
        """The commit at which the head branched from the base."""
        commit = self.ask("merge-base", self.commit(base_ref), head_commit)
        if commit:
            return commit
        remedy = FETCH_MORE if self.is_shallow() else "Pass the branch that this one started from."
        raise usage_error(f"`{base_ref}` shares no history with {head_commit[:12]}", remedy)

    def default_branch(self) -> str:
        """Such as `origin/main`. The remote's branch goes before a local one, which may be behind."""
        for ref in _USUAL_DEFAULT_BRANCHES:
            if self.find_commit(ref):
                return self.ask("rev-parse", "--abbrev-ref", ref) or ref
        raise usage_error("found no default branch to compare with", "Pass --base-ref, or name config keys.")

    def empty_tree(self) -> str:
        """The id of a tree with no files, which can stand for the state before the first commit."""
        if not self.ask("rev-parse", "--git-dir"):
            raise usage_error(f"{self.root} is not in a git repository", "Run `git init`, or name config keys.")
        return self.run("hash-object", "-t", "tree", "--stdin")

    def message(self, commit: str) -> str:
        raw_commit = self.run("cat-file", "commit", commit)
        _headers, _, message = raw_commit.partition("\n\n")
        return message

    def files(self, commit: str) -> dict[str, str]:
        """Each path of a commit, with the id of its content."""
        listing = self.run("ls-tree", "-rz", "--full-tree", commit)
        content_ids = {}
        for row in _split_at_nul(listing):
            about, path = row.split("\t", 1)
            _mode, _kind, content_id = about.split()
            content_ids[path] = content_id
        return content_ids

    def work_files(self) -> list[str] | None:
        """The work tree's tracked paths and those that are not ignored, or None outside a repository."""
        listing = self.ask("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        if listing is None:
            return None
        return _split_at_nul(listing)

    def untracked(self, *paths: str) -> list[str]:
        """Files under `paths` that are neither tracked nor ignored."""
        listing = self.ask("ls-files", "-z", "--others", "--exclude-standard", "--", *paths)
        return _split_at_nul(listing or "")

    def edited(self, commit: str, *paths: str) -> list[str]:
        """Tracked files under `paths` whose content in the work tree differs from the commit's."""
        listing = self.ask("diff", "--name-only", "--no-renames", "--no-relative", "-z", commit, "--", *paths)
        return _split_at_nul(listing or "")

    def edited_as_if_in(self, folder: str, tree: str) -> list[str]:
        """Like `edited`, if the files of `tree`, such as `COMMIT:FOLDER`, had been committed in `folder`."""
        import tempfile  # here, so that the planner does not pay for it

        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index"}
            self.run("read-tree", f"--prefix={folder}/" if folder else "--reset", tree, env=env)
            # A new index knows no file's size and time, so all would count as edited until git has read them.
            self.call("update-index", "-q", "--refresh", env=env)
            return _split_at_nul(self.run("diff-files", "--name-only", "-z", env=env))

    def changed(self, base: str, head: str) -> list[str]:
        """The paths that differ between two commits, or two trees such as `COMMIT:FOLDER`."""
        listing = self.run("diff-tree", "-r", "-z", "--name-only", base, head)
        return _split_at_nul(listing)

    def read(self, commit: str, path: str, most: int = -1) -> bytes | None:
        """A file's content at a commit, following links, or None if there is no such file.

        With `most`, no more than that many bytes are read, however large the file is.
        """
        command = ["git", "-C", str(self.root), "cat-file", "--batch", "--follow-symlinks"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
            assert git.stdin and git.stdout
            git.stdin.write(os.fsencode(f"{commit}:{path}\n"))
            git.stdin.close()

            # For a file, git answers `ID blob SIZE` and then the content.
            kind, size = git.stdout.readline().split()[-2:]
            if kind != b"blob":
                return None
            wanted = int(size)
            if most >= 0:
                wanted = min(wanted, most)
            return git.stdout.read(wanted)

    @contextmanager
    def reading(self) -> Iterator[Callable[[str], bytes | None]]:
        """A function that gives the content of a file by its id, or None. One git process serves all its calls."""
        command = ["git", "-C", str(self.root), "cat-file", "--batch"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:

            def read(content_id: str) -> bytes | None:
                assert git.stdin and git.stdout
                git.stdin.write(f"{content_id}\n".encode())
                git.stdin.flush()
                # The answer is a line `ID KIND SIZE`, the content and a line feed; or a line `ID missing`.
                header = git.stdout.readline().split()
                if len(header) != 3:
                    return None
                content = git.stdout.read(int(header[2]))
                git.stdout.read(1)
                return content

            yield read

    def export(self, commit: str, folder: Path) -> None:
        """Write a commit's files into a folder, leaving this repository's index alone.

        Nothing is downloaded: a file in Git LFS stays a pointer unless its content is on this machine.
        """
        folder.mkdir(parents=True, exist_ok=True)
        folder = folder.resolve()
        index = folder / ".sweepgate-index"
        env = {"GIT_INDEX_FILE": str(index), "GIT_LFS_SKIP_SMUDGE": "1"}
        self.run("read-tree", commit, env=env)
        self.run("checkout-index", "--all", "--force", f"--prefix={folder}/", env=env)
        index.unlink()
        fill_from_store(folder, self.root / self.run("rev-parse", "--git-common-dir"))

    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"


def _as_text(output: bytes) -> str:
    """Output holds paths, so it is decoded as the system decodes them."""
    return os.fsdecode(output).rstrip("\n")


def _split_at_nul(listing: str) -> list[str]:
    """With `-z`, git ends each item with a NUL and does not quote unusual paths."""
    return [item for item in listing.split("\0") if item]
