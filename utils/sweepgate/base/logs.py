"""Reading logs, whatever wrote them."""

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from sweepgate.base.text import encoding_of

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
_LONGEST_LINE = 4000


def log_lines(path: Path, start: int = 0) -> Iterator[tuple[int, str]]:
    """Numbered lines, leaving out those that end before byte `start`. A missing log has none."""
    if not path.exists():
        return
    with path.open("rb") as file:
        codec = encoding_of(file.peek(4))[1]
        lines = file if codec == "utf-8" else file.read().decode(codec, "replace").encode().splitlines(keepends=True)
        position = 0
        for number, line in enumerate(lines, 1):
            position += len(line)
            # A progress bar redraws itself many times on one line.
            for part in line.split(b"\r") if position > start else ():
                if text := _ESCAPES.sub("", part[:_LONGEST_LINE].decode(errors="replace")).strip():
                    yield number, text


def last_line(path: Path) -> str:
    return "".join(line for _, line in deque(log_lines(path), maxlen=1))
