"""The data from which `trends.js` draws history."""

from collections.abc import Callable, Sequence
from typing import Any

from sweepgate.experiments.causes import Timeline, TracedTrend
from sweepgate.render.trends import Movement, movements_of, size_of, unit_of
from sweepgate.results.runs import Measurement, Run
from sweepgate.verdict.matching import PointKey
from sweepgate.verdict.metrics import METRICS
from sweepgate.verdict.samples import Sample
from sweepgate.verdict.trends import FEWEST_RUNS, figures_over_time

_Item = dict[str, Any]


def trend_data(timeline: Timeline, head: Sequence[Run], labels_of: Callable[[Measurement], _Item]) -> _Item:
    """`labels_of` gives what the page's filters go by."""
    charts = _Charts(timeline, head, labels_of)

    # A chart holds all movements that show best in its point and metric.
    by_chart: dict[tuple[PointKey, str], list[Movement]] = {}
    for movement in movements_of(timeline.trends):
        by_chart.setdefault((movement.lead.point, movement.lead.trend.metric), []).append(movement)

    moved = []
    for (point, metric), movements in sorted(by_chart.items(), key=lambda item: _weight(item[1]), reverse=True):
        moved.append(charts.chart(point, metric) | {"movements": [_movement(movement) for movement in movements]})

    moved_curves = {point.curve for point, _ in by_chart}
    quiet = []
    for point in _highest_points(timeline):
        if point.curve not in moved_curves:
            is_replay = timeline.series[point][-1].measurement.setup.is_replay
            # A replay's total is nearly all input, and can stay flat while its output falls.
            for metric in ("throughput", "output") if is_replay else ("throughput",):
                quiet.append(charts.chart(point, metric))
    return {
        "runs": charts.runs,
        "moved": moved,
        "quiet": [chart for chart in quiet if len(chart["values"]) > 1],
        "fewestRuns": FEWEST_RUNS,
    }


class _Charts:
    """All curves share the same few runs, so each run is listed once, and a chart names it by its position."""

    def __init__(self, timeline: Timeline, head: Sequence[Run], labels_of: Callable[[Measurement], _Item]) -> None:
        self.runs: list[_Item] = []
        self._positions: dict[str, int] = {}
        self._series = timeline.series
        self._head_names = {run.name for run in head}
        self._labels_of = labels_of

    def chart(self, point: PointKey, metric_name: str) -> _Item:
        samples = self._series[point]
        metric = METRICS[metric_name]
        unit = unit_of(metric, samples[-1].measurement)
        values = []
        for sample, figure in zip(samples, figures_over_time(samples, metric), strict=True):
            if figure:
                values.append((self._position_of(sample), float(f"{figure * unit.scale:.6g}")))
        of_chart = {"id": str(point), "curve": point.curve, "metric": metric.title, "unit": unit.name, "values": values}
        return self._labels_of(samples[-1].measurement) | of_chart

    def _position_of(self, sample: Sample) -> int:
        run = sample.run
        if run.name not in self._positions:
            self._positions[run.name] = len(self.runs)
            name = run.commit[:12] if run.commit else run.name
            self.runs.append({"name": name, "time": run.time.timestamp(), "isHead": run.name in self._head_names})
        return self._positions[run.name]


def _weight(movements: list[Movement]) -> tuple[bool, float, float]:
    """Losses come first. Among them the newest does, as it is the likeliest to be news, and then the largest."""
    trends = [movement.lead.trend for movement in movements]
    return max((trend.is_loss, trend.end.time.timestamp(), abs(trend.change)) for trend in trends)


def _highest_points(timeline: Timeline) -> list[PointKey]:
    """Of each curve, the point of the highest concurrency that has a past."""
    highest = {}
    for point in sorted(timeline.series):
        if len(timeline.series[point]) > 1:
            highest[point.curve] = point
    return list(highest.values())


def _movement(movement: Movement) -> _Item:
    trend = movement.lead.trend
    return {
        "title": movement.title,
        "kind": trend.kind,
        "tone": "worse" if trend.is_loss else "better",
        "change": trend.change,
        "start": trend.start.time.timestamp(),
        "end": trend.end.time.timestamp(),
        "before": _level(trend.before, movement.lead),
        "after": _level(trend.after, movement.lead),
        "sizes": [size_of(traced) for traced in movement.trends],
        "facts": [fact._asdict() for fact in movement.facts],
        "command": movement.lead.command,
    }


def _level(figure: float | None, traced: TracedTrend) -> float | None:
    if figure is None:
        return None
    unit = unit_of(METRICS[traced.trend.metric], traced.samples[-1].measurement)
    return figure * unit.scale
