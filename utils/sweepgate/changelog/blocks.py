"""A changelog as blocks of text, one per entry, so that entries move with their comments and layout."""

import re
import textwrap
from typing import Any, NamedTuple

from sweepgate.base.findings import InputError, Place
from sweepgate.base.saved_text import SavedText
from sweepgate.changelog.entries import WrittenEntry, entries_in
from sweepgate.config.document import parse

# Two spaces that start a line and are followed by a field, not by a comment: those of `  config-keys: [a]`.
_FIELD_INDENT = re.compile(r"^  (?=[^\s#])", re.MULTILINE)
# A line that holds only `[]`, as in a changelog with no entry yet.
_EMPTY_LIST = re.compile(r"^\[ *\] *\r?$\n?", re.MULTILINE)
# The dash that starts an entry: `  - config-keys:` has an indent of two spaces.
_DASH = re.compile(r"^(?P<indent> *)-", re.MULTILINE)
# A blank line at the very end, as in "pr-link: auto\n\n".
_BLANK_LAST_LINE = re.compile(r"\n\s*\n$")


class Block(NamedTuple):
    """One entry: its parsed value, and its lines with the comments and blank lines above it."""

    data: Any
    text: str


class SplitChangelog(NamedTuple):
    # All that stands above the first entry.
    header: str
    blocks: list[Block]


def split_into_blocks(file: str, saved: SavedText) -> SplitChangelog:
    """Cut a changelog or a fragment into its header and its entries. Joined again, they are the whole text.

    The exception is a fragment that holds one bare entry. That becomes a list item, so that it can join a changelog.
    """
    document = parse(file, bytes(saved))
    entries = entries_in(document, fragment=True)
    if not entries:
        return SplitChangelog(saved.text, [])

    lines = saved.lines
    is_bare_entry = not entries[0].path
    if is_bare_entry:
        block = Block(entries[0].data, _as_list_item(lines))
        return SplitChangelog("", [block])

    starts = _block_starts(entries, lines)
    ends = [*starts[1:], len(lines)]
    blocks = []
    for entry, start, end in zip(entries, starts, ends, strict=True):
        text = "".join(lines[start:end])
        blocks.append(Block(entry.data, text))

    header = "".join(lines[: starts[0]])
    return SplitChangelog(header, blocks)


def _as_list_item(lines: list[str]) -> str:
    """Indent the lines of a bare entry, and put a dash before its first field."""
    without_document_marker = [line for line in lines if line.rstrip() != "---"]
    indented = textwrap.indent("".join(without_document_marker), "  ")
    return _FIELD_INDENT.sub("- ", indented, count=1)


def _block_starts(entries: list[WrittenEntry], lines: list[str]) -> list[int]:
    """The index of the first line of each entry's block."""
    starts = []
    for entry in entries:
        start = entry.place().line - 1
        # The dash may stand alone on a line above the first field.
        while start > 0 and not lines[start].lstrip().startswith("-"):
            start -= 1
        # Comments belong to the entry below them, but those above the first entry are the file's header.
        if entry is not entries[0]:
            while start > 0 and _is_blank_or_comment(lines[start - 1]):
                start -= 1
        starts.append(start)
    return starts


def _is_blank_or_comment(line: str) -> bool:
    content = line.strip()
    return not content or content.startswith("#")


def append_blocks(file: str, saved: SavedText, added: list[Block]) -> SavedText:
    """The changelog with more entries at its end, in its own indentation and line ends.

    Appending text works only for a plain list. So the result is parsed again, and InputError is raised unless it reads
    as the old entries followed by the added ones.
    """
    old = split_into_blocks(file, saved).blocks
    if not old:
        saved = saved.with_text(_EMPTY_LIST.sub("", saved.text))

    indent = _list_indent(old)
    for block in added:
        text = _reindented(block.text, indent)
        if _needs_blank_line(saved.text):
            text = "\n" + text
        saved = saved.appended(text)

    if not _reads_as(file, saved, old + added):
        remedy = "Write it as a plain list, with `- config-keys:` for each entry and no `...` line."
        raise InputError(Place(file, 1).error("changelog-layout", "entries cannot be appended to this file", remedy))
    return saved


def _list_indent(blocks: list[Block]) -> str:
    """The spaces before the first entry's dash. YAML wants every item of a list at the same depth."""
    if not blocks:
        return ""
    dash = _DASH.search(blocks[0].text)
    if not dash:
        return ""
    return dash["indent"]


def _reindented(text: str, indent: str) -> str:
    """A block's text at another depth, with no blank lines around it."""
    at_margin = textwrap.dedent(text.replace("\r\n", "\n"))
    trimmed = at_margin.strip("\n") + "\n"
    return textwrap.indent(trimmed, indent)


def _needs_blank_line(text: str) -> bool:
    """Whether a blank line must be added to set the next entry apart from this text."""
    if not text.strip():
        return False
    return not _BLANK_LAST_LINE.search(text)


def _reads_as(file: str, saved: SavedText, expected: list[Block]) -> bool:
    try:
        found = split_into_blocks(file, saved).blocks
    except InputError:
        return False
    return data_of(found) == data_of(expected)


def data_of(blocks: list[Block]) -> list[Any]:
    """The parsed entries alone, for comparing blocks whatever their comments and layout."""
    return [block.data for block in blocks]
