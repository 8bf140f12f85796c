"""Findings name a project's files from its project folder. People and GitHub need them from the repository's root."""

import os
from collections.abc import Iterable
from dataclasses import replace

from sweepgate.base.findings import Finding
from sweepgate.config.tree import Tree


def from_repository_root(findings: Iterable[Finding], tree: Tree) -> list[Finding]:
    """A finding may also be about a file that was named on the command line, or about an artifact. That one stays."""
    shown = []
    for finding in findings:
        if tree.folder and _is_about_project(finding, tree):
            finding = replace(finding, file=tree.in_repository(finding.file))
        shown.append(finding)
    return shown


def _is_about_project(finding: Finding, tree: Tree) -> bool:
    path = finding.file
    if not path or os.path.isabs(path):
        return False
    if tree.in_repository(path) in tree.repository_paths or (tree.root / path).exists():
        return True
    if finding.rule == "missing-file" or os.path.exists(path):
        return False
    # What a change has deleted, or has yet to add, is known by its folder.
    top_folder, _, _ = path.partition("/")
    return any(other.startswith(f"{top_folder}/") for other in tree.paths)
