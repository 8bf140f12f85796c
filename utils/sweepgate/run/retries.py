"""Whether a failed step is tried again on the same machine."""

from collections import Counter

from sweepgate.config.settings import Retries
from sweepgate.config.signatures import Retry
from sweepgate.plan.jobs import Point


class RetryBudget:
    """Counts the retries of one job's tasks, across its sessions."""

    def __init__(self, policy: Retries) -> None:
        self._policy = policy
        self._used = Counter[str]()

    def used_by(self, task: Point) -> int:
        return self._used[task.id]

    def take(self, task: Point, advice: Retry) -> bool:
        """Use up one retry, if the advice of the failure's signature allows the task another."""
        if self.used_by(task) >= self._allowed(advice):
            return False
        self._used[task.id] += 1
        return True

    def pause_seconds(self, advice: Retry) -> float:
        if advice == "wait":
            return self._policy.pause
        return 0

    def _allowed(self, advice: Retry) -> int:
        if advice == "wait":
            return self._policy.most
        if advice == "once":
            return min(self._policy.most, 1)
        # Another node is for the scheduler to find, or for `/ci retry`.
        return 0
