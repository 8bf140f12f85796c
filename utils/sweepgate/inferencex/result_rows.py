"""The rows of InferenceX's `agg_bmk.json`, made from our results."""

from collections.abc import Callable
from typing import Any

from sweepgate.config.master import Scenario, Topology
from sweepgate.inferencex.server_block import row_with_server_block
from sweepgate.plan.curves import Curve
from sweepgate.plan.recipe import fingerprint
from sweepgate.results.loads.agentic import AgenticResult
from sweepgate.results.loads.fixed_length import FixedLengthResult
from sweepgate.results.records import Power, Result

Row = dict[str, Any]

_POWER_SCHEMA_VERSION = 2
# What InferenceX writes for the decode role of a deployment that has no decode worker.
_NO_DECODE_WORKERS = {"decode_tp": 0, "decode_ep": 0, "decode_pp": 1, "decode_dcp_size": 1, "decode_pcp_size": 1}


def benchmark_row(result: Result) -> Row:
    """The row of a valid point."""
    assert result.load
    return _ROW_MAKERS[result.curve.workload.scenario](result, result.load) | origin_column(result)


def origin_column(result: Result) -> Row:
    """Only a reused result gets this column, which InferenceX's own rows lack."""
    origin = result.provenance.reused_from
    return {"reused_from": origin} if origin else {}


def _agentic_row(result: Result, load: AgenticResult) -> Row:
    """A script's own file is already such a row. What we measured still lacks the columns that say what it is."""
    row = row_with_server_block(load)
    for name in ("valid", "invalid_reasons", "notes"):
        row.pop(name, None)
    if "hw" in row:
        return row

    curve = result.curve
    identity = _identity_columns(curve)
    del identity["isl"], identity["osl"]
    if curve.workers:
        identity |= _deployment_columns(identity)

    traffic = curve.workload.recipe_fields(curve)
    identity["kv_offloading"] = curve.workload.kv_offloading
    identity["kv_offload_backend"] = traffic.get("kv-offload-backend")
    identity["allocated_cpu_dram_gb"] = traffic["total-cpu-dram-gb"]
    return identity | row | _energy_columns(result.power or Power(), load, curve)


def _deployment_columns(row: Row) -> Row:
    """An agentic row of a multi-node curve also has the single-node columns, for both roles together."""
    uses_dp_attention = "true" in (row["prefill_dp_attention"], row["decode_dp_attention"])
    return {
        "tp": row["prefill_tp"] + row["decode_tp"],
        "ep": max(row["prefill_ep"], row["decode_ep"]),
        "dp_attention": str(uses_dp_attention).lower(),
    }


def _fixed_length_row(result: Result, load: FixedLengthResult) -> Row:
    row = _identity_columns(result.curve)
    row["conc"] = result.conc
    if load.model is not None:
        row["model"] = load.model
    row |= _throughput_columns(load, result.curve)
    row |= _latency_columns(load)
    row |= _energy_columns(result.power or Power(), load, result.curve)
    return row


_ROW_MAKERS: dict[Scenario, Callable[[Result, Any], Row]] = {
    "fixed-seq-len": _fixed_length_row,
    "agentic-coding": _agentic_row,
}


def _identity_columns(curve: Curve) -> Row:
    row: Row = {
        "hw": curve.runner,
        "image": curve.image,
        "model": curve.model,
        "infmax_model_prefix": curve.model_prefix,
        "framework": curve.framework,
        "precision": curve.precision,
        "spec_decoding": curve.spec_decoding,
        "isl": curve.isl,
        "osl": curve.osl,
        "disagg": curve.disagg,
        "is_multinode": bool(curve.workers),
    }
    if curve.router:
        row["router"] = curve.router.as_data()
    if curve.kv_p2p_transfer:
        row["kv_p2p_transfer"] = curve.kv_p2p_transfer
    if curve.topology:
        row |= _topology_columns(curve.topology)
    else:
        row |= _worker_columns(curve)
    row["recipe_fingerprint"] = fingerprint(curve)
    return row


def _topology_columns(topology: Topology, prefix: str = "") -> Row:
    return {
        f"{prefix}tp": topology.tp,
        f"{prefix}ep": topology.ep,
        f"{prefix}pp": topology.pp,
        f"{prefix}dcp_size": topology.dcp_size,
        f"{prefix}pcp_size": topology.pcp_size,
        # Unlike the row's other flags, this one is text.
        f"{prefix}dp_attention": str(topology.dp_attn).lower(),
    }


def _worker_columns(curve: Curve) -> Row:
    row: Row = {}
    for role, worker in curve.workers.items():
        row |= _topology_columns(worker, f"{role}_")
    for role, worker in curve.workers.items():
        row[f"{role}_num_workers"] = worker.num_worker
        row[f"num_{role}_gpu"] = worker.num_worker * worker.gpus
        if worker.dwdp_size:
            row[f"{role}_dwdp_size"] = worker.dwdp_size
        if worker.hardware:
            row[f"{role}_hw"] = worker.hardware
    if row["num_decode_gpu"] == 0:
        row |= _NO_DECODE_WORKERS
    return row


def _throughput_columns(load: FixedLengthResult, curve: Curve) -> Row:
    metrics = load.metrics(curve)
    columns = {
        "output_tput_per_gpu": metrics.output_tokens_per_gpu_second,
        "tput_per_gpu": metrics.total_tokens_per_gpu_second,
        "input_tput_per_gpu": metrics.input_tokens_per_gpu_second,
    }
    return {name: value for name, value in columns.items() if value is not None}


def _latency_columns(load: FixedLengthResult) -> Row:
    """InferenceX turns each field in milliseconds into seconds, and adds each TPOT's inverse as "interactivity"."""
    row = {}
    for name, value in load.other_fields.items():
        if not (name.endswith("_ms") and isinstance(value, int | float)):
            continue
        row[name.removesuffix("_ms")] = value / 1000
        if name.endswith("_tpot_ms") and value:
            row[name.replace("_tpot_ms", "_intvty")] = 1000 / value
    return row


def _energy_columns(power: Power, load: FixedLengthResult | AgenticResult, curve: Curve) -> Row:
    row: Row = {"power_metric_schema_version": _POWER_SCHEMA_VERSION, "power_valid": 1 if power.joules else 0}
    if not (power.joules and power.watts):
        return row

    row["total_gpu_energy_j"] = round(power.joules, 3)
    row["avg_total_gpu_power_w"] = round(power.watts, 3)
    row["avg_power_w"] = round(power.watts / curve.gpus, 3)

    counts = {
        "successful_query": load.counts.completed,
        "input_token": load.input_tokens,
        "output_token": load.output_tokens,
    }
    if load.input_tokens:
        counts["total_token"] = load.input_tokens + (load.output_tokens or 0)
    for unit, count in counts.items():
        if count:
            row[f"joules_per_{unit}"] = round(power.joules / count, 6)
    return row
