"""The one function that gives a verdict. `compare`, `report`, `ab` and the pull request all show its value."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from sweepgate.config.settings import Margins
from sweepgate.results.runs import Run, measurements_in
from sweepgate.verdict.baseline import baseline
from sweepgate.verdict.changes import Ratios, curve_changes, point_changes
from sweepgate.verdict.comparison import VERDICTS, Change, Comparison, Verdict
from sweepgate.verdict.matching import PointKey, Points, aligned
from sweepgate.verdict.metrics import METRICS, JudgedMetric

_MOST_RERUNS = 20

# Log ratios, by the position of their pair of runs.
_ByPair = dict[int, float]


@dataclass(frozen=True)
class Judgement:
    comparison: Comparison
    # What the head was compared with: the runs that were given, or its baseline in history.
    base: Sequence[Run]

    @property
    def has_base(self) -> bool:
        return any(run.measurements for run in self.base)


def judge(head: Sequence[Run], margins: Margins, *, base: Sequence[Run] = (), history: Sequence[Run] = ()) -> Judgement:
    """Compare the head's repeats with the base's, the Nth with the Nth.

    `history` is given oldest first. It supplies the base if none is given, and the noise if there is only one pair.
    """
    past = [run for run in history if run.measurements != head[0].measurements]
    base = base or [baseline(head[0], past)]

    reference = measurements_in(head)
    bases = [aligned(run, reference) for run in base]
    heads = [aligned(run, reference) for run in head]
    stored = [aligned(run, reference) for run in past]

    curves: list[Change] = []
    points: list[Change] = []
    for metric in METRICS.values():
        margin = getattr(margins, metric.name)
        of_curves, of_points = _ratios(metric, bases, heads, stored)
        curves += curve_changes(of_curves, metric, margin)
        points += point_changes(of_points, len(of_curves), metric, margin)

    failed_gates = {}
    for measurement in reference:
        if measurement.is_eval and measurement.problem:
            failed_gates[measurement.id] = measurement.problem

    comparison = Comparison(
        verdict=_overall(curves, points),
        margins=margins,
        curves=tuple(curves),
        points=tuple(points),
        new=_only_in(heads, bases),
        missing=_only_in(bases, heads),
        invalid=_problems("base", bases) | _problems("head", heads),
        failed_gates=failed_gates,
    )
    return Judgement(comparison, base)


def _ratios(
    metric: JudgedMetric, bases: list[Points], heads: list[Points], stored: list[Points]
) -> tuple[list[Ratios], list[Ratios]]:
    """The evidence on each curve, and on each point, that has this metric on both sides."""
    pairs: dict[PointKey, _ByPair] = {}
    reruns: dict[PointKey, _ByPair] = {}
    keys_by_curve: dict[str, list[PointKey]] = {}
    of_points = []
    for key in _keys(heads):
        pairs[key] = _pair_ratios(key, metric, bases, heads)
        if pairs[key]:
            reruns[key] = _rerun_ratios(key, metric, stored)
            keys_by_curve.setdefault(key.curve, []).append(key)
            of_points.append(Ratios(str(key), list(pairs[key].values()), list(reruns[key].values())))

    of_curves = []
    for curve, keys in keys_by_curve.items():
        curve_pairs = _mean_of_each_pair([pairs[key] for key in keys])
        curve_reruns = _mean_of_each_pair([reruns[key] for key in keys])
        of_curves.append(Ratios(curve, curve_pairs, curve_reruns))
    return of_curves, of_points


def _pair_ratios(key: PointKey, metric: JudgedMetric, bases: list[Points], heads: list[Points]) -> _ByPair:
    ratios = {}
    for position, (base, head) in enumerate(zip(bases, heads, strict=False)):
        if key in base and key in head:
            ratio = metric.log_ratio(base[key].metrics, head[key].metrics)
            if ratio is not None:
                ratios[position] = ratio
    return ratios


def _rerun_ratios(key: PointKey, metric: JudgedMetric, stored: list[Points]) -> _ByPair:
    """The latest ratios between neighbouring runs of an unchanged recipe, by the later run's position."""
    measured = []
    for position, points in enumerate(stored):
        if key in points and points[key].metrics:
            measured.append((position, points[key]))

    ratios = []
    for (_, earlier), (position, later) in pairwise(measured):
        ratio = metric.log_ratio(earlier.metrics, later.metrics)
        if ratio is not None and earlier.fingerprint == later.fingerprint:
            ratios.append((position, ratio))
    return dict(ratios[-_MOST_RERUNS:])


def _mean_of_each_pair(of_points: list[_ByPair]) -> list[float]:
    """A curve's points share a server start and its luck, so each pair of runs gives the curve one ratio."""
    by_pair: dict[int, list[float]] = {}
    for ratios in of_points:
        for position, ratio in ratios.items():
            by_pair.setdefault(position, []).append(ratio)
    return [fmean(ratios) for ratios in by_pair.values()]


def _overall(curves: list[Change], points: list[Change]) -> Verdict:
    """The weightiest verdict of any curve. A single point counts only if it clearly moved."""
    found = {change.verdict for change in curves}
    for change in points:
        if change.verdict in ("worse", "better"):
            found.add(change.verdict)
    return min(found, key=VERDICTS.index, default="untested")


def _keys(side: list[Points]) -> dict[PointKey, None]:
    """The points that any repeat of a side has, in order."""
    keys: dict[PointKey, None] = {}
    for points in side:
        keys |= dict.fromkeys(points)
    return keys


def _only_in(side: list[Points], other: list[Points]) -> tuple[str, ...]:
    in_other = _keys(other)
    return tuple(str(key) for key in _keys(side) if key not in in_other)


def _problems(name: str, side: list[Points]) -> dict[str, str]:
    problems = {}
    for points in side:
        for key, measurement in points.items():
            if measurement.problem:
                problems[str(key)] = f"{name}: {measurement.problem}"
    return problems
