"""The report as one offline HTML file. Python supplies data; `page.js` draws it, and only ever as text."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from sweepgate.render.report.points import ShownPoint, curve_notes, shown_points
from sweepgate.render.results import SCORE_HEADINGS, score_cells
from sweepgate.render.verdicts import headline
from sweepgate.results.runs import Measurement, Run, measurements_in
from sweepgate.results.stored_metrics import as_columns
from sweepgate.verdict.comparison import Comparison
from sweepgate.verdict.judge import Judgement
from sweepgate.verdict.matching import PointKey, Points, aligned

_FOLDER = Path(__file__).parent

_Item = dict[str, Any]


def render_html(head: Sequence[Run], judgement: Judgement | None, history: Sequence[Run]) -> str:
    comparison = judgement.comparison if judgement else None
    verdict = tone = None
    if comparison:
        verdict = headline(comparison)
        tone = "worse" if comparison.fails else comparison.verdict

    commits = []
    descriptions: list[str] = []
    for run in head:
        descriptions += run.descriptions
        if run.commit:
            commits.append(run.commit[:12])

    # With no "<" in it, no text can end the script element that holds the data.
    data = json.dumps(_page_data(head, comparison, history)).replace("<", "\\u003c")

    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True)
    return environment.get_template("page.html").render(
        runs=head,
        commits=list(dict.fromkeys(commits)),
        descriptions=list(dict.fromkeys(descriptions)),
        verdict=verdict,
        tone=tone,
        data=data,
        plotly=get_plotlyjs(),
        script=(_FOLDER / "page.js").read_text(encoding="utf-8"),
    )


def _page_data(head: Sequence[Run], comparison: Comparison | None, history: Sequence[Run]) -> _Item:
    measurements = measurements_in(head)
    failures = []
    accuracy = []
    for measurement in measurements:
        if measurement.problem:
            failures.append(_labels(measurement) | {"problem": measurement.problem, "quote": measurement.quote})
        if measurement.accuracy:
            accuracy.append(_labels(measurement) | {"cells": score_cells(measurement.id, measurement.accuracy)})

    notes = []
    for measurement, note in curve_notes(measurements):
        notes.append(_labels(measurement) | {"note": note})

    return {
        "points": [_point(point) for point in shown_points(measurements)],
        "failures": failures,
        "notes": notes,
        "accuracy": accuracy,
        "accuracyHeadings": SCORE_HEADINGS,
        "comparison": comparison.as_data() if comparison else None,
        "trends": _trends(head, history),
    }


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
    metrics = point.metrics
    return {
        **_labels(point.repeats[0]),
        "drawn": {
            "throughput": metrics.total_tokens_per_gpu_second,
            "speed": metrics.tokens_per_user_second,
            "ttft": metrics.ttft_seconds.median,
            "tpot": metrics.tpot_seconds.median,
            "energy": metrics.output_token_joules,
        },
        # For the CSV download.
        "columns": as_columns(metrics),
        "repeats": len(point.repeats),
        "command": point.repeats[-1].command,
    }


def _trends(head: Sequence[Run], history: Sequence[Run]) -> list[_Item]:
    """Each curve's throughput over time, at its highest concurrency."""
    if not history:
        return []
    measurements = measurements_in(head)

    runs = list(history)
    for run in head:
        if all(run.measurements != stored.measurements for stored in history):
            runs.append(run)
    runs.sort(key=lambda run: run.time)
    timeline = [(run, aligned(run, measurements)) for run in runs]

    highest: dict[str, Measurement] = {}
    for measurement in sorted(measurements, key=lambda measurement: measurement.conc):
        if measurement.metrics:
            highest[measurement.curve] = measurement

    trends = []
    for measurement in highest.values():
        series = _throughput_series(PointKey(measurement.curve, measurement.conc), timeline)
        if len(series) > 1:
            trends.append(_labels(measurement) | {"series": series})
    return trends


def _throughput_series(key: PointKey, timeline: list[tuple[Run, Points]]) -> list[tuple[str, float, str]]:
    """The time, the throughput and the commit of each run that measured a point."""
    series = []
    for run, points in timeline:
        metrics = points[key].metrics if key in points else None
        if metrics and metrics.total_tokens_per_gpu_second:
            commit = run.commit or ""
            series.append((run.time.isoformat(), metrics.total_tokens_per_gpu_second, commit[:12]))
    return series
