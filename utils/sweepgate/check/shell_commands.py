"""Cuts a shell script, a Dockerfile or a workflow into single commands. It is a rough reading, with no real parser."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sweepgate.launch.content import code_lines

# `${SHA}`, or a workflow's `${{ env.SHA }}`.
_BRACED_VARIABLE = re.compile(r"\$\{\{?\s*([^{}]*?)\s*\}?\}")
# `&&`, `||`, `;` or `|`.
_SEPARATOR = re.compile(r"&&|\|\||[;|]")
_CONTINUATION = "\\"


class Command(NamedTuple):
    # The line on which it starts.
    line: int
    text: str


def commands_in(source: bytes) -> Iterator[Command]:
    """Each command in turn, with its continued lines joined, and with `"${X}"`, `${{ X }}` and `$X` spelt alike."""
    text = ""
    first_line = 0
    for number, code in code_lines(source):
        code = _without_quotes_and_braces(code)
        for index, piece in enumerate(_SEPARATOR.split(code)):
            follows_separator = index > 0
            if follows_separator:
                yield Command(first_line, text)
                text = ""
            if not text.strip():
                first_line = number
            text += " " + piece.removesuffix(_CONTINUATION)

        if not code.endswith(_CONTINUATION):
            yield Command(first_line, text)
            text = ""


def _without_quotes_and_braces(code: str) -> str:
    unbraced = _BRACED_VARIABLE.sub(r"$\1", code)
    return unbraced.replace('"', "").replace("'", "")
