"""The details that the lines of the answer lead to, as data for the page."""

from collections.abc import Sequence
from typing import Any

from sweepgate.render.answer import Answer, fates_of
from sweepgate.render.answer_lines import Line
from sweepgate.render.costs import spent_text
from sweepgate.render.tables import Table
from sweepgate.render.verdicts import change_tables, comparison_tables
from sweepgate.results.runs import Run
from sweepgate.verdict.comparison import Change, Comparison
from sweepgate.verdict.metrics import METRICS
from sweepgate.verdict.overall import grouped_by_curve, grouped_by_id

Item = dict[str, Any]

# Worst first.
_FATES = ("worse", "suspected", "better", "inconclusive", "untested", "equivalent")
_LABELS_OF_UNMOVED = {"inconclusive": "Undecided", "equivalent": "Within margins"}
_CAVEAT_TABLES = ("Not compared", "Notes on the comparison", "Drift")


def detail_of(line: Line) -> str:
    """The key of a line's detail, as `failures.js` and `comparison.js` spell it."""
    if line.kind == "failed":
        return f"failure:{line.subject}" if line.subject else "failures"
    return f"curve:{line.curve}" if line.subject else "comparison"


def failure_details(answer: Answer) -> list[list[Item]]:
    """For each line of failures, all that it stands for. Each has a cause, a log and a command of its own."""
    failed = [line for line in answer.all_lines if line.kind == "failed"]
    return [[_failure_detail(failure) for failure in line.failures] for line in failed]


def _failure_detail(failure: Line) -> Item:
    evidence = {"quote": failure.quote, "log": failure.log, "command": failure.command}
    return {"id": failure.subject, "cause": failure.text, **evidence}


def curve_details(answer: Answer, comparison: Comparison, labels_by_curve: dict[str, Item]) -> list[Item]:
    """Every compared curve, worst first. Those that moved have the words and the order of the answer."""
    changes_by_curve = grouped_by_id(comparison.curves)
    points_by_curve = grouped_by_curve(comparison.points)

    lines = {line.curve: line for line in answer.all_lines if line.kind != "failed"}
    fates = fates_of(comparison, list(lines.values()))
    curves = list(dict.fromkeys([*lines, *changes_by_curve]))

    details = []
    for curve in sorted(curves, key=lambda curve: _FATES.index(fates[curve])):
        changes = changes_by_curve.get(curve, [])
        detail = {
            "curve": curve,
            "tone": fates[curve],
            **_summary(lines.get(curve), fates[curve], changes),
            "changes": [_drawn_change(change, comparison) for change in changes],
            "tables": _tables_of_curve(comparison, changes, points_by_curve.get(curve, [])),
        }
        details.append(labels_by_curve.get(curve, {}) | detail)
    return details


def _tables_of_curve(comparison: Comparison, changes: list[Change], points: list[Change]) -> list[Item]:
    """The curve's id is just above them, and in each row it would crowd out the figures."""
    by_concurrency = sorted(points, key=lambda change: int(_concurrency_in(change.id)))
    own = comparison.model_copy(update={"curves": changes, "points": by_concurrency})
    tables = {}
    for title, table in change_tables(own).items():
        rows = []
        for name, *cells in table.rows:
            short_name = "Whole curve" if name == changes[0].id else f"Concurrency {_concurrency_in(name)}"
            rows.append((short_name, *cells))
        tables[title] = Table(table.headings, rows)
    return tables_as_data(tables)


def _concurrency_in(point_id: str) -> str:
    return point_id.rpartition("/c")[2]


def _summary(line: Line | None, fate: str, changes: list[Change]) -> Item:
    if line:
        return {"hasMoved": True, "label": line.label, "text": line.text}
    figures = []
    for change in changes:
        metric = METRICS[change.metric]
        if not metric.is_tail:
            figures.append(f"{metric.title} {change.change:+.1%}")
    label = _LABELS_OF_UNMOVED.get(fate, fate.capitalize())
    return {"hasMoved": False, "label": label, "text": f"{', '.join(figures)}."}


def _drawn_change(change: Change, comparison: Comparison) -> Item:
    metric = METRICS[change.metric]
    return {
        "title": metric.title,
        "change": change.change,
        "interval": change.interval,
        "verdict": change.verdict,
        "margin": metric.margin(comparison.margins),
    }


def context_details(answer: Answer, runs: Sequence[Run], comparison: Comparison | None) -> list[Item]:
    """A section for the caveats, the baseline and the cost, each only if there is something to say."""
    tables = comparison_tables(comparison) if comparison else {}
    sections = []

    caveats = list(answer.caveats)
    caveat_tables = tables_as_data({title: tables[title] for title in _CAVEAT_TABLES if title in tables})
    if caveats or caveat_tables:
        sections.append({"key": "caveats", "title": "Caveats", "sentences": caveats, "tables": caveat_tables})

    if answer.baseline:
        baselines = tables_as_data({"Baseline": tables["Baseline"]})
        sections.append({"key": "baseline", "title": "Baseline", "sentences": [], "tables": baselines})

    if answer.cost:
        rows = [(run.name, spent_text(run.spent) if run.spent else "It is not recorded.") for run in runs]
        costs = tables_as_data({"Cost": Table(("Run", "GPU-hours"), rows)})
        sections.append({"key": "cost", "title": "Cost", "sentences": [], "tables": costs})
    return sections


def tables_as_data(tables: dict[str, Table]) -> list[Item]:
    """Empty ones are left out."""
    shown = []
    for title, table in tables.items():
        if table.rows:
            shown.append({"title": title, "headings": table.headings, "rows": table.rows})
    return shown
