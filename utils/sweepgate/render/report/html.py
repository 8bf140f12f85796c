"""The report as one offline HTML file. Python supplies data, which the scripts draw, and only ever as text."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from sweepgate.experiments.causes import Timeline
from sweepgate.render.answer import Answer, answer_of
from sweepgate.render.report.csv_columns import csv_columns, csv_units
from sweepgate.render.report.details import context_details, curve_details, detail_of, failure_details
from sweepgate.render.report.points import (
    TRAFFIC_HEADINGS,
    ShownPoint,
    curve_notes,
    reported_score_table,
    shown_measurements,
    shown_points,
    throughput_unit,
    traffic_rows,
)
from sweepgate.render.report.trends import trend_data
from sweepgate.render.server_metrics import server_sections
from sweepgate.results.runs import WHOLE_SERVER, Measurement, Run
from sweepgate.results.traffic import Traffic, place_among
from sweepgate.verdict.judge import Judgement

_FOLDER = Path(__file__).parent
# They become one script, in this order.
_SCRIPTS = (
    *("text", "elements", "tables", "charts", "view", "details", "controls"),
    *("failures", "comparison", "context", "trends", "points", "best", "csv", "curves", "page"),
)

_Item = dict[str, Any]


def render_html(
    head: Sequence[Run],
    judgement: Judgement | None,
    timeline: Timeline | None = None,
    *,
    base: Sequence[Run] = (),
    history_faults: Sequence[str] = (),
) -> str:
    """`base` and `history_faults` are as for `answer_of`."""
    answer = answer_of(head, judgement, base=base, history_faults=history_faults)
    comparison = judgement.comparison if judgement else None
    has_failures = any(line.kind == "failed" for line in answer.all_lines)

    commits = []
    descriptions: list[str] = []
    for run in head:
        descriptions += run.descriptions
        if run.commit:
            commits.append(run.commit[:12])

    page_data = _page_data(head) | _comparison_data(answer, head, judgement)
    page_data["failures"] = failure_details(answer)
    page_data["context"] = context_details(answer, [*head, *base], comparison)
    page_data["trends"] = trend_data(timeline or Timeline({}, []), head, _labels)
    page_data["serverTables"] = _server_tables(head, judgement)
    # With no "<" in it, no text can end the script element that holds the data.
    data = json.dumps(page_data).replace("<", "\\u003c")

    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True)
    return environment.get_template("page.html").render(
        runs=head,
        commits=list(dict.fromkeys(commits)),
        descriptions=list(dict.fromkeys(descriptions)),
        answer=answer,
        detail_of=detail_of,
        tone="worse" if has_failures else answer.verdict,
        data=data,
        plotly=get_plotlyjs(),
        style=(_FOLDER / "page.css").read_text(encoding="utf-8"),
        script="\n".join((_FOLDER / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS),
    )


def _page_data(head: Sequence[Run]) -> _Item:
    measurements = shown_measurements(head)

    scored = [measurement for measurement in measurements if measurement.accuracy]
    scores = reported_score_table(scored)
    accuracy = []
    for measurement, cells in zip(scored, scores.rows, strict=True):
        accuracy.append(_labels(measurement) | {"cells": cells})

    notes = []
    for measurement, note in curve_notes(measurements):
        notes.append(_labels(measurement) | {"cells": (measurement.curve, note)})

    points = shown_points(measurements)
    panels = _panel_titles(points)
    traffic = []
    for measurement, of_traffic in traffic_rows(measurements):
        traffic.append(_labels(measurement) | {"cells": (*of_traffic, panels[measurement.id])})

    return {
        "points": [_point(point) for point in points],
        "traffic": traffic,
        "trafficHeadings": (*TRAFFIC_HEADINGS, "Drawn in"),
        "panels": panels,
        "csvUnits": csv_units(points),
        "notes": notes,
        "accuracy": accuracy,
        "accuracyHeadings": scores.headings,
        "throughputUnit": throughput_unit(measurements).replace("/GPU", " per GPU"),
    }


def _comparison_data(answer: Answer, head: Sequence[Run], judgement: Judgement | None) -> _Item:
    if not judgement:
        return {"curves": [], "basePoints": []}
    labels_by_curve = {measurement.curve: _labels(measurement) for measurement in shown_measurements(head)}
    base_points = []
    for point in shown_points(judgement.base):
        first = point.repeats[0]
        base_points.append({"id": first.id, "curve": first.curve, "conc": first.conc, "drawn": _drawn(point)})
    return {"curves": curve_details(answer, judgement.comparison, labels_by_curve), "basePoints": base_points}


def _panel_titles(points: list[ShownPoint]) -> dict[str, str]:
    """By id, the chart that a point is drawn in. Replays of unlike traffic share none, and so no frontier."""
    titles = {}
    known_by_title: dict[str, list[Traffic]] = {}
    for point in points:
        measurement = point.repeats[0]
        labels = _labels(measurement)
        title = f"{labels['model']}, {labels['workload']}"
        if measurement.details.traffic:
            position = place_among(measurement.details.traffic, known_by_title.setdefault(title, []))
            if position:
                title += f", traffic {position + 1}"
        titles[measurement.id] = title
    return titles


def _labels(measurement: Measurement) -> _Item:
    """What the page filters, groups and names an item by."""
    setup = measurement.setup
    last_part_of_model = setup.model.rstrip("/").rpartition("/")[2]
    return {
        "id": measurement.id,
        "curve": measurement.curve,
        "conc": measurement.conc,
        "gpu": setup.gpu.upper(),
        "model": setup.model_prefix or last_part_of_model,
        "engine": setup.engine,
        "precision": setup.precision,
        "workload": setup.workload,
        "layout": setup.layout,
    }


def _point(point: ShownPoint) -> _Item:
    return {
        **_labels(point.repeats[0]),
        "drawn": _drawn(point),
        "columns": csv_columns(point),
        "repeats": len(point.repeats),
        "command": point.repeats[-1].command,
        "reusedFrom": point.reused_from,
        "isWholeServer": point.repeats[0].setup.layout == WHOLE_SERVER,
    }


def _drawn(point: ShownPoint) -> _Item:
    metrics = point.metrics
    drawn = {
        "throughput": metrics.total_tokens_per_gpu_second,
        "speed": metrics.tokens_per_user_second,
        "ttft": metrics.ttft_seconds.median,
        "tpot": metrics.tpot_seconds.median,
        "energy": metrics.output_token_joules,
    }
    if point.repeats[0].setup.is_replay:
        drawn["output"] = metrics.output_tokens_per_gpu_second
        drawn["slowSpeed"] = metrics.p90_tokens_per_user_second
        drawn["slowTtft"] = metrics.ttft_seconds.p90
    return drawn


def _server_tables(head: Sequence[Run], judgement: Judgement | None) -> list[_Item]:
    """Each row has the labels of its point, so that the page's filters apply to it."""
    measurements = shown_measurements(head)
    base = judgement.base if judgement else []
    labels = {measurement.id: _labels(measurement) for measurement in [*base, *measurements]}

    tables: list[_Item] = []
    for title, table in server_sections(measurements, base).items():
        rows = [labels[cells[0]] | {"cells": cells} for cells in table.rows]
        tables.append({"title": title, "headings": table.headings, "rows": rows})
    return tables
