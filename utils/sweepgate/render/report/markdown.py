"""The report as Markdown."""

from collections.abc import Sequence

from sweepgate.experiments.causes import TracedTrend
from sweepgate.render.answer import Answer, answer_of
from sweepgate.render.answer_layout import markdown_page
from sweepgate.render.curve_table import curve_table, failure_table
from sweepgate.render.origins import with_origins
from sweepgate.render.report.points import (
    TRAFFIC_HEADINGS,
    curve_notes,
    reported_score_table,
    shown_measurements,
    shown_points,
    throughput_unit,
    traffic_rows,
)
from sweepgate.render.results import REPLAY_HEADINGS, SPEED_HEADINGS, replay_cells, speed_cells
from sweepgate.render.server_metrics import server_sections
from sweepgate.render.tables import Table
from sweepgate.render.trends import trend_sections
from sweepgate.render.verdicts import comparison_tables
from sweepgate.results.runs import Measurement, Run
from sweepgate.verdict.judge import Judgement


def render_markdown(
    head: Sequence[Run], judgement: Judgement | None, answer: Answer | None = None, trends: Sequence[TracedTrend] = ()
) -> str:
    """Pass `answer` where there is more to it than the head and the judgement tell, such as faults of history."""
    answer = answer or answer_of(head, judgement)
    measurements = shown_measurements(head)
    notes = [(measurement.curve, note) for measurement, note in curve_notes(measurements)]

    sections = {"Failures": failure_table(answer)}
    if judgement:
        sections |= comparison_tables(judgement.comparison)
        del sections["Reused"]  # the tables of speed and accuracy name each origin
    if trends:
        sections.pop("Drift", None)
        sections |= trend_sections(trends)
    sections["Notes"] = Table(("Curve", "Note"), notes)
    if judgement:
        sections["Speed of the head"] = _speed_table(measurements)
        sections["Speed of the base"] = _speed_table(judgement.base)
    else:
        sections["Speed"] = _speed_table(measurements)
    sections["Traffic"] = Table(TRAFFIC_HEADINGS, [cells for _, cells in traffic_rows(measurements)])
    sections["Accuracy"] = reported_score_table(measurements)
    sections |= server_sections(measurements, judgement.base if judgement else [])

    curves = curve_table(answer, head, judgement.comparison if judgement else None)
    return markdown_page(answer, curves, sections)


def _speed_table(measurements: list[Measurement]) -> Table:
    headings = ["Point", f">tok/s{throughput_unit(measurements)}", *SPEED_HEADINGS[1:]]
    has_replays = any(measurement.setup.is_replay for measurement in measurements)
    if has_replays:
        headings += [f">Output tok/s{throughput_unit(measurements)}", *REPLAY_HEADINGS[1:]]

    points = shown_points(measurements)
    rows = []
    for point in points:
        row = [point.repeats[0].id, *speed_cells(point.metrics)]
        if has_replays:
            row += replay_cells(point.metrics)
        rows.append(row)
    return with_origins(Table(headings, rows), [point.reused_from for point in points])
