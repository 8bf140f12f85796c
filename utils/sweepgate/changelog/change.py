"""What a change does to the changelog, in all of its forms."""

import posixpath
from dataclasses import dataclass
from typing import NamedTuple

from sweepgate.base.findings import Finding, InputError, Place, faults_of
from sweepgate.changelog.entries import WrittenEntry, read_entries
from sweepgate.changelog.files import contents, edited_among, located, pull_files
from sweepgate.changelog.new_entries import new_entries, rewrite_errors
from sweepgate.changelog.pulls import pull_entry, read_pull_entries
from sweepgate.changelog.strays import Strays
from sweepgate.config.project import Project


@dataclass(frozen=True)
class ChangelogChange:
    # Those of the changelog file and its fragments, and then those of pull requests' files. An edited one counts.
    added: list[WrittenEntry]
    # Of those, the pull requests' files that the base does not have.
    new_files: list[WrittenEntry]
    # An error for each old entry that was edited or removed.
    rewrites: list[Finding]
    # About files that a plan would not see.
    unread: list[Finding]

    def findings(self, *, allow_rewrite: bool) -> list[Finding]:
        return self.unread if allow_rewrite else self.rewrites + self.unread

    def refuse_errors(self, *, allow_rewrite: bool) -> None:
        """Raise InputError if the new entries cannot be trusted to say all that the change asks for."""
        findings = self.findings(allow_rewrite=allow_rewrite)
        if any(finding.severity == "error" for finding in findings):
            raise InputError(*findings)


class _PullFiles(NamedTuple):
    new: list[str]
    # Merged files whose entry now says something else.
    reworded: list[str]
    # An error for each merged file that is not as it was.
    rewrites: list[Finding]


def changelog_change(base: Project, head: Project) -> ChangelogChange:
    """Raises InputError if either side's changelog file or fragments cannot be read."""
    return compare(base, head, read_entries(base), read_entries(head))


def compare(base: Project, head: Project, old: list[WrittenEntry], new: list[WrittenEntry]) -> ChangelogChange:
    """For a caller that already has `read_entries` of both sides. No merged pull request's file is parsed."""
    added = new_entries(old, new, allow_rewrite=True)
    # If as many are left as were there, each has been found again.
    rewrites = rewrite_errors(old, new) if len(new) - len(added) < len(old) else []

    files = _compare_pull_files(located(base), located(head))
    new_files = read_pull_entries(head, files.new, new)
    added += read_pull_entries(head, files.reworded, new) + new_files
    unread = Strays(head).touched_since(base) + _ignored_by_git(head, added)
    return ChangelogChange(added, new_files, rewrites + files.rewrites, unread)


def all_entries(project: Project) -> list[WrittenEntry]:
    """Every entry, the oldest first. This reads every file."""
    listed = read_entries(project)
    return listed + pull_entries(project, listed)


def pull_entries(project: Project, listed: list[WrittenEntry]) -> list[WrittenEntry]:
    """Those of all pull requests' files, for a caller that already has `read_entries`."""
    return read_pull_entries(project, pull_files(located(project)), listed)


def _compare_pull_files(base: Project, head: Project) -> _PullFiles:
    old_path_by_name = {name: path for path, name in pull_files(base).items()}
    name_by_path = pull_files(head)
    base_paths = {}
    for path, name in name_by_path.items():
        if name in old_path_by_name:
            base_paths[path] = old_path_by_name.pop(name)
    edited = edited_among(base.tree, head.tree, base_paths)
    removed = [head.tree.from_repository(base.tree.in_repository(path)) for path in old_path_by_name.values()]

    errors = [_rewrite_error(path, "edited") for path in edited]
    errors += [_rewrite_error(path, "renamed or deleted") for path in removed]

    old = contents(base.tree, [base_paths[path] for path in edited])
    reworded = []
    for path, data in contents(head.tree, edited).items():
        if not _says_the_same(path, old[base_paths[path]], data):
            reworded.append(path)
    new = [path for path in name_by_path if path not in base_paths]
    return _PullFiles(new, reworded, errors)


def _says_the_same(path: str, old: bytes, new: bytes) -> bool:
    """Whether an edit touches only comments and layout. Where it is allowed, it then asks for no measurement."""
    before = pull_entry(path, old, link="none")
    after = pull_entry(path, new, link="none")
    return not faults_of(after.read) and not new_entries([before], [after], allow_rewrite=True)


def _rewrite_error(path: str, what_happened: str) -> Finding:
    message = f"{posixpath.basename(path)} belongs to a merged pull request, and was {what_happened}"
    remedy = "Restore it and add a new file instead. For a revert, pass --allow-rewrite."
    return Place(path, 1).error("changelog-rewrite", message, remedy)


def _ignored_by_git(head: Project, added: list[WrittenEntry]) -> list[Finding]:
    """Such an entry is planned here, and never reaches the pull request."""
    tree = head.tree
    warnings = []
    for path in dict.fromkeys(entry.document.file for entry in added):
        if tree.in_repository(path) not in tree.repository_paths:
            message = f"git ignores {tree.in_repository(path)}, so a pull request would not have its entry"
            remedy = "Add it with `git add --force`, or correct .gitignore."
            warnings.append(Place(path, 1).warning("unread-changelog", message, remedy))
    return warnings
