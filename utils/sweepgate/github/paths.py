"""Paths against gitignore-style patterns, as settings and CODEOWNERS write them."""

import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from sweepgate.base.text import decode
from sweepgate.config.tree import Tree


def matching_paths(patterns: Iterable[str], paths: Iterable[str]) -> list[str]:
    return list(filter(GitIgnoreSpec.from_lines(patterns).match_file, paths))


def owners_of(paths: Iterable[str], tree: Tree) -> list[str]:
    """Users and teams. For each path, the last matching line of CODEOWNERS wins."""
    data = next(filter(None, (tree.read(f"{folder}CODEOWNERS") for folder in (".github/", "", "docs/"))), b"")
    rules = [words for line in decode(data, "CODEOWNERS").splitlines() if (words := line.partition("#")[0].split())]

    def covers(pattern: str, path: str) -> bool:
        # Unlike in gitignore, `docs/*` does not reach into subfolders.
        return bool(matching_paths([pattern, f"!{pattern}/**"] if pattern.endswith("/*") else [pattern], [path]))

    owners = (next((rule[1:] for rule in reversed(rules) if covers(rule[0], path)), []) for path in paths)
    return sorted({name for names in owners for name in names if re.fullmatch(r"@[\w-]+(/[\w.-]+)?", name)})
