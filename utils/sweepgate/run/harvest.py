"""Takes a self-driven script's result files, and holds them to the same standard as our own."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from sweepgate.config.master import Accuracy
from sweepgate.launch.steps import Step
from sweepgate.measure.accuracy import EvalError, read_score
from sweepgate.measure.metrics import TOKEN_ALLOWANCE, too_many_failed
from sweepgate.measure.power import power_of, read_telemetry
from sweepgate.plan.curves import Curve
from sweepgate.results.records import agentic_fault
from sweepgate.run.failure import Found, judged


def harvest(curve: Curve, step: Step, files: Path, accuracy: Accuracy) -> Found:
    conc, stem = step.task.conc, step.variables["RESULT_FILENAME"]
    if step.task.is_eval:
        batched = len(step.variables.get("EVAL_CONC", "").split()) > 1
        try:
            return judged(
                read_score(files, accuracy, pattern=f"results*_conc{conc}.json" if batched else "results*.json")
            )
        except EvalError as error:
            return Found("failed", {}, str(error))
    names = (f"{stem}.json", f"{stem}_conc{conc}.json", f"concurrency_{conc}_")
    paths = [
        path
        for path in sorted(files.rglob("*.json"))
        if path.name in names or path.name.startswith((names[2], f"{stem}_"))
    ]
    try:
        path = next((p for p in paths if p.name in names or _concurrency_in(p) == conc), None)
        if not path:
            return Found("failed", {}, f"the script left no {stem}.json")
        written = json.loads(path.read_bytes())
        json.dumps(written, allow_nan=False)
        load = _agentic(written) if curve.agentic else _fixed(written, curve, step, path.name)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        return Found("invalid", {}, f"the script's result file cannot be used: {error!r}")
    if load["invalid_reasons"]:
        return Found("invalid", {"load": load | {"valid": False}}, "; ".join(load["invalid_reasons"]))
    fields: dict[str, Any] = {"load": load | {"valid": True}}
    if not curve.agentic and (telemetry := files / "gpu_metrics.csv").exists():
        fields["power"] = power_of(read_telemetry(telemetry.read_text(errors="replace")), load, curve.gpus)
    return Found("ok", fields)


def _concurrency_in(path: Path) -> object:
    with suppress(ValueError, AttributeError):
        return json.loads(path.read_bytes()).get("max_concurrency")
    return None


def _agentic(load: dict[str, Any]) -> dict[str, Any]:
    fault = agentic_fault(load["num_requests_total"], load["num_requests_successful"])
    return load | {"invalid_reasons": [fault] if fault else []}


def _fixed(load: dict[str, Any], curve: Curve, step: Step, file: str) -> dict[str, Any]:
    """InferenceX's client counts a reply that was cut short as a success."""
    ratio, reported = float(step.variables["RANDOM_RANGE_RATIO"]), load["completed"]
    short = sum(0 < tokens < int(ratio * curve.osl) for tokens in load.get("output_lens", ()))
    load = load | {
        "completed": reported - short,
        "sent": load["num_prompts"],
        "failed": load["num_prompts"] - reported + short,
    }
    if short:
        load["failures"] = [
            {"reason": "short reply", "count": short, "example": f"under {int(ratio * curve.osl)} tokens"}
        ]
    reasons = too_many_failed(load)
    for kind, label in (("input", curve.isl), ("output", curve.osl)):
        mean = load[f"total_{kind}_tokens"] / max(reported, 1)
        if reported and not max(ratio * label - TOKEN_ALLOWANCE, 0.5) <= mean <= label + TOKEN_ALLOWANCE:
            reasons.append(f"requests had {mean:,.0f} {kind} tokens on average, and the label says up to {label:,}")
    if load["max_concurrency"] != step.task.conc:
        reasons.append(f"it ran at concurrency {load['max_concurrency']}, not {step.task.conc}")
    if (gpus := re.search(r"_gpus_(\d+)", file)) and int(gpus[1]) != curve.gpus:
        reasons.append(f"it ran on {gpus[1]} GPUs, and the config says {curve.gpus}")
    if not min(load["duration"], load["output_throughput"], load["total_token_throughput"]) > 0:
        reasons.append("it reports no throughput")
    return load | {"invalid_reasons": reasons}
