"""The little Markdown that the pages need."""

from collections.abc import Sequence


def page(blocks: Sequence[str]) -> str:
    """Headings, paragraphs and tables, with a blank line between them."""
    return "\n\n".join(blocks) + "\n"


def table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [_table_line(headings), "|---" * len(headings) + "|"]
    for row in rows:
        lines.append(_table_line(row))
    return "\n".join(lines)


def _table_line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
