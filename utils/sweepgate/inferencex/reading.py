"""Reads runs from what a user names: a run folder of ours, InferenceX's result rows, or a load client's raw file."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sweepgate.base.findings import InputError, Place
from sweepgate.base.text import decode
from sweepgate.config.stored import parse_json
from sweepgate.inferencex.raw_replays import is_raw_replay, measurement_of_replay
from sweepgate.inferencex.raw_results import is_raw_result, measurement_of_raw, time_of_raw
from sweepgate.inferencex.reading_rows import measurement_of_row
from sweepgate.results.folder import RunFolder
from sweepgate.results.fresh_runs import fresh_run
from sweepgate.results.identity import is_same_workload
from sweepgate.results.runs import Measurement, Run

_REMEDY = "Name a run folder, an agg_bmk.json, or the result file of a load client."


def read_folder(path: Path) -> Run:
    folder = RunFolder(path)
    return fresh_run(folder.plan(), folder.results(), str(path), path)


def read_path(path: Path) -> list[Run]:
    """One run, or several for a file to which a client has appended repeats."""
    if RunFolder(path).is_run():
        return [read_folder(path)]

    file = path / "agg_bmk.json" if path.is_dir() else path
    if not file.exists():
        raise InputError(Place(str(path)).error("missing-file", "no run here", _REMEDY))
    records = _records(file)
    measurements = [_measurement(record, number, file) for number, record in enumerate(records, 1)]

    # Rows hold no date, and neither do SGLang's lines.
    written = datetime.fromtimestamp(file.stat().st_mtime, UTC)
    if not (records and all(is_raw_result(record) for record in records)):
        return [Run(name=str(path), time=written, measurements=tuple(measurements), lists_failures=False)]

    time = time_of_raw(records[-1]) or written
    runs = []
    for number, repeat in enumerate(_as_repeats(measurements), 1):
        name = str(path) if number == 1 else f"{path}, repeat {number}"
        runs.append(Run(name=name, time=time, measurements=tuple(repeat), lists_failures=False))
    return runs


def _records(file: Path) -> list[Any]:
    """The items of a JSON list, a lone JSON value, or one value for each line of a file that a client appends to."""
    content = file.read_bytes()
    try:
        value = parse_json(content, str(file))
    except InputError:
        lines = decode(content, str(file)).split("\n")
        if not lines[0].strip().endswith("}"):
            raise
        return _line_records(lines, file)
    return value if isinstance(value, list) else [value]


def _line_records(lines: list[str], file: Path) -> list[Any]:
    records = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            records.append(json.loads(line))
        except (ValueError, RecursionError):
            remedy = "Remove this line, or make the file again."
            raise InputError(Place(str(file), number).error("json", "this line is not valid JSON", remedy)) from None
    return records


def _measurement(record: Any, number: int, file: Path) -> Measurement:
    try:
        if is_raw_replay(record):
            return measurement_of_replay(record)
        if is_raw_result(record):
            return measurement_of_raw(record)
        return measurement_of_row(record, file.name)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"{type(error).__name__}: {str(error).splitlines()[0]}"
        message = f"row {number} is not a benchmark result ({cause})"
        raise InputError(Place(str(file), 1).error("schema", message, _REMEDY)) from None


def _as_repeats(measurements: list[Measurement]) -> list[list[Measurement]]:
    """A point's first measurement goes to the first repeat, its second to the second, and so on."""
    repeats: list[list[Measurement]] = []
    for position, measurement in enumerate(measurements):
        earlier = sum(_is_same_point(measurement, other) for other in measurements[:position])
        if earlier >= len(repeats):
            repeats.append([])
        repeats[min(earlier, len(repeats) - 1)].append(measurement)
    return repeats


def _is_same_point(one: Measurement, other: Measurement) -> bool:
    is_same_curve = one.setup.model == other.setup.model and is_same_workload(one.setup.workload, other.setup.workload)
    return is_same_curve and one.conc == other.conc
