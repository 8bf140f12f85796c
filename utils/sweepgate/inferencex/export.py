"""Writes a run's results as InferenceX's two result files, and as CSV with the same columns."""

import csv
import io
from pathlib import Path

from sweepgate.base.files import write_atomically, write_json
from sweepgate.inferencex.eval_rows import eval_row
from sweepgate.inferencex.result_rows import Row, benchmark_row
from sweepgate.plan.jobs import Plan
from sweepgate.results.loads.base import RequestCounts
from sweepgate.results.records import Result, publishable
from sweepgate.results.stored_metrics import nested_columns
from sweepgate.results.traffic import part_of

_FORMULA_STARTS = ("=", "+", "-", "@")
# By column: where a replay's row has it. Its speeds and latencies get the columns of a fixed-length row.
_REPLAY_COLUMNS = {
    "kv_offload_backend": ("kv_offload_backend", "name"),
    "kv_offload_backend_version": ("kv_offload_backend", "version"),
    "dataset_name": ("dataset", "hf_dataset_name"),
    "dataset_loader": ("dataset", "loader"),
    "dataset_path": ("dataset", "path"),
    "dataset_revision": ("dataset", "revision"),
    "harness_version": ("replay", "harness_version"),
    "asked_seconds": ("replay", "asked_seconds"),
    "duration_seconds": ("request_metrics", "throughput", "duration_seconds"),
    "mean_qps": ("request_metrics", "qps", "mean"),
    "mean_input_tokens": ("request_metrics", "tokens", "input", "mean"),
    "mean_output_tokens": ("request_metrics", "tokens", "output_actual", "mean"),
    "theoretical_cache_hit_rate": ("request_metrics", "cache", "theoretical_cache_hit_rate"),
}


def export(results: list[Result], folder: Path, plan: Plan | None = None) -> None:
    """The JSON files hold only results that may be published. The CSV has a row for every result, with its status."""
    benchmark_rows = [benchmark_row(result) for result in publishable(results, plan)]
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
        row |= _flattened(benchmark_row(result))
    if result.server_metrics:
        row |= {f"server_{name}": value for name, value in result.server_metrics.figures.items()}
    if result.is_scored:
        row |= eval_row(result)
    row["failure"] = result.failure.summary if result.failure else None
    return row


def _flattened(row: Row) -> Row:
    columns = row | nested_columns(row)
    for column, (*path, name) in _REPLAY_COLUMNS.items():
        value = part_of(row, *path).get(name)
        if value is not None:
            columns[column] = value
    return {column: value for column, value in columns.items() if not isinstance(value, dict | list)}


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
