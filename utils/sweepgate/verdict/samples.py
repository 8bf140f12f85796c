"""Gathers all that is known of each point: the head's repeats, the base's, and what came before in history."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sweepgate.results.metrics import Metrics
from sweepgate.results.runs import Measurement, Run
from sweepgate.verdict.matching import CurveIndex, PointKey, Points


class Sample(NamedTuple):
    """One measurement of a point, and the run that made it."""

    run: Run
    measurement: Measurement

    @property
    def metrics(self) -> Metrics | None:
        return self.measurement.metrics


@dataclass
class PointSamples:
    key: PointKey
    # Every repeat that holds the point, valid or not.
    head: list[Sample] = field(default_factory=list)
    base: list[Sample] = field(default_factory=list)
    # Valid measurements from before the head, oldest first. None is a copy of another, or of the head.
    past: list[Sample] = field(default_factory=list)

    @property
    def runner(self) -> str:
        newest = (self.head or self.base or self.past)[-1]
        return newest.measurement.setup.runner.removeprefix("cluster:")


@dataclass
class Samples:
    # It also has the points that only history knows, as their reruns tell the noise of their runner.
    points: dict[PointKey, PointSamples]
    # What each of the head's runs holds, in the order of the runs.
    head_points: list[Points]

    @property
    def of_head(self) -> list[PointSamples]:
        return [point for point in self.points.values() if point.head]


def gather(head: Sequence[Run], base: Sequence[Run], history: Sequence[Run]) -> Samples:
    index = CurveIndex()
    points: dict[PointKey, PointSamples] = {}

    def samples_of(key: PointKey) -> PointSamples:
        return points.setdefault(key, PointSamples(key))

    head_points = [index.points_of(run) for run in head]
    for run, found in zip(head, head_points, strict=True):
        for key, measurement in found.items():
            samples_of(key).head.append(Sample(run, measurement))

    for run in base:
        for key, measurement in index.points_of(run).items():
            samples_of(key).base.append(Sample(run, measurement))

    # Newest first, so that a curve is named as it was last known.
    newest_first = sorted(history, key=lambda run: run.time)[::-1]
    stored = [(run, index.points_of(run)) for run in newest_first]
    head_time = _time_of_head(head, head_points, stored)
    for run, found in reversed(stored):
        if run.time > head_time:
            break
        for key, measurement in found.items():
            if measurement.metrics:
                samples_of(key).past.append(Sample(run, measurement))

    for point in points.values():
        of_head = {sample.measurement.figures for sample in point.head}
        point.past = [sample for sample in distinct(point.past) if sample.measurement.figures not in of_head]
    return Samples(points, head_points)


def distinct(samples: list[Sample]) -> list[Sample]:
    """The valid samples, without copies. Two real runs never agree in every digit, so a copy is no rerun."""
    first_by_figures: dict[object, Sample] = {}
    for sample in samples:
        if sample.metrics:
            first_by_figures.setdefault(sample.measurement.figures, sample)
    return list(first_by_figures.values())


def _time_of_head(head: Sequence[Run], head_points: list[Points], stored: list[tuple[Run, Points]]) -> datetime:
    """When the head's first repeat ran. A file of rows is dated by its copying, and history may know better."""
    times = [run.time for run in head]
    for run, points in stored:
        if any(_is_copy(points, of_head) for of_head in head_points):
            times.append(run.time)
    return min(times)


def _is_copy(one: Points, other: Points) -> bool:
    """Whether two runs have valid points in common, and all of those are equal."""
    equal = 0
    for key, measurement in one.items():
        if measurement.metrics and key in other and other[key].metrics:
            if measurement.figures != other[key].figures:
                return False
            equal += 1
    return equal > 0


def by_curve(points: Sequence[PointSamples]) -> dict[str, list[PointSamples]]:
    curves: dict[str, list[PointSamples]] = {}
    for point in points:
        curves.setdefault(point.key.curve, []).append(point)
    return curves
