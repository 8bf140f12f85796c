"""The GEMMs for which a server's log says that aiter fell back to its default kernel."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

_PHRASE = "not found tuned config"
# shape is M:64, N:7168, K:2048, not found tuned config in /aiter/configs/a8w8_tuned_gemm.csv, will use default config!
_LINE = re.compile(
    rf"\bM:\s*(?P<m>\d+),\s*N:\s*(?P<n>\d+),\s*K:\s*(?P<k>\d+)\b.*?{_PHRASE}(?: in (?P<table>\S+?)\.csv)?"
)


class Fallback(NamedTuple):
    """A weight's shape for which a table lacks rows."""

    # The table's name, or empty if the line does not give it.
    table: str
    n: int
    k: int


def fallbacks(lines: Iterable[tuple[int, str]]) -> dict[Fallback, list[int]]:
    """Each shape that the numbered lines mention, with the values of M that were seen for it. Both are sorted."""
    seen: dict[Fallback, set[int]] = defaultdict(set)
    for _, line in lines:
        if _PHRASE not in line:  # far quicker than the pattern, and logs are long
            continue
        match = _LINE.search(line)
        if not match:
            continue
        table = Path(match["table"] or "").name
        fallback = Fallback(table, n=int(match["n"]), k=int(match["k"]))
        seen[fallback].add(int(match["m"]))
    return {fallback: sorted(seen[fallback]) for fallback in sorted(seen)}
