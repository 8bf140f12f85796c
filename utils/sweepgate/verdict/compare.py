"""Base against head: each metric's change, interval and verdict, per curve and per point."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from sweepgate.config.model import Model
from sweepgate.config.settings import Margins
from sweepgate.results.runs import Measurement, PointKey, Points, Run, aligned
from sweepgate.verdict import statistics
from sweepgate.verdict.statistics import ALPHA, Estimate, Noise

Verdict = Literal["worse", "better", "inconclusive", "untested", "equivalent"]
# The weightiest first.
VERDICTS: tuple[Verdict, ...] = ("worse", "better", "inconclusive", "untested", "equivalent")
_MOST_RERUNS = 20


class Metric(NamedTuple):
    # The first that both sides have is used.
    columns: tuple[str, ...]
    higher_is_better: bool


METRICS = {
    "throughput": Metric(("tput_per_gpu", "output_tput_per_gpu"), higher_is_better=True),
    "tpot": Metric(("median_tpot", "mean_tpot"), higher_is_better=False),
    "ttft": Metric(("median_ttft", "mean_ttft"), higher_is_better=False),
}


class Change(Model):
    id: str
    metric: str
    # Head over base, minus 1.
    change: float
    interval: tuple[float, float] | None = None
    verdict: Verdict
    pairs: int
    # For `inconclusive`: further pairs, or absent if no sensible number would settle it.
    repeats_needed: int | None = None


class Comparison(Model):
    version: int = 1
    verdict: Verdict
    margins: Margins
    curves: tuple[Change, ...]
    points: tuple[Change, ...]
    new: tuple[str, ...]
    missing: tuple[str, ...]
    # By id: why.
    invalid: dict[str, str]
    failed_gates: dict[str, str]

    @property
    def fails(self) -> bool:
        return self.verdict == "worse" or bool(self.failed_gates)


def compare(base: Sequence[Run], head: Sequence[Run], margins: Margins, history: Sequence[Run] = ()) -> Comparison:
    """The Nth run of each side makes a pair. `history`, oldest first, gives the noise where there is one pair."""
    reference = [measurement for run in head for measurement in run.measurements]
    bases, heads, past = ([aligned(run, reference) for run in runs] for runs in (base, head, history))
    in_base, in_head = (dict.fromkeys(key for points in side for key in points) for side in (bases, heads))
    curves, points = [], []
    for name in METRICS:
        margin = getattr(margins, name)
        ratios = {
            key: [_log_ratio(b.get(key), h.get(key), name) for b, h in zip(bases, heads, strict=False)]
            for key in in_head
        }
        by_point = {key: some for key, some in ratios.items() if any(ratio is not None for ratio in some)}
        reruns = {key: _reruns(key, past, name) for key in by_point}
        members: dict[str, list[PointKey]] = {}
        for key in by_point:
            members.setdefault(key.curve, []).append(key)
        of_curves = {curve: _means([dict(enumerate(by_point[key])) for key in keys]) for curve, keys in members.items()}
        curve_reruns = {curve: _means([reruns[key] for key in keys]) for curve, keys in members.items()}
        curves += _judge(name, margin, of_curves, curve_reruns, len(members), control=False)
        of_points = {str(key): [ratio for ratio in some if ratio is not None] for key, some in by_point.items()}
        point_reruns = {str(key): list(some.values()) for key, some in reruns.items()}
        points += _judge(name, margin, of_points, point_reruns, len(members), control=True)
    verdicts = {change.verdict for change in curves} | {c.verdict for c in points if c.verdict in ("worse", "better")}
    sides = (("base", bases), ("head", heads))
    return Comparison(
        verdict=next((verdict for verdict in VERDICTS if verdict in verdicts), "untested"),
        margins=margins,
        curves=tuple(curves),
        points=tuple(points),
        new=tuple(str(key) for key in in_head if key not in in_base),
        missing=tuple(str(key) for key in in_base if key not in in_head),
        invalid={
            str(k): f"{side}: {m.problem}" for side, runs in sides for run in runs for k, m in run.items() if m.problem
        },
        failed_gates={m.id: m.problem for m in reference if m.is_eval and m.problem},
    )


def _log_ratio(base: Measurement | None, head: Measurement | None, metric: str) -> float | None:
    if not (base and head):
        return None
    column = next((name for name in METRICS[metric].columns if name in base.metrics and name in head.metrics), None)
    return math.log(head.metrics[column] / base.metrics[column]) if column else None


def _reruns(key: PointKey, past: list[Points], metric: str) -> dict[int, float]:
    """By the later run's position: the log ratios between neighbouring runs of an unchanged recipe."""
    seen = [(index, run[key]) for index, run in enumerate(past) if key in run and run[key].metrics]
    same = (
        (index, _log_ratio(a, b, metric)) for (_, a), (index, b) in pairwise(seen) if a.fingerprint == b.fingerprint
    )
    return dict([(index, ratio) for index, ratio in same if ratio is not None][-_MOST_RERUNS:])


def _means(of_points: Iterable[Mapping[int, float | None]]) -> list[float]:
    """For each pair of launches, the mean over a curve's points. They share the launch, so they count as one."""
    by_pair: dict[int, list[float]] = {}
    for ratios in of_points:
        for pair, ratio in ratios.items():
            if ratio is not None:
                by_pair.setdefault(pair, []).append(ratio)
    return list(map(fmean, by_pair.values()))


def _judge(
    metric: str,
    margin: float,
    ratios: dict[str, list[float]],
    reruns: dict[str, list[float]],
    curves: int,
    *,
    control: bool,
) -> list[Change]:
    def noise(name: str) -> Noise:
        return statistics.scatter(ratios[name]) if len(ratios[name]) > 1 else statistics.scatter_of_reruns(reruns[name])

    own = list(map(noise, ratios))
    # Only another curve has launches of its own, and so something to lend.
    known = [each.df for each in own if each.df]
    lendable = (curves * len(known) / len(own) - 1) * fmean(known) if known else 0
    noises = statistics.moderated(own, lendable)
    estimates = {
        name: Estimate(fmean(some), len(some), each) for (name, some), each in zip(ratios.items(), noises, strict=True)
    }
    alpha = (
        statistics.false_discovery_level([e for e in estimates.values() if e.noise.df], margin) if control else ALPHA
    )
    return [_change(name, metric, estimate, margin, alpha) for name, estimate in estimates.items()]


def _change(name: str, metric: str, estimate: Estimate, margin: float, alpha: float) -> Change:
    known = Change(id=name, metric=metric, change=math.expm1(estimate.mean), verdict="untested", pairs=estimate.pairs)
    if not estimate.noise.df:
        return known
    interval = estimate.interval(alpha)
    up, down = ("better", "worse") if METRICS[metric].higher_is_better else ("worse", "better")
    verdict = {"above": up, "below": down, "within": "equivalent", "unsure": "inconclusive"}[
        statistics.side(interval, margin)
    ]
    needed = statistics.more_pairs_needed(estimate, margin, alpha) if verdict == "inconclusive" else None
    shown = tuple(math.expm1(min(end, 20)) for end in interval)
    return known.model_copy(update={"interval": shown, "verdict": verdict, "repeats_needed": needed})
