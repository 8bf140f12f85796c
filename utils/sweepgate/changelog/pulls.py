"""Reads the files of `perf-changelog/`. Each is one pull request's entry, and is named after its number."""

import os
from collections.abc import Collection

from sweepgate.base.findings import Finding, InputError, Place
from sweepgate.changelog.entries import WrittenEntry
from sweepgate.changelog.files import contents
from sweepgate.changelog.links import AUTO, link_prefix
from sweepgate.config.document import Document, Map, Seq, parse
from sweepgate.config.project import Project
from sweepgate.inferencex.layout.changelog import pull_number


def read_pull_entries(project: Project, paths: Collection[str], listed: list[WrittenEntry]) -> list[WrittenEntry]:
    """An entry for each of the files, even for one that cannot be read: its `read` then says why.

    `listed` holds the changelog's other entries, whose links tell the repository's address.
    """
    if not paths:
        return []
    prefix = _prefix_on_github() or link_prefix(project, listed) or "#"
    entries = []
    for path, data in contents(project.tree, paths).items():
        number = pull_number(path)
        link = f"{prefix}{number}" if number else AUTO
        entries.append(pull_entry(path, data, link))
    return entries


def pull_entry(path: str, data: bytes, link: str) -> WrittenEntry:
    try:
        document = parse(path, data)
    except InputError as error:
        return WrittenEntry(Document(path), (), None, link, tuple(error.findings))
    return WrittenEntry(document, (), document.root, link, tuple(_form_faults(document)))


def _prefix_on_github() -> str | None:
    """In a workflow the repository is known for certain. A fork's old links lead to the one that it was forked from."""
    repository = os.environ.get("GITHUB_REPOSITORY")
    if not repository:
        return None
    server = os.environ.get("GITHUB_SERVER_URL") or "https://github.com"
    return f"{server}/{repository}/pull/"


def _form_faults(document: Document) -> list[Finding]:
    root = document.root
    top = Place(document.file, 1)
    if root is None:
        return [top.error("schema", "this file holds no entry", "Write one with `sweepgate log add`, or remove it.")]
    if isinstance(root, Seq):
        remedy = "A pull request has one entry. Remove the `- ` before it, and start its fields at the left margin."
        return [top.error("schema", "expected one mapping, found a list", remedy)]
    if not isinstance(root, Map):
        return [top.error("schema", "expected one mapping", "Start the file with `config-keys:`.")]
    if "pr-link" in root or "pr_link" in root:
        message = "this file must have no `pr-link`, which follows from the file's name"
        return [document.place("pr-link").error("schema", message, "Remove the line.")]
    return []
