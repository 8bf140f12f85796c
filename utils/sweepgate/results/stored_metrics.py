"""Metrics as history stores them: under the column names and units of InferenceX's result rows."""

import math
from collections.abc import Mapping
from typing import Any

from sweepgate.results.metrics import Distribution, Metrics
from sweepgate.results.traffic import part_of

_STORED_STATISTICS = ("median", "mean", "p90", "p99")
_NESTED_THROUGHPUTS = {
    "total_tput_tps": "tput_per_gpu",
    "output_tput_tps": "output_tput_per_gpu",
    "input_tput_tps": "input_tput_per_gpu",
}
# By how a column's name ends.
COLUMN_UNITS = {
    "tput_per_gpu": "tokens/s/GPU",
    "tput": "tokens/s",
    "joules_per_output_token": "J",
    "avg_power_w": "W/GPU",
    "_ttft": "s",
    "_tpot": "s",
    "_e2el": "s",
}


def as_columns(metrics: Metrics) -> dict[str, float]:
    """The figures that history keeps. Any that is not a positive number is left out."""
    columns = {
        "tput_per_gpu": metrics.total_tokens_per_gpu_second,
        "output_tput_per_gpu": metrics.output_tokens_per_gpu_second,
        "joules_per_output_token": metrics.output_token_joules,
        "avg_power_w": metrics.watts_per_gpu,
    }
    for statistic in _STORED_STATISTICS:
        columns[f"{statistic}_ttft"] = metrics.ttft_seconds.statistics.get(statistic)
        columns[f"{statistic}_tpot"] = metrics.tpot_seconds.statistics.get(statistic)
        columns[f"{statistic}_e2el"] = metrics.end_to_end_seconds.statistics.get(statistic)
    return _positive_numbers(columns)


def from_columns(columns: Mapping[str, Any]) -> Metrics | None:
    """The reverse of `as_columns`. Other columns are ignored. None means that no usable figure is there."""
    figures = _positive_numbers(columns)
    metrics = Metrics(
        total_tokens_per_gpu_second=figures.get("tput_per_gpu"),
        output_tokens_per_gpu_second=figures.get("output_tput_per_gpu"),
        ttft_seconds=_distribution(figures, "ttft"),
        tpot_seconds=_distribution(figures, "tpot"),
        end_to_end_seconds=_distribution(figures, "e2el"),
        watts_per_gpu=figures.get("avg_power_w"),
        output_token_joules=figures.get("joules_per_output_token"),
    )
    return None if metrics == Metrics() else metrics


def metrics_in_row(row: Mapping[str, Any]) -> Metrics | None:
    """The metrics of a result row, whether its figures are columns or are nested, as those of a replay are."""
    columns = {**row, **nested_columns(row)}

    # Some rows have only the speed per user, which is the inverse of TPOT.
    speed = _positive_numbers(columns).get("median_intvty")
    if speed and not columns.get("median_tpot"):
        columns["median_tpot"] = 1 / speed
    return from_columns(columns)


def nested_columns(row: Mapping[str, Any]) -> dict[str, Any]:
    """The nested speeds and latencies of a replay's row, under the names that a fixed-length row has for them."""
    per_gpu = part_of(row, "request_metrics", "throughput", "per_gpu")
    columns = {}
    for name, column in _NESTED_THROUGHPUTS.items():
        if name in per_gpu:
            columns[column] = per_gpu[name]

    latencies = part_of(row, "request_metrics", "latency")
    for latency in latencies:
        for statistic, value in part_of(latencies, latency).items():
            prefix = "median" if statistic == "p50" else statistic
            columns[f"{prefix}_{latency}"] = value
    return columns


def _distribution(figures: Mapping[str, float], latency: str) -> Distribution:
    statistics = {}
    for statistic in _STORED_STATISTICS:
        column = f"{statistic}_{latency}"
        if column in figures:
            statistics[statistic] = figures[column]
    return Distribution(statistics)


def _positive_numbers(columns: Mapping[str, Any]) -> dict[str, float]:
    """Zero, negative, infinite and NaN values are no measurements."""
    figures = {}
    for name, value in columns.items():
        if isinstance(value, int | float) and 0 < value < math.inf:
            figures[name] = float(value)
    return figures
