"""One offline HTML file. Python supplies data; the page's script draws it, and only ever as text."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from sweepgate.render.results import score_table
from sweepgate.render.tables import Table, markdown_sections, number, plain
from sweepgate.render.verdicts import comparison_tables, headline
from sweepgate.results.runs import Measurement, Run, aligned
from sweepgate.verdict.compare import Comparison


def render_report(head: Sequence[Run], comparison: Comparison | None, history: Sequence[Run]) -> str:
    measurements = [measurement for run in head for measurement in run.measurements]
    scored = [m for m in measurements if m.accuracy]
    accuracy = [score_table({m.id: m.accuracy}) for m in scored if m.accuracy]
    unstored = [run for run in head if all(run.measurements != old.measurements for old in history)]
    data = {
        "points": _points(measurements),
        "failures": [_labels(m) | {"problem": m.problem, "quote": m.quote} for m in measurements if m.problem],
        "notes": [_labels(m) | {"note": note} for note, m in _notes(measurements)],
        "accuracy": [_labels(m) | {"cells": table.rows[0]} for m, table in zip(scored, accuracy, strict=True)],
        "accuracyHeadings": accuracy[0].headings if accuracy else [],
        "comparison": comparison and comparison.as_data(),
        "trends": _trends(measurements, [*history, *unstored]) if history else [],
    }
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    return environment.get_template("page.html").render(
        runs=head,
        commits=list(dict.fromkeys(run.commit[:12] for run in head if run.commit)),
        descriptions=list(dict.fromkeys(line for run in head for line in run.descriptions)),
        verdict=comparison and headline(comparison),
        tone=comparison and ("worse" if comparison.fails else comparison.verdict),
        # With no "<" in it, no text can end the script element that holds the data.
        data=json.dumps(data).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
        script=(Path(__file__).parent / "page.js").read_text(encoding="utf-8"),
    )


def _speed(measurements: list[Measurement]) -> Table:
    rows = []
    for point in _points(measurements):
        ttft, tpot = (1000 * point[name] if name in point else None for name in ("median_ttft", "median_tpot"))
        rows.append((point["id"], *map(number, (point.get("tput_per_gpu"), tpot and 1000 / tpot, ttft, tpot))))
    return Table(("Point", ">tok/s/GPU", ">tok/s/user", ">TTFT ms", ">TPOT ms"), rows)


def render_markdown(head: Sequence[Run], comparison: Comparison | None, base: Sequence[Run] = ()) -> str:
    measurements = [measurement for run in head for measurement in run.measurements]
    sections = {"Failures": Table(("Point", "Cause"), [(m.id, m.problem) for m in measurements if m.problem])}
    sections |= comparison_tables(comparison) if comparison else {}
    sections["Notes"] = Table(("Curve", "Note"), [(m.curve, note) for note, m in _notes(measurements)])
    sections["Speed of the head" if base else "Speed"] = _speed(measurements)
    sections["Speed of the base"] = _speed([measurement for run in base for measurement in run.measurements])
    sections["Accuracy"] = score_table({m.id: m.accuracy for m in measurements if m.accuracy})
    return (f"## Verdict: {plain(headline(comparison))}\n\n" if comparison else "") + markdown_sections(sections)


def _notes(measurements: list[Measurement]) -> list[tuple[str, Measurement]]:
    """Each note once per curve."""
    return list({(m.curve, note): (note, m) for m in measurements for note in m.notes}.values())


def _labels(measurement: Measurement) -> dict[str, Any]:
    setup = measurement.setup
    labels = {"id": measurement.id, "curve": measurement.curve, "conc": measurement.conc, "gpu": setup.gpu.upper()}
    return (
        labels
        | {"model": _model_name(measurement)}
        | setup.model_dump(include={"engine", "precision", "workload", "layout"})
    )


def _model_name(measurement: Measurement) -> str:
    return measurement.setup.model_prefix or measurement.setup.model.rstrip("/").rpartition("/")[2]


def _points(measurements: list[Measurement]) -> list[dict[str, Any]]:
    """Repeats of a point are shown as their geometric mean."""
    repeats: dict[str, list[Measurement]] = {}
    for measurement in (m for m in measurements if m.metrics):
        repeats.setdefault(measurement.id, []).append(measurement)
    points = []
    for some in repeats.values():
        metrics = {name: geometric_mean(m.metrics[name] for m in some if name in m.metrics) for name in some[0].metrics}
        points.append(_labels(some[0]) | metrics | {"repeats": len(some), "command": some[-1].command})
    return points


def _trends(shown: list[Measurement], runs: list[Run]) -> list[dict[str, Any]]:
    """Each curve's throughput over time, at its highest concurrency."""
    top = {m.curve: m for m in sorted(shown, key=lambda m: m.conc) if m.metrics}
    timeline = [(run, aligned(run, shown)) for run in sorted(runs, key=lambda run: run.time)]
    trends = []
    for curve, measurement in top.items():
        values = (
            (run, points[key].metrics.get("tput_per_gpu"))
            for run, points in timeline
            for key in points
            if key == (curve, measurement.conc)
        )
        series = [(run.time.isoformat(), value, (run.commit or "")[:12]) for run, value in values if value]
        trends += [_labels(measurement) | {"series": series}] * (len(series) > 1)
    return trends
