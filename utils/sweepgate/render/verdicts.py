"""A comparison in words and tables."""

from collections import Counter
from collections.abc import Iterable

from sweepgate.base.findings import count
from sweepgate.render.tables import Table, plain
from sweepgate.verdict.comparison import VERDICTS, Change, Comparison
from sweepgate.verdict.metrics import METRICS
from sweepgate.verdict.statistics import MOST_REPEATS


def headline(comparison: Comparison) -> str:
    """The verdict in one line. What failed comes first, so that good news never hides it."""
    text = ""
    if comparison.failed_gates:
        text += f"{count(len(comparison.failed_gates), 'accuracy gate')} failed; "
    not_compared = len(comparison.invalid) + len(comparison.missing)
    if not_compared:
        text += f"{count(not_compared, 'point')} invalid or missing; the rest: "

    if not comparison.curves:
        return f"{text}untested: no valid point is on both sides"
    if comparison.verdict == "untested":
        return f"{text}untested: one run a side, and no reruns in history to tell the noise"
    return f"{text}{comparison.verdict} ({'; '.join(_verdicts_by_metric(comparison))})"


def markdown_heading(comparison: Comparison) -> str:
    return f"## Verdict: {plain(headline(comparison))}\n\n"


def _verdicts_by_metric(comparison: Comparison) -> list[str]:
    """Such as `TPOT equivalent` if all curves agree, or else `TPOT 1 worse, 3 equivalent`."""
    parts = []
    for metric in METRICS.values():
        tally = Counter(change.verdict for change in comparison.curves if change.metric == metric.name)
        found = [verdict for verdict in VERDICTS if verdict in tally]
        if len(found) == 1:
            parts.append(f"{metric.title} {found[0]}")
        elif found:
            counted = [f"{tally[verdict]} {verdict}" for verdict in found]
            parts.append(f"{metric.title} {', '.join(counted)}")
    return parts


def change_tables(comparison: Comparison) -> dict[str, Table]:
    return {
        "Curves": _change_table("Curve", comparison.curves),
        "Points": _change_table("Point", comparison.points),
    }


def comparison_tables(comparison: Comparison) -> dict[str, Table]:
    """The changes, and the points that have none to show."""
    rows = []
    for name, why in comparison.failed_gates.items():
        rows.append((name, "failed gate", why))
    for name, why in comparison.invalid.items():
        rows.append((name, "invalid", why))
    for name in comparison.missing:
        rows.append((name, "missing", "only the base has it"))
    for name in comparison.new:
        rows.append((name, "new", "only the head has it"))
    return change_tables(comparison) | {"Not compared": Table(("Point", "Status", "Why"), rows)}


def _change_table(heading: str, changes: Iterable[Change]) -> Table:
    """The weightiest verdicts come first."""
    rows = []
    for change in sorted(changes, key=lambda change: VERDICTS.index(change.verdict)):
        row = (
            change.id,
            METRICS[change.metric].title,
            f"{change.change:+.1%}",
            _interval_cell(change),
            str(change.pairs),
            _verdict_cell(change),
        )
        rows.append(row)
    return Table((heading, "Metric", ">Change", "Interval", ">Pairs", "Verdict"), rows)


def _interval_cell(change: Change) -> str:
    if not change.interval:
        return "-"
    low, high = change.interval
    return f"{low:+.1%} to {high:+.1%}"


def _verdict_cell(change: Change) -> str:
    if change.verdict != "inconclusive":
        return change.verdict
    if change.repeats_needed:
        return f"inconclusive: needs {count(change.repeats_needed, 'more repeat')}"
    return f"inconclusive: needs over {MOST_REPEATS} repeats"
