"""Reads the rows of InferenceX's `agg_bmk.json`, in their old and new forms."""

import math
import re
from collections.abc import Mapping
from typing import Any

from sweepgate.plan.workloads.fixed_length import length_name
from sweepgate.results.identity import UNKNOWN
from sweepgate.results.loads.agentic import row_faults
from sweepgate.results.loads.server_block import server_metrics_in_row
from sweepgate.results.measurements import gpu_of, worker_gpus
from sweepgate.results.runs import Details, Measurement, Origin, Setup
from sweepgate.results.server_notes import notes_on_declared
from sweepgate.results.stored_metrics import metrics_in_row, nested_columns
from sweepgate.results.traffic import part_of, traffic_in_row

Row = Mapping[str, Any]

# The oldest rows have their model's prefix and their lengths only in the file's name, such as `agg_dsr1_8k1k.json`.
_LENGTHS_IN_NAME = re.compile(r"(?P<isl>\d+)k(?P<osl>\d+)k")
_PREFIX_IN_NAME = re.compile(r"agg_(?P<prefix>[^_]+)_\d+k\d+k\.json")
# By scenario: the name of a workload that has no lengths.
_NAMED_WORKLOADS = {"agentic-coding": "agentic"}
# By column: how a layout spells a size other than 1.
_SIZE_NAMES = {"pp": "pp", "dcp_size": "dcp", "pcp_size": "pcp", "ep": "ep", "dwdp_size": "dwdp"}
# A row that has one of these must have it right, however healthy its other figures look.
_ESSENTIAL_COLUMNS = ("tput_per_gpu", "output_tput_per_gpu", "median_ttft", "median_tpot")
_NOT_USABLE = "the row is marked invalid, or holds no positive figure"


def measurement_of_row(row: Row, file_name: str) -> Measurement:
    """Raises LookupError, TypeError, ValueError or AttributeError for something that is not such a row."""
    server = server_metrics_in_row(row)
    notes = notes_on_declared(server, offloading=row.get("kv_offloading"), speculation=row.get("spec_decoding"))
    metrics = metrics_in_row(row)
    problem = _problem(row) if metrics else _NOT_USABLE
    setup = _setup(row, file_name)
    return Measurement(
        setup=setup,
        conc=row["conc"],
        metrics=None if problem else metrics,
        problem=problem,
        notes=() if problem else tuple(notes),
        # Older rows have no fingerprint, and the image is the best sign of an unchanged recipe.
        fingerprint=row.get("recipe_fingerprint") or row.get("image") or "",
        details=Details(
            server_metrics=server,
            image=row.get("image"),
            gpus=_gpus(row),
            worker_gpus=worker_gpus(row.get("prefill_hw"), row.get("decode_hw")),
            traffic=traffic_in_row(row) if setup.is_replay else None,
            offload_version=part_of(row, "kv_offload_backend").get("version"),
            offload_gb=_offload_gb(row),
            origin=Origin(run=str(row["reused_from"])) if row.get("reused_from") else None,
        ),
    )


def _problem(row: Row) -> str | None:
    if row.get("valid") is False:
        return _NOT_USABLE
    columns = {**row, **nested_columns(row)}
    for column in _ESSENTIAL_COLUMNS:
        value = columns.get(column)
        if value is not None and not (isinstance(value, int | float) and 0 < value < math.inf):
            return f"its {column} is {value!r}, which is no measurement"
    if row.get("num_requests_total") is not None and row.get("num_requests_successful") is not None:
        return "; ".join(row_faults(row)) or None
    return None


def _gpus(row: Row) -> int | None:
    """Only a multi-node row counts its GPUs. The layout of any other says how many it has."""
    if row.get("is_multinode") and "num_prefill_gpu" in row and "num_decode_gpu" in row:
        return int(row["num_prefill_gpu"]) + int(row["num_decode_gpu"])
    return None


def _offload_gb(row: Row) -> int | None:
    if row.get("kv_offloading", "none") == "none":
        return None
    return int(row.get("allocated_cpu_dram_gb") or 0) or None


def _setup(row: Row, file_name: str) -> Setup:
    return Setup(
        model=row["model"] if "model" in row else row["infmax_model_prefix"],
        model_prefix=_model_prefix(row, file_name),
        runner=row["hw"],
        gpu=gpu_of(row["hw"]),
        engine=row.get("framework", UNKNOWN),
        precision=row.get("precision", UNKNOWN),
        workload=_workload(row, file_name),
        layout=_layout(row),
    )


def _model_prefix(row: Row, file_name: str) -> str | None:
    if row.get("infmax_model_prefix"):
        return str(row["infmax_model_prefix"])
    match = _PREFIX_IN_NAME.fullmatch(file_name)
    return match["prefix"] if match else None


def _workload(row: Row, file_name: str) -> str:
    if row.get("scenario_type") in _NAMED_WORKLOADS:
        return _NAMED_WORKLOADS[row["scenario_type"]]

    isl = row.get("isl")
    osl = row.get("osl")
    in_name = _LENGTHS_IN_NAME.search(file_name)
    if in_name:
        isl = isl or 1024 * int(in_name["isl"])
        osl = osl or 1024 * int(in_name["osl"])
    if isl and osl:
        return length_name(int(isl), int(osl))
    return UNKNOWN


def _layout(row: Row) -> str:
    """As the last part of a curve's id, such as `p1xtp8+d2xtp8-ep8-mtp`."""
    if "prefill_tp" in row and row.get("is_multinode", True):
        parts = [f"{_workers(row, 'prefill')}+{_workers(row, 'decode')}"]
    else:
        parts = [_topology(row)]

    speculation = row.get("spec_decoding")
    if not speculation and row.get("mtp") == "on":
        speculation = "mtp"
    if speculation and speculation != "none":
        parts.append(speculation)

    offloading = row.get("kv_offloading")
    if offloading and offloading != "none":
        backend = row.get("kv_offload_backend") or ""
        name = backend.get("name") if isinstance(backend, dict) else backend
        parts.append(f"kv{offloading}-{name}" if name else f"kv{offloading}")
    return "-".join(parts)


def _workers(row: Row, role: str) -> str:
    count = row.get(f"{role}_num_workers", 1)
    return f"{role[0]}{count}x{_topology(row, f'{role}_')}"


def _topology(row: Row, prefix: str = "") -> str:
    parts = [f"tp{int(row[prefix + 'tp'])}"]
    for column, name in _SIZE_NAMES.items():
        size = int(row.get(prefix + column) or 1)
        if size != 1:
            parts.append(f"{name}{size}")
    if str(row.get(prefix + "dp_attention")).lower() == "true":
        parts.append("dpa")
    return "-".join(parts)
