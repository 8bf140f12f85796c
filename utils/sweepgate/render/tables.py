"""Tables as plain cells, so that the terminal and Markdown show the same thing."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sweepgate.base.findings import Finding, Place, count

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&#@$!]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|(?<=\w):(?=//|\w+:)|(?<=www)\.")


def plain(text: object) -> str:
    """Text that Markdown shows as typed, on one line: no markup, link or mention."""

    def entity(match: re.Match[str]) -> str:
        # GitHub finds mentions after it decodes entities, so these also need a break.
        return f"&#{ord(match[0])};{'&#8203;' if match[0] in '@#:.' else ''}"

    return _MARKDOWN_SYNTAX.sub(entity, " ".join(str(text).split()))


@dataclass(frozen=True)
class Table:
    # A heading that starts with ">" is that of a column of numbers.
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self, most_bytes: int = 10**9) -> str:
        lines = [_line(heading.lstrip(">") for heading in self.headings)]
        lines.append(_line("--:" if heading.startswith(">") else "---" for heading in self.headings))
        room = most_bytes - sum(map(len, lines)) - 60
        for shown, row in enumerate(self.rows):
            line = _line(plain(cell[:1000]) for cell in row)
            if (room := room - len(line.encode()) - 1) < 0:
                return "\n".join([*lines, "", f"... and {count(len(self.rows) - shown, 'more row')}."])
            lines.append(line)
        return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def number(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"


def findings_table(findings: Iterable[Finding]) -> Table:
    rows = [
        (f.severity, str(Place(f.file, f.line)), f.message, f.remedy)
        for f in sorted(findings, key=lambda f: f.severity)
    ]
    return Table(("Severity", "Where", "What", "Remedy"), rows)


def markdown_sections(sections: Mapping[str, Table], most_bytes: int = 10**9) -> str:
    """Titled tables within a size limit. Short ones stay whole, and the long ones share what is left."""
    filled = {title: table for title, table in sections.items() if table.rows}
    parts: dict[str, str] = {}
    for title in sorted(filled, key=lambda title: len(filled[title].markdown())):
        heading = f"### {plain(title[:200])}\n\n"
        parts[title] = heading + filled[title].markdown(most_bytes // (len(filled) - len(parts)) - len(heading) - 2)
        most_bytes -= len(parts[title].encode()) + 2
    return "\n\n".join(parts[title] for title in filled)
