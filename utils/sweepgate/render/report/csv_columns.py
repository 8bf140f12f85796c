"""The figures in the report's CSV. They have the names of InferenceX's result rows, each followed by its unit."""

from typing import Any

from sweepgate.render.report.points import ShownPoint
from sweepgate.results.runs import WHOLE_SERVER
from sweepgate.results.stored_metrics import COLUMN_UNITS, as_columns

# By how a column's name ends.
_UNITS = COLUMN_UNITS | {
    "speed_per_user": "tokens/s",
    "_seconds": "s",
    "longest_trace": "tokens",
}


def csv_columns(point: ShownPoint) -> dict[str, Any]:
    metrics = point.metrics
    first = point.repeats[0]
    columns: dict[str, Any] = as_columns(metrics)
    if first.setup.layout == WHOLE_SERVER:
        columns = {name.removesuffix("_per_gpu"): value for name, value in columns.items()}

    columns["speed_per_user"] = metrics.tokens_per_user_second
    if first.setup.is_replay:
        columns["p90_speed_per_user"] = metrics.p90_tokens_per_user_second
    if first.details.traffic:
        columns |= first.details.traffic.as_asked.model_dump(exclude_none=True, by_alias=False)
    return columns


def csv_units(points: list[ShownPoint]) -> dict[str, str]:
    """By column. Text and counts have no unit."""
    names: set[str] = set()
    for point in points:
        names.update(csv_columns(point))

    units = {}
    for name in sorted(names):
        for ending, unit in _UNITS.items():
            if name.endswith(ending):
                units[name] = unit
    return units
