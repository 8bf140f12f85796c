"""Has the findings of any command name files that can be opened, whichever folder holds the project."""

from pathlib import Path

from sweepgate.base.findings import Finding
from sweepgate.base.git import Git
from sweepgate.config.places import from_repository_root
from sweepgate.config.tree import Tree
from sweepgate.inferencex.layout.folder import project_folder_on_disk


def as_shown(findings: list[Finding], subject: Tree | str | None) -> list[Finding]:
    """With each file of the project named from the repository's root. `subject` is as in `console.spoken_of`."""
    tree = _tree_of(subject)
    return from_repository_root(findings, tree) if tree else findings


def _tree_of(subject: Tree | str | None) -> Tree | None:
    """None if it is plain without asking git that the project folder is the root."""
    if isinstance(subject, Tree):
        return subject
    here = Path.cwd()
    if not subject and not any(project_folder_on_disk(folder) for folder in (here, *here.parents)):
        return None
    git = Git.around(here)
    return Tree(git, git.find_commit(subject) if subject else None)
