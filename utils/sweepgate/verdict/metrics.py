"""The metrics that get a verdict. Each also has a margin of the same name in the settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from sweepgate.results.metrics import Metrics

Figures = tuple[float | None, ...]


@dataclass(frozen=True)
class JudgedMetric:
    # In JSON, flags and settings.
    name: str
    # In text for people.
    title: str
    higher_is_better: bool
    # The figure itself, and then those that can stand in for it where a file lacks it.
    figures: Callable[[Metrics], Figures]

    def value(self, metrics: Metrics) -> float | None:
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


def _throughput(metrics: Metrics) -> Figures:
    return metrics.total_tokens_per_gpu_second, metrics.output_tokens_per_gpu_second


def _tpot(metrics: Metrics) -> Figures:
    return metrics.tpot_seconds.median, metrics.tpot_seconds.mean


def _ttft(metrics: Metrics) -> Figures:
    return metrics.ttft_seconds.median, metrics.ttft_seconds.mean


METRICS = {
    "throughput": JudgedMetric("throughput", "throughput", higher_is_better=True, figures=_throughput),
    "tpot": JudgedMetric("tpot", "TPOT", higher_is_better=False, figures=_tpot),
    "ttft": JudgedMetric("ttft", "TTFT", higher_is_better=False, figures=_ttft),
}
