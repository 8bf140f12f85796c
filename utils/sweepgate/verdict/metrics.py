"""The metrics that get a verdict."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from sweepgate.config.settings import Margins
from sweepgate.results.metrics import Metrics

Figures = tuple[float | None, ...]

# Runs whose log throughputs differ by more are no reruns: something changed that their files do not show.
_LARGEST_WOBBLE = 0.2


@dataclass(frozen=True)
class JudgedMetric:
    # In JSON and flags. The settings have a margin of this name.
    name: str
    # In text for people.
    title: str
    # The figure itself, and then those that can stand in for it where a file lacks it.
    figures: Callable[[Metrics], Figures]
    # The scale of ln(head / base) between two unchanged runs, where history cannot tell it.
    # docs/statistics.md says which real runs these come from.
    prior_noise: float
    higher_is_better: bool = False
    # A tail rests on a point's few slowest requests. It can show a change, but seldom that there is none.
    is_tail: bool = False

    def margin(self, margins: Margins) -> float:
        margin: float = getattr(margins, self.name.replace("-", "_"))
        return margin

    def value(self, metrics: Metrics | None) -> float | None:
        if metrics:
            for figure in self.figures(metrics):
                if figure:
                    return figure
        return None

    def log_ratio(self, base: Metrics | None, head: Metrics | None) -> float | None:
        """ln(head / base), of the first figure that both sides have."""
        if not (base and head):
            return None
        for of_base, of_head in zip(self.figures(base), self.figures(head), strict=True):
            if of_base and of_head:
                return math.log(of_head / of_base)
        return None

    def is_loss(self, change: float) -> bool:
        """Whether a change, or its log, goes the wrong way."""
        return change < 0 if self.higher_is_better else change > 0


def _throughput(metrics: Metrics) -> Figures:
    return metrics.total_tokens_per_gpu_second, metrics.output_tokens_per_gpu_second


def _tpot(metrics: Metrics) -> Figures:
    return metrics.tpot_seconds.median, metrics.tpot_seconds.mean


def _ttft(metrics: Metrics) -> Figures:
    return metrics.ttft_seconds.median, metrics.ttft_seconds.mean


def _p99_tpot(metrics: Metrics) -> Figures:
    return (metrics.tpot_seconds.p99,)


def _p99_ttft(metrics: Metrics) -> Figures:
    return (metrics.ttft_seconds.p99,)


_ALL = (
    JudgedMetric("throughput", "throughput", _throughput, prior_noise=0.01, higher_is_better=True),
    JudgedMetric("tpot", "TPOT", _tpot, prior_noise=0.01),
    JudgedMetric("ttft", "TTFT", _ttft, prior_noise=0.08),
    JudgedMetric("p99-tpot", "p99 TPOT", _p99_tpot, prior_noise=0.03, is_tail=True),
    JudgedMetric("p99-ttft", "p99 TTFT", _p99_ttft, prior_noise=0.12, is_tail=True),
)
METRICS = {metric.name: metric for metric in _ALL}
CENTRAL_METRICS = [metric for metric in _ALL if not metric.is_tail]
THROUGHPUT = METRICS["throughput"]


def is_shift(one: Metrics | None, other: Metrics | None) -> bool:
    """Whether two runs differ by more than any noise."""
    return abs(THROUGHPUT.log_ratio(one, other) or 0) > _LARGEST_WOBBLE
