"""The outcome of a comparison. Its JSON is what `compare` and `ab` print."""

from typing import Literal

from sweepgate.config.model import Model
from sweepgate.config.settings import Margins

Verdict = Literal["worse", "better", "inconclusive", "untested", "equivalent"]
# The weightiest first.
VERDICTS: tuple[Verdict, ...] = ("worse", "better", "inconclusive", "untested", "equivalent")


class Change(Model):
    """How one metric of one curve or point moved."""

    id: str
    metric: str
    # Head over base, minus 1.
    change: float
    interval: tuple[float, float] | None = None
    verdict: Verdict
    pairs: int
    # For `inconclusive`: further pairs, or absent if no sensible number would settle it.
    repeats_needed: int | None = None


class Comparison(Model):
    version: int = 1
    verdict: Verdict
    margins: Margins
    curves: tuple[Change, ...]
    points: tuple[Change, ...]
    # The ids of the points that only the head has, and of those that only the base has.
    new: tuple[str, ...]
    missing: tuple[str, ...]
    # By id: why.
    invalid: dict[str, str]
    failed_gates: dict[str, str]

    @property
    def fails(self) -> bool:
        return self.verdict == "worse" or bool(self.failed_gates)
