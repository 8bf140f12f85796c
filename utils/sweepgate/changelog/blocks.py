"""A changelog as blocks of text, one per entry, so that entries move with their comments and layout."""

import re
import textwrap
from typing import Any, NamedTuple

from sweepgate.base.findings import InputError, Place
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.entries import entries_in
from sweepgate.config.document import parse


class Block(NamedTuple):
    data: Any
    text: str


def blocks_of(file: str, saved: SavedText) -> tuple[str, list[Block]]:
    """What stands before the first entry, and the entries. Together they are the whole text."""
    entries, lines = entries_in(parse(file, bytes(saved)), fragment=True), saved.lines
    if entries and not entries[0].path:  # a fragment that holds one bare entry
        body = textwrap.indent("".join(line for line in lines if line.rstrip() != "---"), "  ")
        return "", [Block(entries[0].data, re.sub(r"(?m)^  (?=[^\s#])", "- ", body, count=1))]
    starts: list[int] = []
    for entry in entries:
        start = entry.place().line - 1
        while start and not lines[start].lstrip().startswith("-"):
            start -= 1
        while start and starts and lines[start - 1].strip()[:1] in ("", "#"):
            start -= 1
        starts.append(start)
    ends = [*starts[1:], len(lines)]
    blocks = [Block(e.data, "".join(lines[a:b])) for e, a, b in zip(entries, starts, ends, strict=False)]
    return "".join(lines[: starts[0]]) if starts else saved.text, blocks


def append_blocks(file: str, saved: SavedText, added: list[Block]) -> SavedText:
    """Refuses unless the result reads as the old entries followed by the new."""
    _, old = blocks_of(file, saved)
    if not old:
        saved = saved.with_text(re.sub(r"(?m)^\[ *\] *\r?$\n?", "", saved.text))
    dash = re.search(r"(?m)^( *)-", old[0].text) if old else None
    for block in added:
        gap = "\n" if saved.text.strip() and not re.search(r"\n\s*\n$", saved.text) else ""
        text = textwrap.dedent(block.text.replace("\r\n", "\n")).strip("\n") + "\n"
        saved = saved.appended(gap + textwrap.indent(text, dash[1] if dash else ""))
    try:
        whole = [block.data for block in blocks_of(file, saved)[1]] == [block.data for block in (*old, *added)]
    except InputError:
        whole = False
    if not whole:
        remedy = "Write it as a plain list, with `- config-keys:` for each entry and no `...` line."
        raise InputError(Place(file, 1).error("changelog-layout", "entries cannot be appended to this file", remedy))
    return saved
