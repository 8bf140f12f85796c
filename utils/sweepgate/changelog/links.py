"""Entries' links to their pull requests."""

import re
from collections.abc import Iterable

from sweepgate.base.files import write_atomically
from sweepgate.base.findings import InputError
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.entries import WrittenEntry, read_entries
from sweepgate.config.document import parse
from sweepgate.config.project import Project

AUTO = "auto"
PULL_REQUEST = r"(https?://\S+?/pull/)([1-9]\d{0,9})(?:[/#?]\S*)?"
_FIELD = re.compile(r"""(\bpr[-_]link["']?\s*:)[ \t]*("[^"]*"|'[^']*'|(?:[^\s,}#](?:[^\s,}]| (?! *#))*)?)""")


def link_of(entry: WrittenEntry) -> str:
    fields = entry.data if isinstance(entry.data, dict) else {}
    return str(fields.get("pr-link") or fields.get("pr_link") or "").strip()


def link_for(project: Project, pr: int | None) -> str:
    """From the newest link that the changelog has, else from the remote. `auto` is always right."""
    starts = (
        re.match(r"https?://[\w.:-]+(/[\w.-]+)*/pull/", link_of(entry)) for entry in reversed(read_entries(project))
    )
    start = next((match[0] for match in starts if match), None)
    remote = re.search(
        r"github\.com[:/]([\w.-]+/[\w.-]+?)(\.git)?/?$", project.git.ask("remote", "get-url", "origin") or ""
    )
    if remote and not start:
        start = f"https://github.com/{remote[1]}/pull/"
    return f"{start}{pr}" if start and pr else AUTO


def set_links(project: Project, entries: Iterable[WrittenEntry], link: str) -> list[WrittenEntry]:
    """Change only each link's own characters. Returns the entries that were mended."""
    mended = []
    for entry in sorted(entries, key=lambda entry: -entry.place().line):  # so that a new line moves no other
        path = project.git.root / entry.document.file
        saved = SavedText.of(path.read_bytes(), str(path))
        lines = saved.lines
        if {"pr-link", "pr_link"} & entry.data.keys():
            at = entry.place("pr-link").line - 1
            lines[at] = _FIELD.sub(
                lambda field: f"{field[1]} {link}{'' if field[2] or field[0][-1] == ':' else ' '}", lines[at], count=1
            )
        else:
            at = max(entry.data.lines.values(), default=1) - 1
            lines.insert(at, f"{re.sub(r'[^ ].*', '', lines[at], flags=re.S)}pr-link: {link}{saved.newline}")
        edited = bytes(saved.with_text("".join(lines)))
        if _has_only_new_link(entry, edited, link):
            write_atomically(path, edited)
            mended.append(entry)
    return mended[::-1]


def _has_only_new_link(entry: WrittenEntry, edited: bytes, link: str) -> bool:
    try:
        root = parse(entry.document.file, edited).root
    except InputError:
        return False
    name = "pr_link" if "pr_link" in entry.data else "pr-link"
    return bool((root[entry.path[0]] if entry.path else root) == entry.data | {name: link})
