"""Files that look like part of the changelog and are not read. Passed over, they would let a change in unmeasured."""

import os
import posixpath
from collections.abc import Container
from pathlib import Path

from sweepgate.base.findings import Finding, Place
from sweepgate.changelog.files import edited_among, folders_of, located, pull_files, uses_pull_files
from sweepgate.config.project import CHANGELOG, Project
from sweepgate.config.tree import Tree
from sweepgate.inferencex.layout import changelog as names

_RULE = "unread-changelog"


class Strays:
    """Those of one state of a repository. Inside this class, paths are from the repository's root."""

    def __init__(self, project: Project) -> None:
        # With `--changelog-file`, the usual changelog may be another workflow's.
        self._is_only_changelog = project.changelog_file == CHANGELOG
        self._project = located(project)
        self._tree = project.tree
        self._folders = tuple(f"{self._tree.in_repository(folder)}/" for folder in folders_of(self._project))
        self._paths = self._find()

    def warnings(self, but_for: Container[str] = ()) -> list[Finding]:
        """One for each folder that has any, as a folder that was left behind can hold thousands."""
        paths_by_folder: dict[str, list[str]] = {}
        for path in self._paths:
            if self._place(path).file not in but_for:
                paths_by_folder.setdefault(posixpath.dirname(path), []).append(path)

        warnings = []
        for first, *others in paths_by_folder.values():
            more = f", nor are {len(others)} more in its folder" if others else ""
            message = f"{first} is not read as part of the changelog{more}"
            warnings.append(self._place(first).warning(_RULE, message, self._remedy(first)))
        return warnings

    def touched_since(self, base: Project) -> list[Finding]:
        """A finding for each that the change adds or edits. An old one is somebody else's, and blocks nothing."""
        added = []
        base_paths = {}
        for path in self._paths:
            before = _path_in_base(path, base.tree, self._tree)
            if before:
                base_paths[self._tree.from_repository(path)] = base.tree.from_repository(before)
            else:
                added.append(path)
        edited = [self._tree.in_repository(path) for path in edited_among(base.tree, self._tree, base_paths)]

        findings = []
        for path in sorted(added + edited):
            verb = "edits" if path in edited else "adds"
            message = f"this change {verb} {path}, which is not read as part of the changelog"
            finding = self._place(path).error(_RULE, message, self._remedy(path))
            findings.append(finding if self._is_meant_as_changelog(path) else finding.as_warning())
        return findings

    def _find(self) -> list[str]:
        project = self._project
        read = {project.changelog_file, *project.fragment_files, *pull_files(project)}
        read = {self._tree.in_repository(path) for path in read}

        strays = []
        for path in {*self._tree.repository_paths, *self._on_disk()} - read:
            if not self._is_suspect(path):
                continue
            if not names.holds_no_entry(path) and names.original_of_backup(path) not in read:
                strays.append(path)
        return sorted(strays)

    def _is_suspect(self, path: str) -> bool:
        if path.startswith(self._folders):
            return True
        if not self._is_only_changelog or not names.has_changelog_name(path):
            return False
        return names.is_meant_as_changelog(path) or path.lower().endswith((".yaml", ".yml"))

    def _is_meant_as_changelog(self, path: str) -> bool:
        return path.startswith(self._folders) or names.is_meant_as_changelog(path)

    def _on_disk(self) -> list[str]:
        """The work tree's files of such a name. Git's list lacks those that it ignores, and links that lead nowhere."""
        if self._tree.commit:
            return []
        root = self._tree.git.root
        found = []
        for top in names.possible_project_folders():
            is_other_repository = top and (root / top / ".git").exists()
            if is_other_repository:
                continue
            for child in (root / top).glob("*"):
                if names.has_changelog_name(child.name):
                    found += _files_at(child, root)
        return found

    def _place(self, path: str) -> Place:
        return Place(self._tree.from_repository(path), 1)

    def _remedy(self, path: str) -> str:
        pulls, fragments = self._folders
        if path.startswith(fragments):
            where = f"An entry is a .yaml file directly in {fragments}."
        elif path.startswith(pulls) or uses_pull_files(self._project):
            where = f"An entry is the file {pulls}N.yaml, where N is its pull request's number."
        else:
            where = f"Entries are in {self._tree.in_repository(self._project.changelog_file)}."
        return f"{where} Move it there, or remove it."


def _files_at(path: Path, root: Path) -> list[str]:
    """The file, or those below the folder, each as a path from the root."""
    if not path.is_dir():
        return [path.relative_to(root).as_posix()]
    files = []
    for folder, _, file_names in os.walk(path):
        parent = Path(folder).relative_to(root).as_posix()
        files += [f"{parent}/{name}" for name in file_names]
    return files


def _path_in_base(path: str, base: Tree, head: Tree) -> str | None:
    """A file is still the same one if the change only moves it from one layout's place to the other's."""
    if path in base.repository_paths:
        return path
    moved_from = names.in_other_layout(path)
    if moved_from in base.repository_paths and moved_from not in head.repository_paths:
        return moved_from
    return None
