"""The entries that were added between two commits, for someone who looks back and must get past old faults."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sweepgate.base.findings import InputError
from sweepgate.changelog.entries import Entry, WrittenEntry, read_entries
from sweepgate.changelog.files import located, pull_files
from sweepgate.changelog.new_entries import new_entries
from sweepgate.changelog.pulls import read_pull_entries
from sweepgate.config.project import Project


class Added(NamedTuple):
    entries: list[Entry]
    # How many more there are that do not validate.
    unreadable: int


class _Changelog(NamedTuple):
    """As one commit has it."""

    project: Project
    listed: list[WrittenEntry]
    # The name of each pull request's file, by its path.
    pull_names: dict[str, str]


@dataclass
class ChangelogOverTime:
    """Reads each commit's changelog once, however many pairs of commits it is asked about."""

    project: Project
    _by_commit: dict[str, _Changelog] = field(default_factory=dict)
    _by_pair: dict[tuple[str, str], Added] = field(default_factory=dict)

    def added_between(self, old_commit: str, new_commit: str) -> Added:
        """Raises InputError if the changelog file or a fragment cannot be parsed at either commit."""
        pair = (old_commit, new_commit)
        if pair not in self._by_pair:
            self._by_pair[pair] = _added(self._at(old_commit), self._at(new_commit))
        return self._by_pair[pair]

    def _at(self, commit: str) -> _Changelog:
        if commit not in self._by_commit:
            project = located(self.project.at(commit))
            self._by_commit[commit] = _Changelog(project, read_entries(project), pull_files(project))
        return self._by_commit[commit]


def _added(old: _Changelog, new: _Changelog) -> Added:
    # Files go by their names, which a move of the project folder keeps.
    old_names = set(old.pull_names.values())
    new_paths = [path for path, name in new.pull_names.items() if name not in old_names]
    written = new_entries(old.listed, new.listed, allow_rewrite=True)
    written += read_pull_entries(new.project, new_paths, new.listed)

    entries = []
    unreadable = 0
    for entry in written:
        try:
            entries.append(entry.read())
        except InputError:
            unreadable += 1
    return Added(entries, unreadable)
