"""Which files make up a changelog, and which of them a change has touched.

There may be thousands. So they are compared by git's ids where that is possible, and one git process reads the rest.
"""

import posixpath
from collections.abc import Collection, Iterable, Mapping

from sweepgate.config.project import Project, fragment_folder
from sweepgate.config.tree import Tree
from sweepgate.inferencex.layout import changelog as names


def located(project: Project) -> Project:
    """The project, with the changelog that counts as its own.

    A move of the project folder may take two pull requests. In between, the changelog lies where the project does not.
    """
    if has_changelog(project):
        return project
    tree = project.tree
    other_path = names.in_other_layout(tree.in_repository(project.changelog_file))
    other = Project(tree, tree.from_repository(other_path))
    # Only files that git knows count: a clone of another project may lie there.
    has_known_file = other_path in tree.repository_paths
    has_known_folder = any(tree.in_repository(path) in tree.repository_paths for path in pull_files(other))
    return other if has_known_file or has_known_folder else project


def has_changelog(project: Project) -> bool:
    """Whether there is a changelog in any of its forms."""
    tree = project.tree
    if tree.in_repository(project.changelog_file) in tree.repository_paths:
        return True
    if not tree.commit and (project.root / project.changelog_file).is_file():
        return True
    return bool(project.fragment_files) or uses_pull_files(project)


def uses_pull_files(project: Project) -> bool:
    """Whether each pull request is to add a file of its own. A README in the folder is enough to say so."""
    for path in project.tree.listing(names.pull_folder(project.changelog_file)):
        if names.is_pull_file(path) or names.holds_no_entry(path):
            return True
    return False


def pull_files(project: Project) -> dict[str, str]:
    """The name of each pull request's file, by its path. They are in the order of their numbers, with drafts last."""
    listed = project.tree.listing(names.pull_folder(project.changelog_file))
    paths = [path for path in listed if names.is_pull_file(path)]
    paths.sort(key=lambda path: names.pull_number(path) or float("inf"))
    return {path: posixpath.basename(path) for path in paths}


def folders_of(project: Project) -> tuple[str, str]:
    """The two folders whose files are entries."""
    return names.pull_folder(project.changelog_file), fragment_folder(project.changelog_file)


def without_changelog(paths: Iterable[str], changelog: str) -> set[str]:
    """The paths that are no part of that changelog, in any of its forms."""
    folders = (f"{names.pull_folder(changelog)}/", f"{fragment_folder(changelog)}/")
    return {path for path in paths if path != changelog and not path.startswith(folders)}


def contents(tree: Tree, paths: Collection[str]) -> dict[str, bytes]:
    """The content of many files, by path. One that is missing reads as an empty one."""
    if not tree.commit or not paths:
        return {path: tree.read(path) or b"" for path in paths}
    with tree.git.reading() as read:
        return {path: read(tree.content_ids[tree.in_repository(path)]) or b"" for path in paths}


def edited_among(base: Tree, head: Tree, base_paths: Mapping[str, str]) -> list[str]:
    """Of some files of the head, those whose content is not the base's. `base_paths` says where the base has each."""
    if not base_paths:
        return []
    assert base.commit
    edited_on_disk = set() if head.commit else set(head.git.edited(base.commit))

    suspects = []
    for path, base_path in base_paths.items():
        now = head.in_repository(path)
        before = base.in_repository(base_path)
        if head.commit:
            may_differ = head.content_ids[now] != base.content_ids[before]
        else:
            may_differ = now != before or now in edited_on_disk
        if may_differ:
            suspects.append(path)

    old = contents(base, [base_paths[path] for path in suspects])
    new = contents(head, suspects)
    # Git may have converted the line ends on its way out.
    return [path for path in suspects if new[path].splitlines() != old[base_paths[path]].splitlines()]
