"""Reading logs, whatever wrote them. A log may be huge and may hold any bytes, and none is refused."""

import re
from collections.abc import Iterable, Iterator
from io import BufferedReader
from pathlib import Path

from sweepgate.base.text import best_reading

# A terminal's escape sequence, such as `ESC[1;31m`, or a control character other than tab and line feed.
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")
_LONGEST_LINE_BYTES = 4000
_UTF16_MARK_BYTES = 2


def log_lines(path: Path, start: int = 0) -> Iterator[tuple[int, str]]:
    """The lines that hold text, with their numbers. A missing log has none.

    Lines that end before byte `start` are left out, so that a caller can read only what a log has gained.
    """
    if not path.exists():
        return
    with path.open("rb") as file:
        position = 0
        for number, line in enumerate(_utf8_lines(file), 1):
            position += len(line)
            if position <= start:
                continue
            # A progress bar redraws itself many times on one line.
            for part in line.split(b"\r"):
                text = part[:_LONGEST_LINE_BYTES].decode(errors="replace")
                text = _ESCAPES.sub("", text).strip()
                if text:
                    yield number, text


def last_line(path: Path) -> str:
    """The last line that holds text, or an empty string."""
    last = ""
    for _, text in log_lines(path):
        last = text
    return last


def _utf8_lines(file: BufferedReader) -> Iterable[bytes]:
    """A log is streamed as it is, unless it has the mark of UTF-16, as one that PowerShell saved has."""
    first_bytes = file.peek(_UTF16_MARK_BYTES)[:_UTF16_MARK_BYTES]
    reading = best_reading(first_bytes)
    if reading is None or not reading.byte_order_mark:
        return file
    text = file.read().decode(reading.encoding, "replace")
    return text.encode().splitlines(keepends=True)
