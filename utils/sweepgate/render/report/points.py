"""What both forms of the report show of some runs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean

from sweepgate.render.origins import with_origins
from sweepgate.render.results import REPORTED_SCORE_HEADINGS, reported_score_cells
from sweepgate.render.tables import Table, number
from sweepgate.results.metrics import Metrics
from sweepgate.results.runs import WHOLE_SERVER, Measurement, Run, measurements_in
from sweepgate.results.stored_metrics import as_columns, from_columns
from sweepgate.verdict.matching import named_alike

TRAFFIC_HEADINGS = ("Curve", "Data set", "Revision", "Harness", ">Asked seconds")


@dataclass(frozen=True)
class ShownPoint:
    """A point with all its valid repeats."""

    repeats: list[Measurement]

    @cached_property
    def metrics(self) -> Metrics:
        """Each figure is the geometric mean of the repeats that have it."""
        values_by_column: dict[str, list[float]] = {}
        for repeat in self.repeats:
            for column, value in as_columns(repeat.metrics or Metrics()).items():
                values_by_column.setdefault(column, []).append(value)
        means = {}
        for column, values in values_by_column.items():
            # The way through logarithms would change the last digits of a single figure.
            means[column] = geometric_mean(values) if len(values) > 1 else values[0]
        return from_columns(means) or Metrics()

    @property
    def reused_from(self) -> str | None:
        """The runs that measured those of its repeats that were reused."""
        origins = [repeat.reused_from for repeat in self.repeats if repeat.reused_from]
        return ", ".join(dict.fromkeys(origins)) or None


def shown_measurements(runs: Sequence[Run]) -> list[Measurement]:
    """A reused measurement is no further repeat beside its original, or beside another reuse of it."""
    measurements = measurements_in(named_alike(runs))
    seen: set[Hashable] = set()
    for measurement in measurements:
        if not measurement.reused_from:
            seen |= _marks_of(measurement)

    shown = []
    for measurement in measurements:
        if not measurement.reused_from or seen.isdisjoint(_marks_of(measurement)):
            shown.append(measurement)
            seen |= _marks_of(measurement)
    return shown


def _marks_of(measurement: Measurement) -> set[Hashable]:
    """Today's gate may fail what passed before, and then both are shown."""
    return {(measurement.id, measurement.problem, mark) for mark in measurement.marks}


def reported_score_table(measurements: list[Measurement]) -> Table:
    """A row for each measurement that has a score."""
    rows = []
    origins = []
    for measurement in measurements:
        if measurement.accuracy:
            rows.append(reported_score_cells(measurement.id, measurement.accuracy))
            origins.append(measurement.reused_from)
    return with_origins(Table(REPORTED_SCORE_HEADINGS, rows), origins)


def shown_points(measurements: list[Measurement]) -> list[ShownPoint]:
    repeats_by_id: dict[str, list[Measurement]] = {}
    for measurement in measurements:
        if measurement.metrics:
            repeats_by_id.setdefault(measurement.id, []).append(measurement)
    return [ShownPoint(repeats) for repeats in repeats_by_id.values()]


def curve_notes(measurements: list[Measurement]) -> list[tuple[Measurement, str]]:
    """Each note once for each curve, with a measurement that has it."""
    notes = {}
    for measurement in measurements:
        for note in measurement.notes:
            notes[measurement.curve, note] = measurement, note
    return list(notes.values())


def traffic_rows(measurements: list[Measurement]) -> list[tuple[Measurement, tuple[str, ...]]]:
    """The cells under `TRAFFIC_HEADINGS`, once for each curve that is a replay, with a measurement that has them."""
    rows = {}
    for measurement in measurements:
        traffic = measurement.details.traffic
        if traffic and measurement.metrics:
            stated = [traffic.data_set, traffic.revision, traffic.harness_version]
            cells = (measurement.curve, *(text or "-" for text in stated), number(traffic.asked_seconds, 0))
            rows[cells] = measurement, cells
    return list(rows.values())


def throughput_unit(measurements: list[Measurement]) -> str:
    """What follows "tokens per second". A load client's raw file names no GPUs to divide by."""
    of_whole_server = {measurement.setup.layout == WHOLE_SERVER for measurement in measurements}
    if True not in of_whole_server:
        return "/GPU"
    return "" if of_whole_server == {True} else f"/GPU, or in all for {WHOLE_SERVER}"
