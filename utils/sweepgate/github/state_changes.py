"""How the verdict of a sweep, and then that of each confirmation, changes the state of a commit."""

from collections import Counter
from collections.abc import Collection

from sweepgate.github.sweep_state import CurveState, SweepState
from sweepgate.results.records import Result
from sweepgate.verdict.comparison import Comparison
from sweepgate.verdict.overall import curve_of, is_suspected_loss, is_suspected_loss_of_point


def after_sweep(state: SweepState, comparison: Comparison, results: list[Result]) -> SweepState:
    """Add a sweep's verdicts to a state that holds only curves that were confirmed `worse` before. Those stay so."""
    confirmed = {curve.id for curve in state.curves}
    to_confirm = [curve for curve in comparison.to_confirm if curve not in confirmed]
    followed = confirmed.union(to_confirm)
    others = [verdict for curve, verdict in comparison.curve_verdicts.items() if curve not in followed]

    # A paired run raises its own doubts about the curves that it reruns.
    doubted = _doubted_curves(comparison).difference(to_confirm)
    has_gaps = bool(comparison.lost or comparison.invalid or comparison.failed_gates)
    changes = {
        "curves": (*state.curves, *_open_curves(to_confirm, comparison, results)),
        "others": dict(Counter(others)),
        "lost_a_working_point": bool(comparison.lost.keys() - set(comparison.new)),
        "bars_good_news": has_gaps or bool(doubted),
    }
    return state.model_copy(update=changes)


def _open_curves(ids: list[str], comparison: Comparison, results: list[Result]) -> list[CurveState]:
    evaluated_configs = set()
    measured: dict[str, list[Result]] = {}
    for result in results:
        if result.status == "ok" and result.accuracy:
            evaluated_configs.add(result.curve.config_key)
        if result.metrics:
            measured.setdefault(result.curve.id, []).append(result)

    compared = {change.id for change in comparison.points}
    suspected = _suspected_curves(comparison)
    curves = []
    for curve in ids:
        points = measured.get(curve, [])
        state = CurveState(
            id=curve,
            first_verdict=comparison.curve_verdicts[curve],
            verdict=comparison.curve_verdicts[curve],
            concs=tuple(point.conc for point in points if point.id in compared),
            untested_concs=tuple(point.conc for point in points if point.id not in compared),
            suspected_loss=curve in suspected,
            evaluated=any(point.curve.config_key in evaluated_configs for point in points),
        )
        curves.append(state)
    return curves


def without_counterparts(state: SweepState, paired: Collection[str]) -> SweepState:
    """Open curves that were not `paired` keep their verdicts, and are not offered again."""
    curves = []
    for curve in state.curves:
        if curve.stage == "open" and curve.id not in paired:
            curve = curve.model_copy(update={"stage": "unpaired"})
        curves.append(curve)
    return state.model_copy(update={"curves": tuple(curves)})


def after_confirmation(
    state: SweepState, comparison: Comparison, *, with_gaps: Collection[str], repeats: int, run_id: int
) -> SweepState:
    """Give each open curve what its pairs showed. `with_gaps` are the curves that lack a result."""
    complete = _complete_curves(comparison, repeats).difference(with_gaps)
    suspected = _suspected_curves(comparison)
    doubted = _doubted_curves(comparison)
    bars_good_news = state.bars_good_news

    curves = []
    for curve in state.curves:
        verdict = comparison.curve_verdicts.get(curve.id)
        if curve.stage != "open" or not verdict:
            curves.append(curve)
        elif curve.id not in complete:
            # Some of the pairs can show a loss, but can clear nothing.
            curves.append(curve.model_copy(update={"verdict": "worse"}) if verdict == "worse" else curve)
        else:
            is_settled = verdict != "inconclusive"
            # A `worse` is not refuted by pairs that show the loss again, only less surely.
            if curve.verdict == "worse" and curve.id in suspected:
                verdict = "worse"
            bars_good_news |= is_settled and curve.id in doubted
            changes = {
                "verdict": verdict,
                "stage": "settled" if is_settled else "open",
                "paired_in": run_id,
                "suspected_loss": curve.id in suspected or (curve.id in doubted and not is_settled),
            }
            curves.append(curve.model_copy(update=changes))
    return state.model_copy(update={"curves": tuple(curves), "bars_good_news": bars_good_news})


def _complete_curves(comparison: Comparison, repeats: int) -> set[str]:
    """Copies of one result count as one pair, and a result may be delivered with no usable figure."""
    with_all_pairs = {change.id for change in comparison.curves if change.pairs >= repeats}
    return with_all_pairs - {curve_of(point) for point in comparison.lost}


def _suspected_curves(comparison: Comparison) -> set[str]:
    """Those that seem to have lost, as a whole or at one point."""
    margins = comparison.margins
    as_a_whole = {change.id for change in comparison.curves if is_suspected_loss(change, margins)}
    at_a_point = {curve_of(change.id) for change in comparison.points if is_suspected_loss_of_point(change, margins)}
    return as_a_whole | at_a_point


def _doubted_curves(comparison: Comparison) -> set[str]:
    return {note.id for note in comparison.notes if note.bars_good_news}
