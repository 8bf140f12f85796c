"""Paths against gitignore-style patterns, as the settings and CODEOWNERS write them."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from sweepgate.config.tree import Tree
from sweepgate.inferencex.layout.folder import those_inside


def matching_paths(patterns: Iterable[str], paths: Iterable[str], folder: str = "") -> list[str]:
    """`paths` are from the repository's root. A pattern may start there, or at the project folder `folder`."""
    spec = GitIgnoreSpec.from_lines(patterns)
    matching = []
    for path in paths:
        checks = [spec.check_file(name) for name in {path, *those_inside(folder, [path])}]
        # As in gitignore, the last pattern that applies decides.
        last = max(checks, key=lambda check: -1 if check.index is None else check.index)
        if last.include:
            matching.append(path)
    return matching


def changed_files(base: Tree, head: Tree) -> list[str]:
    """What differs between two commits, from the repository's root, less what only moved with the project folder."""
    assert base.commit and head.commit
    changed = head.git.changed(base.commit, head.commit)
    if base.folder == head.folder:
        return changed

    only_moved = set()
    for path in (base.paths & head.paths) - head.changed_since(base):
        only_moved.update([base.in_repository(path), head.in_repository(path)])
    return [path for path in changed if path not in only_moved]
