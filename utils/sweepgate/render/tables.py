"""Tables as plain cells, so that the terminal and Markdown show the same thing."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from sweepgate.base.findings import Finding, Place, count

_MARKDOWN_SYNTAX = re.compile(
    r"""
    [\\`*\[\]<>|~&#@$!]                       # markup, mentions and references
    | (?<![A-Za-z0-9])_ | _(?![A-Za-z0-9])    # an underscore at a word's edge; one inside, as in a_b, is harmless
    | (?<=\w):(?=//|\w+:)                     # the colon of https:// or of an :emoji:
    | (?<=www)\.                              # the dot that makes www.example.org a link
    """,
    re.VERBOSE,
)
_ZERO_WIDTH_SPACE = "&#8203;"
_UNFINISHED_ENTITY = re.compile(r"&#?\d*$")
FOLD_START = "<details>"
FOLD_END = "</details>"
_NO_LIMIT = 10**9
_LONGEST_CELL = 1000
_LONGEST_TITLE = 200
# Kept free for the line that says how many rows were left out.
_FOOTER_BYTES = 60


def plain(text: object) -> str:
    """Text that Markdown shows as typed, on one line, with no markup, link or mention."""
    one_line = " ".join(str(text).split())
    return _MARKDOWN_SYNTAX.sub(_as_entity, one_line)


def plain_within(text: str, most_bytes: int) -> str:
    """As `plain`, and cut short if need be. An escaped character takes up to 12 bytes, and is never cut in two."""
    escaped = plain(text)
    if len(escaped.encode()) <= most_bytes:
        return escaped
    start = escaped.encode()[: most_bytes - len("...")].decode(errors="ignore")
    return _UNFINISHED_ENTITY.sub("", start) + "..."


def _as_entity(match: re.Match[str]) -> str:
    character = match[0]
    entity = f"&#{ord(character)};"
    # GitHub looks for mentions and links after it has decoded entities, so these also need a break.
    if character in "@#:.":
        entity += _ZERO_WIDTH_SPACE
    return entity


def number(value: float | None, digits: int = 1) -> str:
    """A figure for a cell, or a dash for one that was not measured."""
    if value is None:
        return "-"
    return f"{value:,.{digits}f}"


@dataclass(frozen=True)
class Table:
    # A heading that starts with ">" is that of a column of numbers, which is aligned right.
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self, most_bytes: int = _NO_LIMIT) -> str:
        """The rows that do not fit are left out, and counted in a last line."""
        titles = [heading.lstrip(">") for heading in self.headings]
        alignments = ["--:" if heading.startswith(">") else "---" for heading in self.headings]
        lines = [_markdown_row(titles), _markdown_row(alignments)]

        room = most_bytes - len(lines[0]) - len(lines[1]) - _FOOTER_BYTES
        for shown, row in enumerate(self.rows):
            line = _markdown_row([plain(cell[:_LONGEST_CELL]) for cell in row])
            room -= len(line.encode()) + 1
            if room < 0:
                lines += ["", f"... and {count(len(self.rows) - shown, 'more row')}."]
                break
            lines.append(line)
        return "\n".join(lines)


def _markdown_row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def markdown_sections(sections: Mapping[str, Table], most_bytes: int = _NO_LIMIT) -> str:
    """Tables under headings, within a size limit. Empty ones are left out."""
    return _titled_tables(sections, most_bytes, _under_heading)


def markdown_folds(sections: Mapping[str, Table], most_bytes: int = _NO_LIMIT) -> str:
    """As `markdown_sections`, with each table folded away under its title."""
    return _titled_tables(sections, most_bytes, folded)


def _under_heading(title: str, markdown: str) -> str:
    return f"### {plain(title[:_LONGEST_TITLE])}\n\n{markdown}"


def folded(title: str, markdown: str) -> str:
    """GitHub reads Markdown inside HTML only between blank lines."""
    return f"{FOLD_START}<summary>{plain(title[:_LONGEST_TITLE])}</summary>\n\n{markdown}\n\n{FOLD_END}"


def _titled_tables(sections: Mapping[str, Table], most_bytes: int, with_title: Callable[[str, str], str]) -> str:
    """The shortest table is laid out first, with an equal share of the room. What it does not use goes to the others.

    So short tables stay whole, and the long ones share the rest.
    """
    titles = [title for title, table in sections.items() if table.rows]
    shortest_first = sorted(titles, key=lambda title: len(sections[title].markdown(most_bytes)))

    texts: dict[str, str] = {}
    room = most_bytes
    for title in shortest_first:
        share = room // (len(titles) - len(texts))
        around = len(with_title(title, "").encode()) + 2
        texts[title] = with_title(title, sections[title].markdown(share - around))
        room -= len(texts[title].encode()) + 2
    return "\n\n".join(texts[title] for title in titles)


def findings_table(findings: Iterable[Finding]) -> Table:
    """Errors first."""
    rows = []
    for finding in sorted(findings, key=lambda finding: finding.severity):
        place = Place(finding.file, finding.line)
        rows.append((finding.severity, str(place), finding.message, finding.remedy))
    return Table(("Severity", "Where", "What", "Remedy"), rows)
