"""A comparison in words and tables."""

from collections.abc import Iterable
from datetime import UTC

from sweepgate.base.findings import count
from sweepgate.render.origins import ORIGIN_HEADING
from sweepgate.render.tables import Table
from sweepgate.verdict.comparison import VERDICTS, Baseline, Change, Comparison, Moment, NoiseSource, Trend
from sweepgate.verdict.metrics import METRICS
from sweepgate.verdict.statistics import MOST_REPEATS

NOISE_SOURCES: dict[NoiseSource, str] = {
    "repeats": "these repeats",
    "reruns": "its reruns",
    "runner": "the runner's reruns",
    "prior": "built-in prior",
    "assumed": "assumed prior",
}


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


def _figures(changes: Iterable[Change], curve: str) -> str:
    figures = []
    for change in changes:
        figure = f"{METRICS[change.metric].title} {change.change:+.1%}"
        if change.id != curve:
            figure += f" at {change.id.removeprefix(f'{curve}/')}"
        figures.append(figure)
    return ", ".join(figures)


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
