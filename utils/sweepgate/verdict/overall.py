"""From the changes of single metrics to one verdict, in which no gain hides a loss."""

from collections.abc import Sequence

from sweepgate.config.settings import Margins
from sweepgate.verdict.comparison import Change, TradeOff, Verdict
from sweepgate.verdict.metrics import METRICS, metrics_of

# Among many points some pass the margin by chance. One is suspected if it is beyond by so many times the prior noise.
_NOISES_BEYOND_MARGIN = 2


def overall_verdict(curves: Sequence[Change], points: Sequence[Change], margins: Margins) -> Verdict:
    """Of one curve, or of a whole sweep. Points and tails count only where they moved."""
    if not curves:
        return "untested"
    found = {change.verdict for change in [*curves, *points]}
    if "worse" in found:
        return "worse"
    if any(is_suspected_loss(change, margins) for change in curves):
        return "inconclusive"
    if any(is_suspected_loss_of_point(change, margins) for change in points):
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


def is_suspected_loss_of_point(change: Change, margins: Margins) -> bool:
    metric = metrics_of(change.workload)[change.metric]
    is_far = abs(change.change) > metric.margin(margins) + _NOISES_BEYOND_MARGIN * metric.prior_noise
    return is_far and is_suspected_loss(change, margins)


def curve_of(point_id: str) -> str:
    return point_id.rpartition("/")[0]


def curve_verdicts(curves: Sequence[Change], points: Sequence[Change], margins: Margins) -> dict[str, Verdict]:
    points_by_curve = grouped_by_curve(points)
    verdicts = {}
    for curve, changes in grouped_by_id(curves).items():
        verdicts[curve] = overall_verdict(changes, points_by_curve[curve], margins)
    return verdicts


def trade_offs(curves: Sequence[Change], points: Sequence[Change], margins: Margins) -> list[TradeOff]:
    """Each curve that both gained and lost. Its points are named only where its own figures do not show it."""
    points_by_curve = grouped_by_curve(points)
    found = []
    for name, changes in grouped_by_id(curves).items():
        its_points = points_by_curve[name]
        gains = _gains(changes) or _gains(its_points)
        losses = [change for change in changes if change.verdict == "worse" or is_suspected_loss(change, margins)]
        if not losses:
            losses = _losses_of_points(its_points, margins)
        if gains and losses:
            found.append(TradeOff(id=name, gains=tuple(gains), losses=tuple(losses)))
    return found


def _gains(changes: Sequence[Change]) -> list[Change]:
    return [change for change in changes if change.verdict == "better"]


def _losses_of_points(points: Sequence[Change], margins: Margins) -> list[Change]:
    return [change for change in points if change.verdict == "worse" or is_suspected_loss_of_point(change, margins)]


def grouped_by_curve(points: Sequence[Change]) -> dict[str, list[Change]]:
    grouped: dict[str, list[Change]] = {}
    for change in points:
        grouped.setdefault(curve_of(change.id), []).append(change)
    return grouped


def grouped_by_id(changes: Sequence[Change]) -> dict[str, list[Change]]:
    grouped: dict[str, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change.id, []).append(change)
    return grouped
