"""An eval's score and its gate."""

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

from sweepgate.config.model import Model

_Z = 1.959964  # 95%


class Score(Model):
    task: str
    asked: int
    # Questions that the server replied to, rightly or not.
    answered: int
    correct_by_filter: dict[str, int]
    filter: str
    # Replies with no answer in the expected form.
    invalid: int | None = None
    truncated: int | None = None
    failed_requests: int | None = None
    first_failure: str | None = None
    chat: bool | None = None
    threshold: Decimal | None = None
    tolerance: Decimal = Decimal(0)

    @property
    def correct(self) -> int:
        return self.correct_by_filter.get(self.filter, 0)

    @property
    def value(self) -> float | None:
        return self.correct / self.answered if self.answered > 0 else None

    @property
    def floor(self) -> Decimal | None:
        return None if self.threshold is None else self.threshold - self.tolerance

    @property
    def interval(self) -> tuple[float, float] | None:
        """Wilson's, which unlike the standard error is not empty at a score of 0 or 1."""
        if (share := self.value) is None:
            return None
        pull = _Z**2 / self.answered
        half = math.sqrt(max(pull * share * (1 - share) + pull**2 / 4, 0))
        return max((share + pull / 2 - half) / (1 + pull), 0), min((share + pull / 2 + half) / (1 + pull), 1)

    @property
    def whole(self) -> bool:
        return self.answered >= max(self.asked, 1) and not self.failed_requests

    def fault(self) -> str | None:
        """Why the gate is not passed. The arithmetic is exact: 336 of 400 reaches 0.92 - 0.08."""
        if not self.whole:
            failures = (
                f"; {self.failed_requests} requests failed ({self.first_failure})" if self.failed_requests else ""
            )
            return f"only {self.answered} of {self.asked} questions were answered{failures}"
        if self.floor is not None and Fraction(self.correct, self.answered) < Fraction(self.floor):
            return f"{self.task} scored {self.correct} of {self.answered}, below the floor of {self.floor}"
        return None

    def summary(self) -> dict[str, Any]:
        rates = {
            f"{name}-rate": count / self.answered
            for name, count in (("invalid", self.invalid), ("truncated", self.truncated))
            if count is not None and self.answered > 0
        }
        derived = {"correct": self.correct, "score": self.value, "interval": self.interval, "passed": not self.fault()}
        floor = {} if self.floor is None else {"floor": float(self.floor)}
        return {"version": 1} | self.as_data() | derived | rates | floor
