"""Steps and slow drift in a point's history. docs/statistics.md describes the tests."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import geometric_mean, median, median_high, median_low
from typing import Literal, NamedTuple

from sweepgate.config.settings import Margins
from sweepgate.results.metrics import Metrics
from sweepgate.results.runs import Run
from sweepgate.verdict.comparison import Moment, Trend
from sweepgate.verdict.matching import CurveIndex, PointKey
from sweepgate.verdict.metrics import JudgedMetric, followed_metrics_of
from sweepgate.verdict.noise import MEDIAN_IN_SCALES
from sweepgate.verdict.samples import Sample, distinct, gather

# The fewest runs in which a step can show.
FEWEST_RUNS = 4
# A level is the median of at most so many runs. A step needs two on each side, so that one odd run is none.
_RUNS_OF_A_LEVEL = 3
# How many scales of the noise a step must exceed the margin by.
_STEP_SCALES = 3
# The least z of Mann and Kendall's test. It is high because every stretch of runs is tried, and takes nine runs.
_DRIFT_Z = 3.6

Series = dict[PointKey, list[Sample]]


class _Shift(NamedTuple):
    # Positions in the series.
    start: int
    end: int
    log_ratio: float
    # The positions of the runs that make the level on each side.
    before: range = range(0)
    after: range = range(0)


def series_in(runs: Sequence[Run], index: CurveIndex | None = None) -> Series:
    """Each point's valid measurements, oldest first, under the newest name of its curve.

    An `index` that is given learns which replays were kept apart.
    """
    index = index or CurveIndex()
    series: Series = {}
    for run in sorted(runs, key=lambda run: run.time)[::-1]:
        for key, measurement in index.points_of(run).items():
            series.setdefault(key, []).append(Sample(run, measurement))
    return {key: distinct(newest_first[::-1]) for key, newest_first in series.items()}


def series_of(head: Sequence[Run], history: Sequence[Run]) -> Series:
    """The same, of the head's points alone, each ending in the head's repeats."""
    samples = gather(head, (), history, depth=len(history))
    return {point.key: point.past_and(distinct(point.head)) for point in samples.of_head}


def figures_over_time(samples: list[Sample], metric: JudgedMetric) -> list[float | None]:
    """Of each sample, the figure that the newest goes by. A mean is never shown among medians."""
    for position, figure in enumerate(metric.figures(samples[-1].metrics or Metrics())):
        if figure:
            return [metric.figures(sample.metrics or Metrics())[position] for sample in samples]
    return [None] * len(samples)


def find_trends(series: Series, margins: Margins) -> list[Trend]:
    """The steps and drifts of all curves. Where several points of a curve show the same one, the largest names it."""
    largest: dict[object, Trend] = {}
    for key, samples in series.items():
        if not samples:
            continue
        for metric in followed_metrics_of(samples[-1].measurement.setup.workload):
            for trend in _trends_of_point(key, samples, metric, metric.margin(margins)):
                when = trend.end.run if trend.kind == "step" else None
                event = (key.curve, metric.name, trend.kind, trend.is_loss, when)
                if event not in largest or abs(trend.change) > abs(largest[event].change):
                    largest[event] = trend
    return sorted(largest.values(), key=lambda trend: trend.end.time)


def _trends_of_point(key: PointKey, samples: list[Sample], metric: JudgedMetric, margin: float) -> list[Trend]:
    runs = []
    figures = []
    logs = []
    for sample, figure in zip(samples, figures_over_time(samples, metric), strict=True):
        # Relative to the newest, so that a stand-in figure is never mixed with the real one.
        ratio = metric.log_ratio(samples[-1].metrics, sample.metrics)
        if ratio is not None:
            runs.append(sample.run)
            figures.append(figure)
            logs.append(ratio)
    smallest = math.log1p(margin)
    if len(logs) < FEWEST_RUNS or max(logs) - min(logs) <= smallest:
        return []

    def as_trend(kind: Literal["step", "drift"], shift: _Shift) -> Trend:
        return Trend(
            kind=kind,
            id=str(key),
            metric=metric.name,
            change=math.expm1(shift.log_ratio),
            is_loss=metric.is_loss(shift.log_ratio),
            start=_moment(runs[shift.start]),
            end=_moment(runs[shift.end]),
            runs=shift.end - shift.start + 1,
            before=_level([figures[position] for position in shift.before]),
            after=_level([figures[position] for position in shift.after]),
        )

    steps = _steps(logs, smallest, metric.prior_noise)
    trends = [as_trend("step", step) for step in steps]
    drift = _drift(_without_steps(logs, steps), smallest)
    if drift:
        trends.append(as_trend("drift", drift))
    return trends


def _level(figures: list[float | None]) -> float | None:
    """The median as it is taken of logs, so that two levels differ by just the change of their step."""
    known = [figure for figure in figures if figure]
    if len(known) < len(figures):
        return None
    return geometric_mean([median_low(known), median_high(known)])


def _moment(run: Run) -> Moment:
    return Moment(run=run.name, commit=run.commit, time=run.time)


def _steps(logs: list[float], smallest: float, prior_noise: float) -> list[_Shift]:
    """A step is where the next two runs are both far to one side of the previous two."""
    jumps = [abs(later - earlier) for earlier, later in pairwise(logs)]
    # A short series may be quiet by luck, so the prior counts for more the shorter it is.
    scale = max(median(jumps) / MEDIAN_IN_SCALES, prior_noise / math.sqrt(len(jumps)))
    least_gap = smallest + _STEP_SCALES * scale

    steps = []
    for first_after in range(2, len(logs) - 1):
        before = logs[first_after - 2 : first_after]
        after = logs[first_after : first_after + 2]
        gap = max(min(after) - max(before), min(before) - max(after))
        if gap > least_gap:
            steps.append(_Shift(first_after - 1, first_after, 0))

    # Levels are measured between steps, so that one step does not blur the size of the next.
    bounds = [0, *(step.end for step in steps), len(logs)]
    sized = []
    for number, step in enumerate(steps):
        runs_before = range(bounds[number], step.end)[-_RUNS_OF_A_LEVEL:]
        runs_after = range(step.end, bounds[number + 2])[:_RUNS_OF_A_LEVEL]
        log_ratio = median(logs[run] for run in runs_after) - median(logs[run] for run in runs_before)
        sized.append(_Shift(step.start, step.end, log_ratio, runs_before, runs_after))
    return sized


def _without_steps(logs: list[float], steps: list[_Shift]) -> list[float]:
    level = list(logs)
    for step in steps:
        for position in range(step.end, len(level)):
            level[position] -= step.log_ratio
    return level


def _drift(logs: list[float], smallest: float) -> _Shift | None:
    """The stretch of runs that rises or falls most surely, if it is sure enough and goes beyond the margin.

    Mann and Kendall's score counts the pairs of runs that rise, less those that fall. It heeds only their order, so an
    odd run weighs no more than any other.
    """
    best = None
    best_z = _DRIFT_Z
    # The score of the stretch from each start up to `end`.
    scores = [0] * len(logs)
    for end in range(len(logs)):
        with_end = 0
        for start in range(end - 1, -1, -1):
            with_end += _sign(logs[end] - logs[start])
            scores[start] += with_end
            runs = end - start + 1
            z = (abs(scores[start]) - 1) / math.sqrt(runs * (runs - 1) * (2 * runs + 5) / 18)
            if z > best_z:
                best_z = z
                best = start, end
    if not best:
        return None

    start, end = best
    stretch = logs[start : end + 1]
    # The medians of the first and the last three runs stand one run in from each end.
    inner_change = median(stretch[-_RUNS_OF_A_LEVEL:]) - median(stretch[:_RUNS_OF_A_LEVEL])
    if abs(inner_change) <= smallest:
        return None
    positions = range(start, end + 1)
    return _Shift(start + 1, end - 1, inner_change, positions[:_RUNS_OF_A_LEVEL], positions[-_RUNS_OF_A_LEVEL:])


def _sign(value: float) -> int:
    if value == 0:
        return 0
    return 1 if value > 0 else -1
