"""Paths against gitignore-style patterns, as the settings and CODEOWNERS write them."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec


def matching_paths(patterns: Iterable[str], paths: Iterable[str]) -> list[str]:
    spec = GitIgnoreSpec.from_lines(patterns)
    return [path for path in paths if spec.match_file(path)]
