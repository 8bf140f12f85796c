"""A line for each curve that got worse, may be worse, or got better."""

import math
from collections.abc import Sequence

from sweepgate.base.findings import count
from sweepgate.config.settings import Margins
from sweepgate.render.answer_lines import Kind, Line, listed
from sweepgate.verdict.comparison import Change, Comparison
from sweepgate.verdict.metrics import METRICS
from sweepgate.verdict.overall import grouped_by_curve, grouped_by_id, is_suspected_loss, is_suspected_loss_of_point
from sweepgate.verdict.statistics import MOST_REPEATS

_MOST_FIGURES = 3


def curve_lines(comparison: Comparison) -> list[Line]:
    """The largest change comes first."""
    of_points = grouped_by_curve(comparison.points)
    lines = []
    for curve, changes in grouped_by_id(comparison.curves).items():
        line = _line(curve, changes, of_points.get(curve, []), comparison)
        if line:
            lines.append(line)
    return sorted(lines, key=lambda line: -_size(line.changes[0], comparison.margins))


def _line(curve: str, changes: list[Change], points: list[Change], comparison: Comparison) -> Line | None:
    """A curve's points are named only where its own figures do not show the change."""
    margins = comparison.margins
    losses = _with_verdict("worse", changes) or _with_verdict("worse", points)
    gains = _with_verdict("better", changes) or _with_verdict("better", points)
    suspected = [change for change in changes if is_suspected_loss(change, margins)]
    if not suspected:
        suspected = [change for change in points if is_suspected_loss_of_point(change, margins)]

    kind: Kind
    if losses:
        kind, named = "worse", losses
    elif suspected:
        kind, named = "suspected", suspected
    elif comparison.curve_verdicts[curve] == "better":
        kind, named = "better", gains
    else:
        return None

    named = sorted(named, key=lambda change: -_size(change, margins))
    text = _figures(named, curve)
    if named[0].id != curve:
        text += ", though not the curve as a whole"
    text += "."
    if gains and kind != "better":
        text += f" It is a trade-off against {_figures(gains, curve)}."
    if kind == "suspected":
        text += f" Noise could explain the loss; {_what_settles(named)}."
    return Line(kind, curve, text, curve=curve, changes=tuple(named))


def _with_verdict(verdict: str, changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if change.verdict == verdict]


def _size(change: Change, margins: Margins) -> float:
    """In margins, so that a wobbly metric with a wide margin does not outrank a loss of throughput."""
    return abs(math.log1p(change.change)) / METRICS[change.metric].margin(margins)


def _figures(changes: Sequence[Change], curve: str) -> str:
    """Such as `throughput -10.0% and TPOT +11.1%`. The largest few are named, in the usual order of the metrics."""
    order = list(METRICS)
    figures = []
    for change in sorted(changes[:_MOST_FIGURES], key=lambda change: order.index(change.metric)):
        figure = f"{METRICS[change.metric].title} {change.change:+.1%}"
        if change.id != curve:
            figure += f" at concurrency {change.id.rpartition('/c')[2]}"
        figures.append(figure)
    if changes[_MOST_FIGURES:]:
        figures.append(count(len(changes) - _MOST_FIGURES, "more figure"))
    return listed(figures)


def _what_settles(suspected: Sequence[Change]) -> str:
    needed = [change.repeats_needed for change in suspected if change.repeats_needed]
    if not needed:
        return f"it would take over {MOST_REPEATS} repeats to settle it"
    return f"{count(min(needed), 'more repeat')} of each side should settle it"
