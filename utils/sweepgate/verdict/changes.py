"""From the log ratios of one metric to each curve's and each point's change, interval and verdict."""

import math
from dataclasses import dataclass
from statistics import fmean

from sweepgate.verdict import statistics
from sweepgate.verdict.comparison import Change, Verdict
from sweepgate.verdict.metrics import JudgedMetric
from sweepgate.verdict.statistics import ALPHA, Estimate, Noise

# An interval from very few pairs can be too wide for `exp`.
_LARGEST_LOG = 20


@dataclass(frozen=True)
class Ratios:
    """The evidence on one curve or point, as ln(later / earlier)."""

    id: str
    # One for each pair of a base and a head.
    pairs: list[float]
    # One for each pair of neighbouring, unchanged runs in history.
    reruns: list[float]

    @property
    def noise(self) -> Noise:
        if len(self.pairs) > 1:
            return statistics.scatter(self.pairs)
        return statistics.scatter_of_reruns(self.reruns)


def curve_changes(curves: list[Ratios], metric: JudgedMetric, margin: float) -> list[Change]:
    changes = []
    for ratios, estimate in zip(curves, _estimates(curves, len(curves)), strict=True):
        changes.append(_change(ratios.id, estimate, metric, margin, ALPHA))
    return changes


def point_changes(points: list[Ratios], curve_count: int, metric: JudgedMetric, margin: float) -> list[Change]:
    """Among many points some look changed by chance, so their intervals are widened to control false discoveries."""
    estimates = _estimates(points, curve_count)
    testable = [estimate for estimate in estimates if estimate.noise.is_measured]
    alpha = statistics.false_discovery_level(testable, margin)

    changes = []
    for ratios, estimate in zip(points, estimates, strict=True):
        changes.append(_change(ratios.id, estimate, metric, margin, alpha))
    return changes


def _estimates(all_ratios: list[Ratios], curve_count: int) -> list[Estimate]:
    own_noises = [ratios.noise for ratios in all_ratios]
    noises = statistics.moderated(own_noises, _borrowed_degrees_of_freedom(own_noises, curve_count))
    estimates = []
    for ratios, noise in zip(all_ratios, noises, strict=True):
        estimates.append(Estimate(fmean(ratios.pairs), len(ratios.pairs), noise))
    return estimates


def _borrowed_degrees_of_freedom(noises: list[Noise], curve_count: int) -> float:
    """The most that the other curves can add to what is known of one curve's noise.

    The points of a curve share a server start, so they count as one piece of evidence.
    """
    freedoms = [noise.degrees_of_freedom for noise in noises if noise.is_measured]
    if not freedoms:
        return 0
    measured_curves = curve_count * len(freedoms) / len(noises)
    return (measured_curves - 1) * fmean(freedoms)


def _change(name: str, estimate: Estimate, metric: JudgedMetric, margin: float, alpha: float) -> Change:
    verdict: Verdict = "untested"
    interval = repeats_needed = None
    if estimate.noise.is_measured:
        low, high = estimate.interval(alpha)
        verdict = _verdict(statistics.side((low, high), margin), metric)
        interval = _as_share(low), _as_share(high)
    if verdict == "inconclusive":
        repeats_needed = statistics.more_pairs_needed(estimate, margin, alpha)
    return Change(
        id=name,
        metric=metric.name,
        change=math.expm1(estimate.mean),
        interval=interval,
        verdict=verdict,
        pairs=estimate.pairs,
        repeats_needed=repeats_needed,
    )


def _verdict(side: statistics.Side, metric: JudgedMetric) -> Verdict:
    if side == "within":
        return "equivalent"
    if side == "unsure":
        return "inconclusive"
    rose = side == "above"
    return "better" if rose == metric.higher_is_better else "worse"


def _as_share(log_ratio: float) -> float:
    return math.expm1(min(log_ratio, _LARGEST_LOG))
