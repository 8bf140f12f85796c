"""The lines of an answer, and how many of them a reader is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sweepgate.base.findings import count
from sweepgate.verdict.comparison import Change

# suspected: a loss beyond the margin that noise could still explain.
Kind = Literal["failed", "worse", "suspected", "better"]

# Worst first. Each kind has its own limit, so that many lines of one never hide another.
_MOST_SHOWN: dict[Kind, int] = {"failed": 3, "worse": 5, "suspected": 3, "better": 2}
_LABELS: dict[Kind, str] = {"failed": "Failed", "worse": "Worse", "suspected": "Maybe worse", "better": "Better"}
_LONGEST_TEXT = 400


@dataclass(frozen=True)
class Line:
    """A curve that moved, or failures that are alike. It reads as `LABEL: SUBJECT: TEXT`. All of it is plain text."""

    kind: Kind
    # The id of the curve, or of the first point or eval that failed. It is empty in a line that only counts others.
    subject: str
    # What moved and by how much, or the cause.
    text: str
    # The curve that the line leads to.
    curve: str = ""
    # Of a curve: the figures in `text`, worst first.
    changes: tuple[Change, ...] = ()
    # Of failures: a line for each that failed in this way. The log, its telling line and the command are the first's.
    failures: tuple["Line", ...] = ()
    quote: str | None = None
    log: str | None = None
    command: str | None = None

    @property
    def label(self) -> str:
        return _LABELS[self.kind]

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(failure.subject for failure in self.failures)

    def __str__(self) -> str:
        return ": ".join(part for part in (self.label, self.subject, self.text) if part)


def shown_lines(lines: Sequence[Line]) -> list[Line]:
    """The first few of each kind, each followed by a line that counts the rest."""
    shown = []
    for kind, most in _MOST_SHOWN.items():
        of_kind = [line for line in lines if line.kind == kind]
        shown += of_kind[:most]
        if of_kind[most:]:
            shown.append(Line(kind, "", _and_more(kind, of_kind[most:])))
    return shown


def _and_more(kind: Kind, left_out: Sequence[Line]) -> str:
    if kind != "failed":
        return f"and {count(len(left_out), 'more curve')}."
    failures = sum(len(line.ids) for line in left_out)
    return f"and {failures:,} more, with {count(len(left_out), 'other cause')}."


def shortened(text: str) -> str:
    """On one line, and no longer than can be read at a glance. A script's message may have any length."""
    one_line = " ".join(text.split())
    if len(one_line) <= _LONGEST_TEXT:
        return one_line
    return one_line[:_LONGEST_TEXT] + "..."


def listed(parts: Sequence[str]) -> str:
    """Such as `a, b and c`."""
    if len(parts) < 2:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} and {parts[-1]}"
