"""The result of an agentic replay. It is stored as InferenceX's scripts write it: a row that is already aggregated."""

from collections.abc import Mapping
from typing import Any, Self

from sweepgate.plan.curves import Curve
from sweepgate.results.loads.base import Expectation, LoadResult
from sweepgate.results.metrics import Metrics
from sweepgate.results.stored_metrics import metrics_in_row

# InferenceX's limit.
_MOST_FAILED_PERCENT = 10


class AgenticResult(LoadResult):
    def metrics(self, curve: Curve, joules: float | None = None) -> Metrics:
        return metrics_in_row(self.other_fields) or Metrics()

    def held_to_limits(self, expected: Expectation) -> Self:
        return self.judged(too_many_failed(self.other_fields))


def too_many_failed(row: Mapping[str, Any]) -> list[str]:
    """The reason why a replay's row is invalid, if there is one."""
    sent = row["num_requests_total"]
    completed = row["num_requests_successful"]
    failed = sent - completed
    if completed and 100 * failed <= _MOST_FAILED_PERCENT * sent:
        return []
    return [f"{failed} of {sent} requests failed"]
