"""Reads, works out and corrects the link from an entry to its pull request."""

import re
from collections.abc import Iterable

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import InputError
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.entries import WrittenEntry, read_entries
from sweepgate.config.document import parse
from sweepgate.config.project import Project

# In place of a link, this says that the run is to record the pull request itself.
AUTO = "auto"

# A link up to its number: `https://github.com/o/r/pull/`.
_LINK_PREFIX = re.compile(r"https?://[\w.:-]+(/[\w.-]+)*/pull/")
# `git@github.com:o/r.git` or `https://github.com/o/r`, whose repository is `o/r`.
_GITHUB_REMOTE = re.compile(r"github\.com[:/](?P<repository>[\w.-]+/[\w.-]+?)(\.git)?/?$")
# The field within its line, as in `  pr-link: XXX  # to do` or `- {"pr_link": 'XXX', description: x}`.
_LINK_FIELD = re.compile(
    r"""
    (?P<name> \b pr[-_]link ["']? \s* : )
    [ \t]*
    (?P<value>
        "[^"]*"
      | '[^']*'
        # Without quotes, it may be missing, and it ends before a comment, a comma or a closing brace.
      | (?: [^\s,}\#] (?: [^\s,}] | [ ](?![ ]*\#) )* )?
    )
    """,
    re.VERBOSE,
)


def link_of(entry: WrittenEntry) -> str:
    """The link as it is written, even in an entry that does not validate. Empty if there is none."""
    if not isinstance(entry.data, dict):
        return ""
    link = entry.data.get("pr-link") or entry.data.get("pr_link") or ""
    return str(link).strip()


def link_for(project: Project, pr: int | None) -> str:
    """The link to write into a new entry of pull request number `pr`.

    If the repository's address or the number is unknown, the link is `auto`, which is always right.
    """
    prefix = link_prefix(project, read_entries(project))
    if prefix and pr:
        return f"{prefix}{pr}"
    return AUTO


def link_prefix(project: Project, entries: list[WrittenEntry]) -> str | None:
    """A link up to its number. It comes from the newest link that the entries have, or else from the git remote."""
    for entry in reversed(entries):
        match = _LINK_PREFIX.match(link_of(entry))
        if match:
            return match[0]
    return _prefix_from_remote(project)


def _prefix_from_remote(project: Project) -> str | None:
    url = project.git.ask("remote", "get-url", "origin") or ""
    match = _GITHUB_REMOTE.search(url)
    if not match:
        return None
    return f"https://github.com/{match['repository']}/pull/"


def set_links(project: Project, entries: Iterable[WrittenEntry], link: str) -> list[WrittenEntry]:
    """Write a link into each of the entries, in the work tree, and leave every other byte as it is.

    An entry whose layout does not allow that is passed over. Returns the entries that were changed, from the top down.
    """
    # Working upwards, an inserted line moves no entry that is still to be edited.
    bottom_up = sorted(entries, key=lambda entry: entry.place().line, reverse=True)
    changed = []
    for entry in bottom_up:
        path = project.root / entry.document.file
        saved = SavedText.of(path.read_bytes(), str(path))
        edited = bytes(_with_link(saved, entry, link))
        if _differs_only_in_link(entry, edited, link):
            write_atomically(path, edited)
            changed.append(entry)
    changed.reverse()
    return changed


def _with_link(saved: SavedText, entry: WrittenEntry, link: str) -> SavedText:
    """The text of the entry's file, with the entry's link replaced, or added if it has no such field."""
    lines = saved.lines
    field_names = entry.data.keys()
    if "pr-link" in field_names or "pr_link" in field_names:
        index = entry.place("pr-link").line - 1
        lines[index] = _replace_link(lines[index], link)
    else:
        # The line on which the last field starts is known, and the line on which it ends is not. So insert above it.
        index = max(entry.data.lines.values(), default=1) - 1
        depth = len(lines[index]) - len(lines[index].lstrip(" "))
        indent = " " * depth
        lines.insert(index, f"{indent}pr-link: {link}{saved.newline}")
    return saved.with_text("".join(lines))


def _replace_link(line: str, link: str) -> str:
    field = _LINK_FIELD.search(line)
    if not field:
        return line
    replacement = f"{field['name']} {link}"
    # In `pr-link: # to do`, the match takes the space that must stand before the comment.
    if not field["value"] and not field[0].endswith(":"):
        replacement += " "
    return line[: field.start()] + replacement + line[field.end() :]


def _differs_only_in_link(entry: WrittenEntry, edited: bytes, link: str) -> bool:
    """Whether the edited file still parses, and holds the entry as it was but for the new link."""
    try:
        root = parse(entry.document.file, edited).root
    except InputError:
        return False

    field_name = "pr_link" if "pr_link" in entry.data else "pr-link"
    expected = entry.data | {field_name: link}
    found = root[entry.path[0]] if entry.path else root
    return bool(found == expected)
