"""Reads run folders, and InferenceX's `agg_bmk.json` in its old and new forms."""

import math
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sweepgate.base.findings import InputError, Place
from sweepgate.config.runners import Runners
from sweepgate.config.stored import read_json
from sweepgate.inferencex.result_rows import _identity_columns, benchmark_row
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Plan
from sweepgate.plan.workloads.fixed_length import length_name
from sweepgate.results.folder import RunFolder
from sweepgate.results.loads.agentic import too_many_failed
from sweepgate.results.records import Result, publishable
from sweepgate.results.runs import Measurement, Run, Setup

_METRICS = (
    *("tput_per_gpu", "output_tput_per_gpu", "joules_per_output_token", "avg_power_w"),
    *(f"{statistic}_{name}" for statistic in ("median", "mean", "p99") for name in ("ttft", "tpot", "e2el")),
)


def read_run(path: Path) -> Run:
    if RunFolder(path).is_run():
        return run_of(RunFolder(path).plan(), RunFolder(path).results(), str(path))
    file = path / "agg_bmk.json" if path.is_dir() else path
    if not file.exists():
        raise InputError(Place(str(path)).error("missing-file", "no run here", "Name a run folder or an agg_bmk.json."))
    data = read_json(file)
    measurements = []
    for number, row in enumerate(data if isinstance(data, list) else [data], 1):
        try:
            measurements.append(_of_row(row, file.name))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            message = f"row {number} is not a benchmark result ({type(error).__name__}: {str(error).splitlines()[0]})"
            raise InputError(
                Place(str(file), 1).error("schema", message, "Name a run folder or an agg_bmk.json.")
            ) from None
    return Run(name=str(path), time=datetime.fromtimestamp(file.stat().st_mtime, UTC), measurements=tuple(measurements))


def run_of(plan: Plan, results: list[Result], name: str) -> Run:
    by_id, usable = {result.id: result for result in results}, {result.id for result in publishable(results)}
    measurements = []
    for job in plan.jobs:
        for task in job.tasks:
            fields: dict[str, Any] = {"problem": "no result was delivered"}
            if result := by_id.get(task.id):
                fields = _of_result(result, usable=task.id in usable)
            fields |= {
                "curve_id": job.curve.id,
                "setup": _setup_of(job.curve),
                "conc": task.conc,
                "is_eval": task.is_eval,
            }
            measurements.append(Measurement(**fields))
    return Run(
        name=name,
        time=max((result.finished.astimezone(UTC) for result in results), default=datetime.now(UTC)),
        commit=plan.commit,
        pr_link=plan.pr_link,
        descriptions=tuple(line for entry in plan.entries for line in entry.description),
        measurements=tuple(measurements),
    )


def _of_result(result: Result, *, usable: bool) -> dict[str, Any]:
    how, failure = result.provenance, result.failure
    fields: dict[str, Any] = {"accuracy": result.accuracy, "server": how.server, "seconds": how.seconds}
    fields |= {"fingerprint": how.fingerprint, "notes": result.notes}
    fields["command"] = "\n".join(line for launch in how.launches.values() for line in launch.lines()) or how.script
    if failure:
        return fields | {"problem": f"{result.status}: {failure.summary}", "quote": failure.diagnosis.quote}
    if result.is_eval:
        return fields
    return fields | (
        {"metrics": _metrics(benchmark_row(result))} if usable else {"problem": "its config failed the accuracy gate"}
    )


def _setup_of(curve: Curve) -> Setup:
    return _setup(_identity_columns(curve) | {k.lower(): v for k, v in curve.workload.script_variables().items()}, "")


def _of_row(row: dict[str, Any], file: str) -> Measurement:
    metrics, problem = _metrics(row), None
    sent, completed = row.get("num_requests_total"), row.get("num_requests_successful")
    if sent is not None and completed is not None:
        problem = "".join(too_many_failed(row)) or None
    if row.get("valid") is False or not metrics:
        problem = "the row is marked invalid, or holds no positive figure"
    fingerprint = row.get("recipe_fingerprint") or row.get("image") or ""
    return Measurement(
        setup=_setup(row, file),
        conc=row["conc"],
        metrics={} if problem else metrics,
        problem=problem,
        fingerprint=fingerprint,
    )


def _metrics(row: dict[str, Any]) -> dict[str, float]:
    if nested := row.get("request_metrics"):  # agentic
        per_gpu = nested.get("throughput", {}).get("per_gpu", {})
        row = {"tput_per_gpu": per_gpu.get("total_tput_tps"), "output_tput_per_gpu": per_gpu.get("output_tput_tps")}
        row |= {f"median_{name}": figures.get("p50") for name, figures in nested.get("latency", {}).items()}
    values = {name: row.get(name) for name in _METRICS}
    if not values["median_tpot"] and row.get("median_intvty"):
        values["median_tpot"] = 1 / row["median_intvty"]
    return {name: value for name, value in values.items() if isinstance(value, int | float) and 0 < value < math.inf}


def _setup(row: dict[str, Any], file: str) -> Setup:
    agentic = row.get("scenario_type") == "agentic-coding"
    # The oldest rows have their model's prefix and their lengths only in the file's name.
    named, prefix = re.search(r"(\d+)k(\d+)k", file), re.fullmatch(r"agg_([^_]+)_\d+k\d+k\.json", file)
    isl, osl = (row.get(side) or (named and 1024 * int(named[group])) for group, side in ((1, "isl"), (2, "osl")))
    if "prefill_tp" in row and row.get("is_multinode", True):
        parts = [
            "+".join(f"{r[0]}{row.get(f'{r}_num_workers', 1)}x{_layout(row, f'{r}_')}" for r in ("prefill", "decode"))
        ]
    else:
        parts = [_layout(row, "")]
    parts.append(row.get("spec_decoding") or ("mtp" if row.get("mtp") == "on" else "none"))
    if agentic and row.get("kv_offloading") == "dram":
        backend = row.get("kv_offload_backend") or ""
        parts.append(f"kvdram-{backend.get('name') if isinstance(backend, dict) else backend}")
    return Setup(
        model=row["model"] if "model" in row else row["infmax_model_prefix"],
        model_prefix=row.get("infmax_model_prefix") or (prefix[1] if prefix else None),
        runner=row["hw"],
        gpu=Runners().gpu_word(row["hw"]),
        engine=row.get("framework", "unknown"),
        precision=row.get("precision", "unknown"),
        workload="agentic" if agentic else length_name(int(isl), int(osl)) if isl and osl else "unknown",
        layout="-".join(part for part in parts if part != "none"),
    )


def _layout(row: dict[str, Any], role: str) -> str:
    sizes = {
        name.removesuffix("_size"): int(row.get(role + name) or 1) for name in ("pp", "dcp_size", "pcp_size", "ep")
    }
    parts = [f"tp{int(row[f'{role}tp'])}", *(f"{name}{size}" for name, size in sizes.items() if size != 1)]
    return "-".join(parts + ["dpa"] * (str(row.get(f"{role}dp_attention")).lower() == "true"))
