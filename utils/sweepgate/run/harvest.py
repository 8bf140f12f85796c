"""Takes a self-driven script's result files, and holds them to the same standard as our own."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from sweepgate.config.master import Accuracy
from sweepgate.launch.steps import Step
from sweepgate.measure.accuracy import EvalError, read_score
from sweepgate.measure.power import power_of, read_telemetry
from sweepgate.plan.curves import Curve
from sweepgate.results.loads import read_load, unreadable_reason
from sweepgate.results.loads.base import Expectation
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
        gpus_in_name = re.search(r"_gpus_(\d+)", path.name)
        ratio = float(step.variables["RANDOM_RANGE_RATIO"])
        expected = Expectation(curve, conc, ratio, int(gpus_in_name[1]) if gpus_in_name else None)
        load = read_load(curve.workload, written).held_to_limits(expected)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        return Found("invalid", {}, f"the script's result file cannot be used: {unreadable_reason(error)}")
    if not load.valid:
        return Found("invalid", {"load": load}, "; ".join(load.invalid_reasons))
    fields: dict[str, Any] = {"load": load}
    if load.window and (telemetry := files / "gpu_metrics.csv").exists():
        fields["power"] = power_of(read_telemetry(telemetry.read_text(errors="replace")), load.window, curve.gpus)
    return Found("ok", fields)


def _concurrency_in(path: Path) -> object:
    with suppress(ValueError, AttributeError):
        return json.loads(path.read_bytes()).get("max_concurrency")
    return None
