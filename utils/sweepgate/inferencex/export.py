"""InferenceX's result files, and CSV. Only valid results are exported."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sweepgate.base.files import write_atomically, write_json
from sweepgate.plan.curves import Curve
from sweepgate.plan.recipe import fingerprint
from sweepgate.results.records import Result

Row = dict[str, Any]


def export(results: Sequence[Result], folder: Path) -> None:
    write_json(folder / "agg_bmk.json", [benchmark_row(r) for r in publishable(results)])
    write_json(folder / "agg_eval_all.json", [eval_row(r) for r in results if r.is_scored])
    write_atomically(folder / "results.csv", as_csv(_flat_row(result) for result in results))


def publishable(results: Sequence[Result]) -> list[Result]:
    """Valid points, less those of a config that failed its accuracy gate: a fast wrong answer is no result."""
    wrong = {result.curve.config_key for result in results if result.accuracy and result.status == "failed"}
    return [r for r in results if r.status == "ok" and r.load and r.curve.config_key not in wrong]


def benchmark_row(result: Result) -> Row:
    assert result.load
    curve, load = result.curve, result.load
    if curve.agentic:  # the script's own file is already aggregated
        return {name: value for name, value in load.items() if name not in ("valid", "invalid_reasons")}
    row = identity_row(curve) | {"conc": result.conc, "model": load.get("model_id", curve.model)}
    return row | speeds(load, curve) | energy(result)


def identity_row(curve: Curve) -> Row:
    row: Row = {
        "hw": curve.runner,
        "image": curve.image,
        "model": curve.model,
        "infmax_model_prefix": curve.model_prefix,
    }
    row |= {"framework": curve.framework, "precision": curve.precision, "spec_decoding": curve.spec_decoding}
    row |= {"isl": curve.isl, "osl": curve.osl, "disagg": curve.disagg, "is_multinode": bool(curve.workers)}
    row |= {"router": curve.router and curve.router.as_data(), "kv_p2p_transfer": curve.kv_p2p_transfer}
    row |= layout(curve) | {"recipe_fingerprint": fingerprint(curve)}
    if agentic := curve.agentic:
        row |= {"scenario_type": curve.workload.scenario, "kv_offloading": agentic.kv_offloading}
        row["kv_offload_backend"] = agentic.kv_offload_backend and agentic.kv_offload_backend.name
    return {name: value for name, value in row.items() if value is not None}


def layout(curve: Curve) -> Row:
    row: Row = {}
    parts = {"": curve.topology} if curve.topology else {f"{role}_": w for role, w in curve.workers.items()}
    for prefix, part in parts.items():
        sizes = {"tp": part.tp, "ep": part.ep, "pp": part.pp, "dcp_size": part.dcp_size, "pcp_size": part.pcp_size}
        row |= {prefix + name: size for name, size in sizes.items()}
        row[f"{prefix}dp_attention"] = str(part.dp_attn).lower()
    for role, worker in curve.workers.items():
        row |= {f"{role}_num_workers": worker.num_worker, f"num_{role}_gpu": worker.num_worker * worker.gpus}
        row[f"{role}_hw"] = worker.hardware
    if row.get("num_decode_gpu") == 0:
        row |= {"decode_tp": 0, "decode_ep": 0, "decode_pp": 1, "decode_dcp_size": 1, "decode_pcp_size": 1}
    return row


def speeds(load: Row, curve: Curve) -> dict[str, float]:
    """Throughput per GPU, latencies in seconds, and tokens per second per user."""
    gpus = {role: worker.num_worker * worker.gpus for role, worker in curve.workers.items()}
    row = {}
    if (output := load.get("output_throughput")) is not None:
        row["output_tput_per_gpu"] = output / (gpus.get("decode") or curve.gpus)
        if (total := load.get("total_token_throughput")) is not None:
            row["tput_per_gpu"] = total / curve.gpus
            row["input_tput_per_gpu"] = (total - output) / gpus.get("prefill", curve.gpus)
    for name, value in load.items():
        if name.endswith("_ms") and isinstance(value, int | float):
            row[name.removesuffix("_ms")] = value / 1000
            if name.endswith("_tpot_ms") and value:
                row[name.replace("_tpot_ms", "_intvty")] = 1000 / value
    return row


def energy(result: Result) -> dict[str, float]:
    power, load = result.power, result.load or {}
    row: dict[str, float] = {"power_metric_schema_version": 2, "power_valid": int(bool(power and power.joules))}
    if power and power.joules and power.seconds:
        watts = power.joules / power.seconds
        totals = {
            "total_gpu_energy_j": power.joules,
            "avg_total_gpu_power_w": watts,
            "avg_power_w": watts / result.curve.gpus,
        }
        inputs, outputs = load.get("total_input_tokens"), load["total_output_tokens"]
        counts = {"successful_query": load["completed"], "input_token": inputs, "output_token": outputs}
        counts["total_token"] = inputs and inputs + outputs
        row |= {name: round(value, 3) for name, value in totals.items()}
        row |= {f"joules_per_{name}": round(power.joules / count, 6) for name, count in counts.items() if count}
    return row


def eval_row(result: Result) -> Row:
    assert result.accuracy
    curve, score = result.curve, result.accuracy
    row: Row = {"is_multinode": bool(curve.workers), "model_prefix": curve.model_prefix, "model": curve.model}
    row |= {"hw": curve.runner.upper(), "framework": curve.framework, "precision": curve.precision, "conc": result.conc}
    row |= {"spec_decoding": curve.spec_decoding, "isl": curve.isl, "osl": curve.osl, "task": score.task}
    for role in ("prefill", "decode"):
        part = curve.topology or curve.workers[role]
        row |= {f"{role}_tp": part.tp, f"{role}_ep": part.ep, f"{role}_dp_attention": str(part.dp_attn).lower()}
        row[f"{role}_num_workers"] = getattr(part, "num_worker", 1)
    prefill, decode = row["prefill_dp_attention"], row["decode_dp_attention"]
    row |= {"tp": row["prefill_tp"], "ep": row["prefill_ep"], "n_eff": score.answered, "source": result.id}
    row["dp_attention"] = prefill if prefill == decode else f"prefill={prefill},decode={decode}"

    def with_error(name: str, correct: int | None) -> Row:
        share = None if correct is None else correct / score.answered
        return {
            name: share,
            f"{name}_se": (share * (1 - share) / max(score.answered - 1, 1)) ** 0.5 if share is not None else None,
        }

    for kind in ("strict", "flexible"):
        row |= with_error(f"em_{kind}", next((n for name, n in score.correct_by_filter.items() if kind in name), None))
    kind = next((f"em_{kind}" for kind in ("strict", "flexible") if kind in score.filter), "accuracy")
    return row | with_error("score", score.correct) | {"score_name": kind}


def _flat_row(result: Result) -> Row:
    row: Row = {"id": result.id, "status": result.status, "commit": result.provenance.commit}
    row |= {name: (result.load or {}).get(name) for name in ("sent", "completed", "failed")}
    if result.status == "ok" and result.load:
        row |= {name: value for name, value in benchmark_row(result).items() if not isinstance(value, dict | list)}
    if result.is_scored:
        row |= eval_row(result)
    return row | {"failure": result.failure and result.failure.summary}


def as_csv(rows: Iterable[Row]) -> str:
    def cell(value: object) -> object:
        """A spreadsheet would run text that starts like a formula."""
        return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") else value

    cells = [{name: cell(value) for name, value in row.items()} for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in cells for name in row)), lineterminator="\r\n")
    writer.writeheader()
    writer.writerows(cells)
    return text.getvalue()
