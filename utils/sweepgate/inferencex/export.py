"""Writes a run's results as InferenceX's two result files, and as CSV with the same columns."""

import csv
import io
from pathlib import Path

from sweepgate.base.files import write_atomically, write_json
from sweepgate.inferencex.eval_rows import eval_row
from sweepgate.inferencex.result_rows import Row, benchmark_row
from sweepgate.results.loads.base import RequestCounts
from sweepgate.results.records import Result, publishable

_FORMULA_STARTS = ("=", "+", "-", "@")


def export(results: list[Result], folder: Path) -> None:
    """The JSON files hold only results that may be published. The CSV has a row for every result, with its status."""
    benchmark_rows = [benchmark_row(result) for result in publishable(results)]
    write_json(folder / "agg_bmk.json", benchmark_rows)

    eval_rows = [eval_row(result) for result in results if result.is_scored]
    write_json(folder / "agg_eval_all.json", eval_rows)

    csv_rows = [_csv_row(result) for result in results]
    write_atomically(folder / "results.csv", as_csv(csv_rows))


def _csv_row(result: Result) -> Row:
    counts = result.load.counts if result.load else RequestCounts()
    row: Row = {
        "id": result.id,
        "status": result.status,
        "commit": result.provenance.commit,
        "sent": counts.sent,
        "completed": counts.completed,
        "failed": counts.failed,
    }
    if result.metrics:
        for column, value in benchmark_row(result).items():
            if not isinstance(value, dict | list):
                row[column] = value
    if result.is_scored:
        row |= eval_row(result)
    row["failure"] = result.failure.summary if result.failure else None
    return row


def as_csv(rows: list[Row]) -> str:
    """The columns are those of all rows, in the order of their first use."""
    columns: dict[str, None] = {}
    for row in rows:
        columns |= dict.fromkeys(row)

    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns), lineterminator="\r\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({column: _inert(value) for column, value in row.items()})
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
