"""The tables that go with an answer: the short one of curves that follows it, and the whole list of failures."""

from collections import defaultdict
from collections.abc import Sequence

from sweepgate.base.findings import count
from sweepgate.render.answer import Answer, fates_of
from sweepgate.render.failure_lines import is_eval
from sweepgate.render.report.points import shown_measurements, shown_points, throughput_unit
from sweepgate.render.tables import Table, number
from sweepgate.results.runs import Measurement, Run
from sweepgate.verdict.comparison import Comparison

_MOST_ROWS = 15
_SHOWN_METRICS = {"throughput": ">Throughput", "tpot": ">TPOT", "ttft": ">TTFT"}
# The words of the answer, in the order of the rows that have no line in it.
_VERDICT_CELLS = {
    "worse": "worse",
    "suspected": "maybe worse",
    "inconclusive": "undecided",
    "better": "better",
    "untested": "no baseline",
    "equivalent": "within the margins",
}


def curve_table(answer: Answer, head: Sequence[Run], comparison: Comparison | None) -> Table:
    """A row for each curve, in the order of the answer. Beyond the first few, a last row counts the rest."""
    measurements = shown_measurements(head)
    by_curve = defaultdict(list)
    for measurement in measurements:
        by_curve[measurement.curve].append(measurement)
    fates = fates_of(comparison, answer.all_lines) if comparison else {}
    changes = {(change.id, change.metric): change.change for change in comparison.curves} if comparison else {}
    has_scores = any(measurement.accuracy for measurement in measurements)

    headings = ["Curve"]
    if fates:
        headings += ["Verdict", *_SHOWN_METRICS.values()]
    headings += [">Valid points", f">Best tok/s{throughput_unit(measurements)}"]
    if not fates:
        headings.append(">Best tok/s/user")
    if has_scores:
        headings.append(">Accuracy")

    failed = _failed_points(answer)
    curves = _worst_first(list(dict.fromkeys([*by_curve, *fates])), answer, fates)
    rows = []
    for curve in curves[:_MOST_ROWS]:
        points = shown_points(by_curve[curve])
        valid = {point.repeats[0].id for point in points} - failed[curve]
        row = [curve]
        if fates:
            row.append(_VERDICT_CELLS[fates.get(curve, "untested")] if curve in fates or points else "failed")
            row += [_percent(changes.get((curve, metric))) for metric in _SHOWN_METRICS]
        row.append(f"{len(valid)}/{len(valid) + len(failed[curve])}")
        row.append(_best([point.metrics.total_tokens_per_gpu_second for point in points]))
        if not fates:
            row.append(_best([point.metrics.tokens_per_user_second for point in points]))
        if has_scores:
            row.append(_lowest_score(by_curve[curve]))
        rows.append(row)
    if curves[_MOST_ROWS:]:
        rows.append([f"and {count(len(curves) - _MOST_ROWS, 'more curve')}", *[""] * (len(headings) - 1)])
    return Table(headings, rows)


def _failed_points(answer: Answer) -> dict[str, set[str]]:
    failed: dict[str, set[str]] = defaultdict(set)
    for line in answer.all_lines:
        for failure in line.failures:
            if not is_eval(failure.subject):
                failed[failure.curve].add(failure.subject)
    return failed


def _worst_first(curves: list[str], answer: Answer, fates: dict[str, str]) -> list[str]:
    """Those that got worse, those with a failure, and then the others by their verdicts."""
    failing = {failure.curve for line in answer.all_lines for failure in line.failures}
    by_size = {line.curve: place for place, line in enumerate(answer.all_lines) if line.changes}
    order = list(_VERDICT_CELLS)

    def rank(curve: str) -> tuple[bool, bool, int, int]:
        fate = fates.get(curve, "untested")
        return fate != "worse", curve not in failing, order.index(fate), by_size.get(curve, 0)

    return sorted(curves, key=rank)


def _percent(change: float | None) -> str:
    return "-" if change is None else f"{change:+z.1%}"


def _best(figures: list[float | None]) -> str:
    return number(max((figure for figure in figures if figure), default=None))


def _lowest_score(measurements: list[Measurement]) -> str:
    scores = [measurement.accuracy.value for measurement in measurements if measurement.accuracy]
    return number(min((score for score in scores if score is not None), default=None), 3)


def failure_table(answer: Answer) -> Table:
    """Every failure by itself, where the answer shows one of each kind."""
    rows = []
    for line in answer.all_lines:
        for failure in line.failures:
            evidence = (failure.quote, failure.log, failure.command)
            rows.append((failure.subject, failure.text, *(text or "" for text in evidence)))
    return Table(("Point or eval", "Cause", "The log says", "Log", "Reproduce"), rows)
