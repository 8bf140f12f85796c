"""The states of a repository that a selection is read from."""

from functools import cached_property
from typing import TYPE_CHECKING

from sweepgate.base.findings import Finding
from sweepgate.changelog.change import ChangelogChange, changelog_change
from sweepgate.changelog.entries import WrittenEntry
from sweepgate.config.catalog import Catalog
from sweepgate.config.project import Project
from sweepgate.selection.selection import Selection

if TYPE_CHECKING:
    from sweepgate.plan.jobs import Change


class Sources:
    """The head, the base and what lies between them. Each is read when first needed, and only once.

    `catalog` stands in for the head's configs, for a caller that was told to read other files.
    """

    def __init__(self, project: Project, selection: Selection, catalog: Catalog | None = None) -> None:
        self.head = project.at(selection.head_ref) if selection.head_ref else project
        self._selection = selection
        self._catalog = catalog
        self._reads_other_files = catalog is not None

    def read_catalog(self) -> Catalog:
        if self._catalog is None:
            self.head.require_configs()
            self._catalog = self.head.catalog
        return self._catalog

    def unread_configs(self) -> list[Finding]:
        """Warnings about the head's master files that are not read. A caller that names its own files needs none."""
        return [] if self._reads_other_files else self.head.unread_configs()

    @cached_property
    def base(self) -> Project | None:
        """Where the head branched off. None if the selection names its configs and asks for no comparison."""
        selection = self._selection
        if selection.base_ref or selection.affected or selection.follows_changelog:
            return self.head.fork_point(selection.base_ref)
        return None

    @property
    def new_entries(self) -> list[WrittenEntry]:
        """The changelog entries that the head adds, if the selection goes by them."""
        return self._changelog.added

    @property
    def changelog_warnings(self) -> list[Finding]:
        """About files that look like entries, and are not among them."""
        return self._changelog.unread

    @cached_property
    def _changelog(self) -> ChangelogChange:
        if not self._selection.follows_changelog:
            return ChangelogChange(added=[], new_files=[], rewrites=[], unread=[])
        assert self.base
        change = changelog_change(self.base, self.head)
        change.refuse_errors(allow_rewrite=self._selection.allow_rewrite)
        return change

    @cached_property
    def changes(self) -> list["Change"]:
        """What differs from the base for each config, if there is a base."""
        from sweepgate.selection.affected import affected  # the drop-in scripts do not pay for it

        if not self.base:
            return []
        return affected(self.base, self.head)
