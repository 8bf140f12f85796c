"""From the changes of single metrics to one verdict, in which no gain hides a loss."""

from collections.abc import Sequence

from sweepgate.config.settings import Margins
from sweepgate.verdict.comparison import Change, TradeOff, Verdict
from sweepgate.verdict.metrics import METRICS


def overall_verdict(curves: Sequence[Change], points: Sequence[Change], margins: Margins) -> Verdict:
    """Of one curve, or of a whole sweep. Points and tails count only where they moved."""
    if not curves:
        return "untested"
    found = {change.verdict for change in [*curves, *points]}
    if "worse" in found:
        return "worse"
    if any(is_suspected_loss(change, margins) for change in curves):
        return "inconclusive"
    if "better" in found:
        return "better"
    for change in curves:
        if change.verdict == "inconclusive" and not METRICS[change.metric].is_tail:
            return "inconclusive"
    return "equivalent"


def is_suspected_loss(change: Change, margins: Margins) -> bool:
    """Whether a change was measured as a loss beyond the margin, though noise could explain it."""
    metric = METRICS[change.metric]
    is_beyond_margin = abs(change.change) > metric.margin(margins)
    return change.verdict == "inconclusive" and is_beyond_margin and metric.is_loss(change.change)


def curve_of(point_id: str) -> str:
    return point_id.rpartition("/")[0]


def curve_verdicts(curves: Sequence[Change], points: Sequence[Change], margins: Margins) -> dict[str, Verdict]:
    points_by_curve: dict[str, list[Change]] = {}
    for change in points:
        points_by_curve.setdefault(curve_of(change.id), []).append(change)

    verdicts = {}
    for curve, changes in _by_id(curves).items():
        verdicts[curve] = overall_verdict(changes, points_by_curve[curve], margins)
    return verdicts


def trade_offs(curves: Sequence[Change], points: Sequence[Change], margins: Margins) -> list[TradeOff]:
    """Each curve that gained in one metric and lost in another, and each such point of the other curves."""
    found = []
    for name, changes in _by_id(curves).items():
        gains = [change for change in changes if change.verdict == "better"]
        losses = [change for change in changes if change.verdict == "worse" or is_suspected_loss(change, margins)]
        if gains and losses:
            found.append(TradeOff(id=name, gains=tuple(gains), losses=tuple(losses)))

    named_curves = {trade_off.id for trade_off in found}
    for name, changes in _by_id(points).items():
        gains = [change for change in changes if change.verdict == "better"]
        losses = [change for change in changes if change.verdict == "worse"]
        if gains and losses and curve_of(name) not in named_curves:
            found.append(TradeOff(id=name, gains=tuple(gains), losses=tuple(losses)))
    return found


def _by_id(changes: Sequence[Change]) -> dict[str, list[Change]]:
    grouped: dict[str, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change.id, []).append(change)
    return grouped
