"""Gathers all that is known of each point: the head's repeats, the base's, and what came before in history."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sweepgate.results.history_search import RECENT_RUNS
from sweepgate.results.metrics import Metrics
from sweepgate.results.runs import Measurement, Run
from sweepgate.results.traffic import Traffic
from sweepgate.verdict.matching import CurveIndex, PointKey, Points

# The points that tell of each other's noise: those of one runner and, if they are replays, of the same traffic.
Pool = tuple[str, Traffic | None]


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
    # The last valid measurements from before the head, oldest first. None is a copy of another, or of the head.
    past: list[Sample] = field(default_factory=list)
    # What the last run before the head holds, other than the head's own measurement. It may be a reuse of an older one.
    last_stored: Sample | None = None
    # Where history first holds a measurement that the head reuses, if that is before the head.
    reused_in_past: Sample | None = None
    # The point that this would be had it replayed the same traffic, and how its own differs.
    namesake: PointKey | None = None
    difference: str = ""

    @property
    def head_figures(self) -> set[tuple[str, ...]]:
        """A sample that has one of these is a copy of one of the head's valid repeats."""
        return {sample.measurement.figures for sample in self.head if sample.metrics}

    @property
    def baseline_candidates(self) -> list[Sample]:
        """The past, up to the measurement of the recipe that was stored last.

        A revert reuses what was measured before the change that it undoes. That, and not the newest, is the baseline.
        """
        last = self.last_stored
        if not (last and last.measurement.reused_from):
            return self.past
        if last.measurement.fingerprint == self.past[-1].measurement.fingerprint:
            return self.past
        for position, sample in enumerate(self.past):
            if sample.measurement.figures == last.measurement.figures:
                return self.past[: position + 1]
        return [last]

    def past_and(self, heads: list[Sample]) -> list[Sample]:
        """In the order of time. A reused measurement stays where history has it, and is not added again."""
        if not self.reused_in_past:
            return self.past + heads
        stored = sorted([*self.past, self.reused_in_past], key=lambda sample: sample.run.time)
        return distinct(stored + heads)

    @property
    def newest(self) -> Measurement:
        return (self.head or self.base or self.past)[-1].measurement

    @property
    def workload(self) -> str:
        return self.newest.setup.workload

    @property
    def pool(self) -> Pool:
        traffic = self.newest.details.traffic
        return self.newest.setup.runner.removeprefix("cluster:"), traffic.as_asked if traffic else None


@dataclass
class Samples:
    # It also has the points that only history knows, as their reruns tell the noise of their runner.
    points: dict[PointKey, PointSamples]
    # What each of the head's runs holds, in the order of the runs.
    head_points: list[Points]

    @property
    def of_head(self) -> list[PointSamples]:
        return [point for point in self.points.values() if point.head]


def gather(head: Sequence[Run], base: Sequence[Run], history: Sequence[Run], depth: int = RECENT_RUNS) -> Samples:
    """`depth` is the most measurements of a point's past that are kept."""
    index = CurveIndex()
    points: dict[PointKey, PointSamples] = {}

    def samples_of(key: PointKey) -> PointSamples:
        if key not in points:
            points[key] = PointSamples(
                key, namesake=index.namesakes.get(key), difference=index.differences.get(key, "")
            )
        return points[key]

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
    for run, found in reversed(stored):
        for key, measurement in found.items():
            if measurement.metrics:
                samples_of(key).past.append(Sample(run, measurement))

    # The head's curves may be of different days, as when rows were reused. Other curves go by its newest file.
    newest_time = max((run.time for run in head), default=None)
    for its_points in by_curve(list(points.values())).values():
        _keep_what_came_before(its_points, newest_time, depth)

    known = {key: point for key, point in points.items() if point.head or point.base or point.past}
    return Samples(known, head_points)


def _keep_what_came_before(curve: list[PointSamples], newest_time: datetime | None, depth: int) -> None:
    """Cut the past of a curve's points off at the head's first repeat."""
    # A file of rows is dated by its copying, and history may know better.
    stored_times = _times_of_stored_heads(curve)
    times = list(stored_times)
    for point in curve:
        times += [sample.run.time for sample in point.head]
    head_time = min(times, default=newest_time)

    for point in curve:
        of_head = {sample.measurement.figures for sample in point.head}
        earlier = []
        for sample in point.past:
            if sample.measurement.figures not in of_head and not (head_time and sample.run.time > head_time):
                earlier.append(sample)
        # What was stored under the same date as the head may have run after it.
        earlier = [sample for sample in earlier if sample.run.time not in stored_times] or earlier

        point.reused_in_past = _first_stored_reuse(point, head_time)
        point.last_stored = earlier[-1] if earlier else None
        point.past = distinct(earlier)[-depth:]


def _first_stored_reuse(point: PointSamples, head_time: datetime | None) -> Sample | None:
    reused = reused_figures(point.head)
    if not (reused and head_time):
        return None
    for sample in point.past:
        if sample.run.time < head_time and sample.measurement.figures in reused:
            return sample
    return None


def _times_of_stored_heads(curve: list[PointSamples]) -> list[datetime]:
    """Of the stored runs that agree with the head in every point of the curve that both have.

    A reused point tells nothing here: the stored run that agrees with it is its origin, and not the head.
    """
    agrees: dict[tuple[str, datetime], bool] = {}
    for point in curve:
        of_head = point.head_figures - reused_figures(point.head)
        if not of_head:
            continue
        for sample in point.past:
            run = (sample.run.name, sample.run.time)
            agrees[run] = agrees.get(run, True) and sample.measurement.figures in of_head
    return [time for (_, time), is_copy in agrees.items() if is_copy]


def distinct(samples: list[Sample]) -> list[Sample]:
    """The valid samples, without copies. Two real runs never agree in every digit, so a copy is no rerun."""
    valid = [sample for sample in samples if sample.metrics]
    if len(valid) < 2:
        return valid
    first_by_figures: dict[object, Sample] = {}
    for sample in valid:
        first_by_figures.setdefault(sample.measurement.figures, sample)
    return list(first_by_figures.values())


def reused_figures(samples: list[Sample]) -> set[tuple[str, ...]]:
    return {sample.measurement.figures for sample in samples if sample.metrics and sample.measurement.reused_from}


def by_curve(points: Sequence[PointSamples]) -> dict[str, list[PointSamples]]:
    curves: dict[str, list[PointSamples]] = {}
    for point in points:
        curves.setdefault(point.key.curve, []).append(point)
    return curves
