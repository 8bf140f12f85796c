"""Metrics as history stores them: under the column names and units of InferenceX's result rows."""

import math
from collections.abc import Mapping
from typing import Any

from sweepgate.results.metrics import Distribution, Metrics

_STORED_STATISTICS = ("median", "mean", "p99")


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
    columns = dict(row)
    if row.get("request_metrics"):
        columns = _nested_columns(row["request_metrics"])

    # Some rows have only the speed per user, which is the inverse of TPOT.
    if not columns.get("median_tpot") and columns.get("median_intvty"):
        columns["median_tpot"] = 1 / columns["median_intvty"]
    return from_columns(columns)


def _nested_columns(nested: Mapping[str, Any]) -> dict[str, Any]:
    per_gpu = nested.get("throughput", {}).get("per_gpu", {})
    columns = {
        "tput_per_gpu": per_gpu.get("total_tput_tps"),
        "output_tput_per_gpu": per_gpu.get("output_tput_tps"),
    }
    for latency, statistics in nested.get("latency", {}).items():
        columns[f"median_{latency}"] = statistics.get("p50")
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
