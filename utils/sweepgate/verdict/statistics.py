"""The maths of a verdict, on log ratios. docs/statistics.md derives it."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import Literal, NamedTuple

from scipy import special

ALPHA = 0.05
MOST_REPEATS = 100
# No timing is this exact. It keeps equal readings from claiming no noise at all.
_LEAST_VARIANCE = 1e-12

Side = Literal["above", "below", "within", "unsure"]


class Noise(NamedTuple):
    """The variance of one pair's log ratio, and the degrees of freedom that it rests on."""

    variance: float
    df: float


UNKNOWN = Noise(0, 0)


class Estimate(NamedTuple):
    mean: float
    pairs: int
    noise: Noise

    @property
    def error(self) -> float:
        return math.sqrt(max(self.noise.variance, _LEAST_VARIANCE) / self.pairs)

    def interval(self, alpha: float) -> tuple[float, float]:
        half = float(special.stdtrit(self.noise.df, 1 - alpha / 2)) * self.error
        return self.mean - half, self.mean + half


def band(margin: float) -> tuple[float, float]:
    return math.log1p(-margin), math.log1p(margin)


def side(interval: tuple[float, float], margin: float) -> Side:
    (low, high), (floor, ceiling) = interval, band(margin)
    if low > ceiling or high < floor:
        return "above" if low > ceiling else "below"
    return "within" if floor <= low and high <= ceiling else "unsure"


def scatter(ratios: Sequence[float]) -> Noise:
    """Around their own mean."""
    return Noise(variance(ratios), len(ratios) - 1) if len(ratios) > 1 else UNKNOWN


def scatter_of_reruns(ratios: Sequence[float]) -> Noise:
    """Around zero, as nothing changed. Neighbouring ratios share a run, which costs a third of their freedom."""
    return Noise(fmean(r * r for r in ratios), max(2 * len(ratios) / 3, 1)) if ratios else UNKNOWN


def moderated(noises: Sequence[Noise], most_borrowed: float) -> list[Noise]:
    """Pull each variance towards the others, as far as they resemble each other (Smyth's empirical Bayes)."""
    known = [noise for noise in noises if noise.df]
    if len(known) < 2 or most_borrowed <= 0:
        return list(noises)
    logs = [math.log(max(v, _LEAST_VARIANCE)) - special.digamma(df / 2) + math.log(df / 2) for v, df in known]
    excess = variance(logs) - fmean(special.polygamma(1, df / 2) for _, df in known)
    prior_df = min(2 * _inverse_trigamma(excess), most_borrowed) if excess > 0 else most_borrowed
    if prior_df == most_borrowed:
        prior = sum(v * df for v, df in known) / sum(df for _, df in known)
    else:
        prior = math.exp(fmean(logs) + special.digamma(prior_df / 2) - math.log(prior_df / 2))
    return [Noise((prior * prior_df + v * df) / (prior_df + df), prior_df + df) if df else UNKNOWN for v, df in noises]


def _inverse_trigamma(value: float) -> float:
    low, high = 1e-6, 1e9
    for _ in range(60):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if special.polygamma(1, middle) > value else (low, middle)
    return low


def false_discovery_level(estimates: Sequence[Estimate], margin: float) -> float:
    """The alpha at which exactly Benjamini and Hochberg's discoveries have intervals beyond the margin."""
    floor, ceiling = band(margin)
    p_values = sorted(
        2 * special.stdtr(e.noise.df, -max(e.mean - ceiling, floor - e.mean) / e.error) for e in estimates
    )
    found = max((rank for rank, p in enumerate(p_values, 1) if p <= ALPHA * rank / len(p_values)), default=1)
    return ALPHA * found / max(len(p_values), 1)


def more_pairs_needed(estimate: Estimate, margin: float, alpha: float) -> int | None:
    """To reach a verdict if the mean and the noise stay as they are. None if MOST_REPEATS would not do."""
    for more in range(1, MOST_REPEATS):
        later = Estimate(estimate.mean, estimate.pairs + more, Noise(estimate.noise.variance, estimate.noise.df + more))
        if side(later.interval(alpha), margin) != "unsure":
            return more
    return None
