"""The GEMMs for which a server's log says that aiter fell back to its default kernel."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_LINE = re.compile(r"\bM:\s*(\d+),\s*N:\s*(\d+),\s*K:\s*(\d+)\b.*?not found tuned config(?: in (\S+?)\.csv)?")


class Fallback(NamedTuple):
    # The table's name, if the line gives it.
    table: str
    n: int
    k: int


def fallbacks(lines: Iterable[tuple[int, str]]) -> dict[Fallback, list[int]]:
    """With the values of M that were seen."""
    found: dict[Fallback, set[int]] = {}
    for _, line in lines:
        if "not found tuned config" in line and (match := _LINE.search(line)):
            found.setdefault(Fallback(Path(match[4] or "").name, int(match[2]), int(match[3])), set()).add(
                int(match[1])
            )
    return {shape: sorted(values) for shape, values in sorted(found.items())}
