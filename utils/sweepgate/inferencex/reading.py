"""Reads a run from what a user names: a run folder of ours, or a file of InferenceX's result rows."""

from datetime import UTC, datetime
from pathlib import Path

from sweepgate.base.findings import InputError, Place
from sweepgate.config.stored import read_json
from sweepgate.inferencex.reading_rows import measurement_of_row
from sweepgate.results.folder import RunFolder
from sweepgate.results.measurements import run_of
from sweepgate.results.runs import Run

_REMEDY = "Name a run folder or an agg_bmk.json."


def read_run(path: Path) -> Run:
    folder = RunFolder(path)
    if folder.is_run():
        return run_of(folder.plan(), folder.results(), str(path))

    file = path / "agg_bmk.json" if path.is_dir() else path
    if not file.exists():
        raise InputError(Place(str(path)).error("missing-file", "no run here", _REMEDY))

    content = read_json(file)
    rows = content if isinstance(content, list) else [content]
    measurements = []
    for number, row in enumerate(rows, 1):
        try:
            measurements.append(measurement_of_row(row, file.name))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
            message = f"row {number} is not a benchmark result ({cause})"
            raise InputError(Place(str(file), 1).error("schema", message, _REMEDY)) from None

    # Rows hold no date.
    written = datetime.fromtimestamp(file.stat().st_mtime, UTC)
    return Run(name=str(path), time=written, measurements=tuple(measurements))
