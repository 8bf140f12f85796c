"""Who owns a file, by the repository's CODEOWNERS."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sweepgate.base.text import decode
from sweepgate.config.tree import Tree
from sweepgate.github.paths import matching_paths

# In the order in which GitHub looks.
_LOCATIONS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")

# A user such as "@someone" or a team such as "@org/serving". An owner's email address cannot be mentioned.
_MENTION = re.compile(r"@[\w-]+(/[\w.-]+)?")


@dataclass(frozen=True)
class Rule:
    """One line of CODEOWNERS. A rule without owners leaves its files unowned."""

    pattern: str
    owners: list[str]

    def covers(self, path: str) -> bool:
        patterns = [self.pattern]
        if self.pattern.endswith("/*"):
            # Unlike in gitignore, `docs/*` does not reach into subfolders.
            patterns.append(f"!{self.pattern}/**")
        return bool(matching_paths(patterns, [path]))


@dataclass(frozen=True)
class CodeOwners:
    rules: list[Rule]

    @classmethod
    def read(cls, tree: Tree) -> "CodeOwners":
        for location in _LOCATIONS:
            content = tree.read(tree.from_repository(location))
            if content:
                return cls.parse(decode(content, "CODEOWNERS"))
        return cls(rules=[])

    @classmethod
    def parse(cls, text: str) -> "CodeOwners":
        rules = []
        for line in text.splitlines():
            without_comment = line.partition("#")[0]
            words = without_comment.split()
            if words:
                rules.append(Rule(pattern=words[0], owners=words[1:]))
        return cls(rules)

    def owners_of(self, paths: Iterable[str]) -> list[str]:
        """The users and teams that own any of these files, sorted."""
        owners: set[str] = set()
        for path in paths:
            owners.update(self._owners_of_file(path))
        return sorted(owner for owner in owners if _MENTION.fullmatch(owner))

    def _owners_of_file(self, path: str) -> list[str]:
        """The last rule that covers the file wins."""
        for rule in reversed(self.rules):
            if rule.covers(path):
                return rule.owners
        return []
