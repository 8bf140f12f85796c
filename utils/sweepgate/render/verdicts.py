"""A comparison in words and tables."""

from collections import Counter
from collections.abc import Iterable

from sweepgate.base.findings import count
from sweepgate.render.tables import Table
from sweepgate.verdict.compare import METRICS, VERDICTS, Change, Comparison
from sweepgate.verdict.statistics import MOST_REPEATS

_NAMES = {"throughput": "throughput", "tpot": "TPOT", "ttft": "TTFT"}


def headline(comparison: Comparison) -> str:
    gates = f"{count(len(comparison.failed_gates), 'accuracy gate')} failed; " * bool(comparison.failed_gates)
    if lost := len(comparison.invalid) + len(comparison.missing):
        gates += f"{count(lost, 'point')} invalid or missing; the rest: "
    if not comparison.curves:
        return f"{gates}untested: no valid point is on both sides"
    if comparison.verdict == "untested":
        return f"{gates}untested: one run a side, and no reruns in history to tell the noise"
    parts = []
    for metric in METRICS:
        tally = Counter(change.verdict for change in comparison.curves if change.metric == metric)
        counts = [v if len(tally) == 1 else f"{tally[v]} {v}" for v in VERDICTS if v in tally]
        parts += [f"{_NAMES[metric]} {', '.join(counts)}"] * bool(counts)
    return f"{gates}{comparison.verdict} ({'; '.join(parts)})"


def comparison_tables(comparison: Comparison) -> dict[str, Table]:
    rows = [(name, "failed gate", why) for name, why in comparison.failed_gates.items()]
    rows += [(name, "invalid", why) for name, why in comparison.invalid.items()]
    rows += [(name, "missing", "only the base has it") for name in comparison.missing]
    rows += [(name, "new", "only the head has it") for name in comparison.new]
    return {
        "Curves": _table("Curve", comparison.curves),
        "Points": _table("Point", comparison.points),
        "Not compared": Table(("Point", "Status", "Why"), rows),
    }


def _table(heading: str, changes: Iterable[Change]) -> Table:
    def verdict(change: Change) -> str:
        if change.verdict != "inconclusive":
            return change.verdict
        needed = (
            count(change.repeats_needed, "more repeat") if change.repeats_needed else f"over {MOST_REPEATS} repeats"
        )
        return f"inconclusive: needs {needed}"

    rows = [
        (
            c.id,
            _NAMES[c.metric],
            f"{c.change:+.1%}",
            " to ".join(f"{end:+.1%}" for end in c.interval or ()) or "-",
            str(c.pairs),
            verdict(c),
        )
        for c in sorted(changes, key=lambda change: VERDICTS.index(change.verdict))
    ]
    return Table((heading, "Metric", ">Change", "Interval", ">Pairs", "Verdict"), rows)
