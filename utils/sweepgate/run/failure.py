"""The error that ends a phase of a job, and what a phase found."""

from pathlib import Path
from typing import Any, NamedTuple

from sweepgate.results.records import Status
from sweepgate.results.scores import Score


class PhaseError(Exception):
    def __init__(self, phase: str, message: str, log: Path | None = None) -> None:
        """`log` is the one to look at first."""
        super().__init__(message)
        self.phase, self.log = phase, log


class Found(NamedTuple):
    status: Status
    # Fields of the result.
    fields: dict[str, Any]
    fault: str | None = None


def judged(score: Score) -> Found:
    status: Status = "ok" if not score.fault() else "failed" if score.whole else "invalid"
    return Found(status, {"accuracy": score}, score.fault())
