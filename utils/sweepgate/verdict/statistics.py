"""The maths of a verdict, on log ratios. docs/statistics.md derives it."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import Literal, NamedTuple

# It loads `scipy.special` at its first use, which most commands never come to.
import scipy

ALPHA = 0.05
MOST_REPEATS = 100
# No timing is this exact. It keeps equal readings from claiming no noise at all.
_LEAST_VARIANCE = 1e-12

# Where an interval lies with respect to the margin.
Side = Literal["above", "below", "within", "unsure"]


class Noise(NamedTuple):
    """The variance of one pair's log ratio, and how much evidence that rests on."""

    variance: float
    degrees_of_freedom: float

    @property
    def is_measured(self) -> bool:
        return self.degrees_of_freedom > 0


UNKNOWN = Noise(0, 0)


class Estimate(NamedTuple):
    """The mean log ratio of some pairs."""

    mean: float
    pairs: float
    noise: Noise

    @property
    def standard_error(self) -> float:
        return math.sqrt(max(self.noise.variance, _LEAST_VARIANCE) / self.pairs)

    def interval(self, alpha: float) -> tuple[float, float]:
        """Student's interval, which misses the true value with a chance of `alpha`."""
        half_width = _t_value(self.noise.degrees_of_freedom, alpha) * self.standard_error
        return self.mean - half_width, self.mean + half_width

    def p_value(self, margin: float) -> float:
        """The smallest `alpha` at which the interval lies wholly beyond the margin. Over 1 if the mean is within it."""
        floor, ceiling = band(margin)
        beyond = max(self.mean - ceiling, floor - self.mean)
        return 2 * float(scipy.special.stdtr(self.noise.degrees_of_freedom, -beyond / self.standard_error))


@lru_cache(maxsize=10_000)
def _t_value(degrees_of_freedom: float, alpha: float) -> float:
    return float(scipy.special.stdtrit(degrees_of_freedom, 1 - alpha / 2))


def band(margin: float) -> tuple[float, float]:
    """The log ratios between which a change is too small to matter."""
    return math.log1p(-margin), math.log1p(margin)


def side(interval: tuple[float, float], margin: float) -> Side:
    low, high = interval
    floor, ceiling = band(margin)
    if low > ceiling:
        return "above"
    if high < floor:
        return "below"
    if floor <= low and high <= ceiling:
        return "within"
    return "unsure"


def scatter(ratios: Sequence[float]) -> Noise:
    """The noise of two or more pairs, around their own mean."""
    return Noise(_variance(ratios), len(ratios) - 1)


def _variance(values: Sequence[float]) -> float:
    """The standard library's works in exact fractions, and takes ten times as long."""
    mean = fmean(values)
    return math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)


def scatter_of_reruns(ratios: Sequence[float]) -> Noise:
    """The noise of reruns, around zero, as nothing changed between them.

    Neighbouring ratios share a run, which costs a third of their degrees of freedom.
    """
    if not ratios:
        return UNKNOWN
    mean_square = fmean(ratio**2 for ratio in ratios)
    return Noise(mean_square, max(2 * len(ratios) / 3, 1))


def moderated(noises: Sequence[Noise], most_borrowed: float) -> list[Noise]:
    """Pull each variance towards the others, as far as they resemble each other (Smyth's empirical Bayes).

    Each gains at most `most_borrowed` degrees of freedom. A noise that was not measured stays unknown.
    """
    measured = [noise for noise in noises if noise.is_measured]
    if len(measured) < 2 or most_borrowed <= 0:
        return list(noises)
    common = _common_noise(measured, most_borrowed)
    return [pooled([common, noise]) if noise.is_measured else UNKNOWN for noise in noises]


def pooled(noises: Sequence[Noise]) -> Noise:
    """The mean variance, each weighted by its degrees of freedom."""
    squares = 0.0
    degrees_of_freedom = 0.0
    for noise in noises:
        squares += noise.variance * noise.degrees_of_freedom
        degrees_of_freedom += noise.degrees_of_freedom
    return Noise(squares / degrees_of_freedom, degrees_of_freedom)


def _common_noise(noises: list[Noise], most_borrowed: float) -> Noise:
    """What the variances have in common. The more they differ beyond chance, the fewer degrees of freedom it gets."""
    log_variances = []
    spreads_by_chance = []
    for noise in noises:
        half = noise.degrees_of_freedom / 2
        log_variances.append(math.log(max(noise.variance, _LEAST_VARIANCE)) - _log_bias(half))
        spreads_by_chance.append(_trigamma(half))

    true_spread = _variance(log_variances) - fmean(spreads_by_chance)
    degrees_of_freedom = 2 * _inverse_trigamma(true_spread) if true_spread > 0 else math.inf
    if degrees_of_freedom >= most_borrowed:
        return Noise(pooled(noises).variance, most_borrowed)
    return Noise(math.exp(fmean(log_variances) + _log_bias(degrees_of_freedom / 2)), degrees_of_freedom)


def _log_bias(half_degrees_of_freedom: float) -> float:
    """By how much the log of a sample's variance misses the log of the true one, on average."""
    return float(scipy.special.digamma(half_degrees_of_freedom)) - math.log(half_degrees_of_freedom)


def _trigamma(value: float) -> float:
    """It is Hurwitz's zeta function at 2, which scipy works out far faster than its `polygamma`."""
    return float(scipy.special.zeta(2, value))


def _inverse_trigamma(value: float) -> float:
    """By bisection, as the function only falls."""
    low, high = 1e-6, 1e9
    for _ in range(60):
        middle = math.sqrt(low * high)
        if _trigamma(middle) > value:
            low = middle
        else:
            high = middle
    return low


def false_discovery_level(p_values: Sequence[float]) -> float:
    """The alpha at which exactly Benjamini and Hochberg's discoveries have intervals beyond the margin."""
    if not p_values:
        return ALPHA
    discoveries = 1
    for rank, p_value in enumerate(sorted(p_values), 1):
        if p_value <= ALPHA * rank / len(p_values):
            discoveries = rank
    return ALPHA * discoveries / len(p_values)


def more_pairs_needed(estimate: Estimate, margin: float, alpha: float) -> int | None:
    """How many more pairs give a verdict if the mean and the noise stay as they are. None if 100 would not."""

    def is_enough(more: int) -> bool:
        noise = Noise(estimate.noise.variance, estimate.noise.degrees_of_freedom + more)
        later = Estimate(estimate.mean, estimate.pairs + more, noise)
        return side(later.interval(alpha), margin) != "unsure"

    # Each pair narrows the interval, so once a number is enough, so is every larger one.
    fewest = bisect_left(range(MOST_REPEATS), True, lo=1, key=is_enough)
    return fewest if fewest < MOST_REPEATS else None
