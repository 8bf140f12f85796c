"""A comparison in words and tables."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC

from sweepgate.base.findings import count
from sweepgate.render.origins import ORIGIN_HEADING
from sweepgate.render.tables import Table
from sweepgate.verdict.comparison import VERDICTS, Baseline, Change, Comparison, Moment, NoiseSource, TradeOff, Trend
from sweepgate.verdict.metrics import METRICS
from sweepgate.verdict.statistics import MOST_REPEATS

NOISE_SOURCES: dict[NoiseSource, str] = {
    "repeats": "these repeats",
    "reruns": "its reruns",
    "runner": "the runner's reruns",
    "prior": "built-in prior",
    "assumed": "assumed prior",
}


def headline(comparison: Comparison) -> str:
    """The verdict in one line. What failed comes straight after the verdict, so that good news never hides it."""
    clauses = _failures(comparison)
    if comparison.trade_offs:
        clauses.append(_trade_off_clause(comparison.trade_offs))
    if comparison.curves:
        clauses += _verdicts_by_metric(comparison)
    elif comparison.incomparable:
        clauses.append(f"the baseline replayed other traffic: {next(iter(comparison.incomparable.values()))}")
    elif comparison.same_measurement:
        clauses.append(_same_measurement_clause(comparison))
    elif comparison.new and not comparison.lost:
        clauses.append("no point has a baseline")
    else:
        clauses.append("no valid point is on both sides")
    clauses += _caveats(comparison)
    return f"{comparison.verdict} ({'; '.join(clauses)})"


def against(comparison: Comparison) -> str:
    """Names the baseline in one sentence. It is empty if there is none."""
    baselines = comparison.baselines
    if not baselines:
        return ""
    newest = baselines[-1]
    name = f"{newest.run} ({_commit(newest)}, {_date(newest)})"
    if len(baselines) == 1:
        return f"The baseline is {name}."
    return f"The baseline is from {len(baselines)} runs, of which the newest is {name}."


def _failures(comparison: Comparison) -> list[str]:
    clauses = []
    if comparison.failed_gates:
        clauses.append(f"{count(len(comparison.failed_gates), 'accuracy gate')} failed")
    if comparison.lost:
        clauses.append(f"{count(len(comparison.lost), 'point')} not delivered")
    not_compared = {*comparison.invalid, *comparison.missing} - comparison.lost.keys()
    if not_compared:
        clauses.append(f"{count(len(not_compared), 'point')} invalid or missing")
    return clauses


def _trade_off_clause(trade_offs: tuple[TradeOff, ...]) -> str:
    first = trade_offs[0]
    figures = f"{_figures(first.gains, first.id)} but {_figures(first.losses, first.id)}"
    if len(trade_offs) == 1:
        return f"a {_kind_of_trade_off(first)}: {figures}"
    return f"{len(trade_offs)} trade-offs, such as {figures}"


def _kind_of_trade_off(trade_off: TradeOff) -> str:
    is_certain = any(loss.verdict == "worse" for loss in trade_off.losses)
    return "trade-off" if is_certain else "possible trade-off"


def _figures(changes: Iterable[Change], curve: str) -> str:
    figures = []
    for change in changes:
        figure = f"{METRICS[change.metric].title} {change.change:+.1%}"
        if change.id != curve:
            figure += f" at {change.id.removeprefix(f'{curve}/')}"
        figures.append(figure)
    return ", ".join(figures)


def _verdicts_by_metric(comparison: Comparison) -> list[str]:
    """Such as `TPOT +0.3% equivalent` for one curve, or `TPOT 1 worse, 3 equivalent` for several."""
    clauses = []
    for metric in METRICS.values():
        changes = [change for change in comparison.curves if change.metric == metric.name]
        tally = Counter(change.verdict for change in changes)
        has_moved = "worse" in tally or "better" in tally
        if not changes or (metric.is_tail and not has_moved):
            continue
        if len(changes) == 1:
            clauses.append(f"{_figures(changes, changes[0].id)} {changes[0].verdict}")
        elif len(tally) == 1:
            clauses.append(f"{metric.title} {changes[0].verdict}")
        else:
            counted = [f"{tally[verdict]} {verdict}" for verdict in VERDICTS if verdict in tally]
            clauses.append(f"{metric.title} {', '.join(counted)}")

    # Otherwise nothing in the line would explain its verdict.
    if all(change.verdict != comparison.verdict for change in comparison.curves):
        points = {change.id for change in comparison.points if change.verdict == comparison.verdict}
        if points and comparison.verdict in ("worse", "better"):
            clauses.insert(0, f"{count(len(points), 'point')} {comparison.verdict}")
    return clauses


def _caveats(comparison: Comparison) -> list[str]:
    clauses = []
    new = set(comparison.new) - comparison.incomparable.keys() - comparison.same_measurement.keys()
    if new and (comparison.curves or comparison.same_measurement):
        clauses.append(f"{count(len(new), 'new point')} untested")
    if comparison.incomparable and comparison.curves:
        clauses.append(f"{count(len(comparison.incomparable), 'point')} of other traffic untested")
    if comparison.same_measurement and (comparison.curves or comparison.incomparable):
        clauses.append(_same_measurement_clause(comparison))
    if comparison.drifts:
        clauses.append(f"{count(len(comparison.drifts), 'drift')} in history")
    if comparison.notes:
        clauses.append(f"see {count(len(comparison.notes), 'note')}")
    return clauses


def _same_measurement_clause(comparison: Comparison) -> str:
    return f"{count(len(comparison.same_measurement), 'point')} with no baseline but the same measurement"


def change_tables(comparison: Comparison) -> dict[str, Table]:
    return {
        "Curves": _change_table("Curve", comparison.curves),
        "Points": _change_table("Point", comparison.points),
    }


def comparison_tables(comparison: Comparison) -> dict[str, Table]:
    """The changes, and then all that the reader needs in order to trust them."""
    tables = change_tables(comparison)
    tables["Not compared"] = _not_compared_table(comparison)
    tables["Reused"] = Table(("Point or eval", ORIGIN_HEADING), list(comparison.reused.items()))
    return tables | context_tables(comparison)


def context_tables(comparison: Comparison) -> dict[str, Table]:
    trade_offs = []
    for trade_off in comparison.trade_offs:
        curve = trade_off.id
        trade_offs.append((curve, _figures(trade_off.gains, curve), _figures(trade_off.losses, curve)))
    notes = [(note.id, note.text) for note in comparison.notes]
    return {
        "Trade-offs": Table(("Trade-off", "Gains", "Losses"), trade_offs),
        "Baseline": _baseline_table(comparison.baselines),
        "Drift": trend_table(comparison.drifts),
        "Notes on the comparison": Table(("Curve", "Note"), notes),
    }


def _not_compared_table(comparison: Comparison) -> Table:
    rows = []
    for name, why in comparison.failed_gates.items():
        rows.append((name, "failed gate", why))
    for name, why in comparison.lost.items():
        rows.append((name, "not delivered", why))
    for name, why in comparison.invalid.items():
        if name not in comparison.lost:
            rows.append((name, "invalid", why))
    for name in comparison.missing:
        if name not in comparison.lost:
            rows.append((name, "missing", "only the base has it"))
    for name in comparison.new:
        if name in comparison.same_measurement:
            origin = comparison.same_measurement[name]
            rows.append((name, "untested", f"its only baseline is the same measurement, made by {origin}"))
        elif name in comparison.incomparable:
            rows.append((name, "untested", f"its baseline replayed other traffic: {comparison.incomparable[name]}"))
        elif name not in comparison.lost:
            rows.append((name, "untested", "it has no baseline"))
    return Table(("Point", "Status", "Why"), rows)


def _baseline_table(baselines: Iterable[Baseline]) -> Table:
    rows = []
    for baseline in baselines:
        curves = baseline.curves[0] if len(baseline.curves) == 1 else count(len(baseline.curves), "curve")
        differences = "; ".join(baseline.differences) or "nothing known"
        rows.append((baseline.run, _commit(baseline), _date(baseline), curves, differences))
    return Table(("Baseline", "Commit", "Date", "For", "What else differs"), rows)


def trend_table(trends: Iterable[Trend]) -> Table:
    rows = []
    for trend in trends:
        kind = "step" if trend.kind == "step" else f"drift over {trend.runs} runs"
        row = (
            trend.id,
            METRICS[trend.metric].title,
            kind,
            f"{trend.change:+.1%}",
            "worse" if trend.is_loss else "better",
            _moment(trend.start),
            _moment(trend.end),
        )
        rows.append(row)
    return Table(("Point", "Metric", "Trend", ">Change", "For", "From", "To"), rows)


def _moment(moment: Moment) -> str:
    return f"{moment.commit[:12] if moment.commit else moment.run} ({_date(moment)})"


def _commit(baseline: Baseline) -> str:
    if not baseline.commit:
        return "unknown commit"
    if baseline.dirty:
        return f"{baseline.commit[:12]} with uncommitted edits"
    return baseline.commit[:12]


def _date(dated: Baseline | Moment) -> str:
    return f"{dated.time.astimezone(UTC):%Y-%m-%d}"


def _change_table(heading: str, changes: Iterable[Change]) -> Table:
    """The weightiest verdicts come first."""
    rows = []
    for change in sorted(changes, key=lambda change: VERDICTS.index(change.verdict)):
        low, high = change.interval
        row = (
            change.id,
            METRICS[change.metric].title,
            f"{change.change:+.1%}",
            f"{low:+.1%} to {high:+.1%}",
            str(change.pairs),
            NOISE_SOURCES[change.noise],
            _verdict_cell(change),
        )
        rows.append(row)
    return Table((heading, "Metric", ">Change", "Interval", ">Pairs", "Noise from", "Verdict"), rows)


def _verdict_cell(change: Change) -> str:
    if change.verdict != "inconclusive":
        return change.verdict
    if change.repeats_needed:
        return f"inconclusive: needs {count(change.repeats_needed, 'more repeat')}"
    return f"inconclusive: needs over {MOST_REPEATS} repeats"
