"""Finds the result files of a self-driven script, and holds them to the same standard as our own measurements."""

import json
import re
from dataclasses import replace
from pathlib import Path

from sweepgate.config.master import Accuracy
from sweepgate.inferencex.layout import launcher as infx
from sweepgate.launch.steps import Step
from sweepgate.measure.accuracy import EvalError, read_score
from sweepgate.measure.exported_metrics import completed_from_export
from sweepgate.measure.power import Samples, power_of, read_telemetry
from sweepgate.plan.curves import Curve
from sweepgate.results.loads import read_load, unreadable_reason
from sweepgate.results.loads.base import Expectation, LoadResult
from sweepgate.results.loads.fixed_length import FixedLengthResult
from sweepgate.results.records import Power
from sweepgate.run.outcome import Outcome

# In concurrency_4_req_rate_inf_gpus_16_ctx_8_gen_8.json, the 16.
_GPUS_IN_NAME = re.compile(r"_gpus_(\d+)")
# Of fixed-length scripts, of agentic ones, and of srt-slurm.
_TELEMETRY_FILES = ("gpu_metrics.csv", "results/gpu_metrics.csv", infx.POWER_SAMPLES)


def read_outcome(curve: Curve, step: Step, files: Path, accuracy: Accuracy) -> Outcome:
    """What became of a step, going by the folder of `files` that its script left."""
    if step.task.is_eval:
        return _eval_outcome(step, files, accuracy)
    return _point_outcome(curve, step, files)


def _eval_outcome(step: Step, files: Path, accuracy: Accuracy) -> Outcome:
    pattern = "results*.json"
    eval_concs = step.variables.get("EVAL_CONC", "").split()
    if len(eval_concs) > 1:  # one run left a file for each
        pattern = f"results*_conc{step.task.conc}.json"
    try:
        score = read_score(files, accuracy, pattern=pattern)
    except EvalError as error:
        return Outcome.failed(step.phase, str(error))
    return Outcome.of_score(score)


def _point_outcome(curve: Curve, step: Step, files: Path) -> Outcome:
    stem = step.variables["RESULT_FILENAME"]
    path = find_result_file(files, stem, step.task.conc)
    if not path:
        return Outcome.failed(step.phase, f"the script left no {stem}.json")
    try:
        load = _judged_load(curve, step, path, files)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        return Outcome.invalid(step.phase, f"the script's result file cannot be used: {unreadable_reason(error)}")

    if load.server is None and load.of_server:
        load = load.model_copy(update={"server": completed_from_export(load.of_server, files)})

    outcome = Outcome.of_load(load)
    if not load.valid:
        return outcome
    return replace(outcome, power=_power(load, files, curve.gpus))


def _power(load: LoadResult, files: Path, gpus: int) -> Power | None:
    """From the samples, by our own rules. Only where that cannot be done does the result's own figure count."""
    samples = _samples(files)
    if samples is not None and load.window:
        return power_of(samples, load.window, gpus)
    if stated := infx.stated_energy(load.other_fields):
        joules, watts = stated
        return Power(joules=joules, seconds=joules / watts)
    return None


def _samples(files: Path) -> Samples | None:
    for name in _TELEMETRY_FILES:
        if (files / name).exists():
            text = (files / name).read_text(errors="replace")
            return read_telemetry(text, only=infx.gpus_of_workers(files) if name == infx.POWER_SAMPLES else None)
    return None


def find_result_file(files: Path, stem: str, conc: int) -> Path | None:
    """The first file that holds the result of this concurrency. `stem` is the script's RESULT_FILENAME.

    A single-node script uses the name that it was given. A multi-node one leaves a file for each concurrency, under a
    name that it extends or makes up, so such a file must also state the concurrency inside.
    """
    exact_names = (f"{stem}.json", f"{stem}_conc{conc}.json")
    prefixes = (f"{stem}_", f"concurrency_{conc}_", f"results_concurrency_{conc}_")
    # A launcher adds to a result, such as its power, after it has copied it out of the logs.
    for path in sorted(files.rglob("*.json"), key=lambda path: (len(path.parts), path)):
        if path.name in exact_names:
            return path
        if path.name.startswith(prefixes) and _states_concurrency(path, conc):
            return path
    return None


def _states_concurrency(path: Path, conc: int) -> bool:
    """Only this one field is read, so that a file with other faults is still found, and reported as faulty."""
    try:
        written = json.loads(path.read_bytes())
    except ValueError:
        return False
    field_names = (FixedLengthResult.model_fields["concurrency"].alias, "conc")
    return isinstance(written, dict) and any(written.get(name) == conc for name in field_names)


def _judged_load(curve: Curve, step: Step, path: Path, files: Path) -> LoadResult:
    written = json.loads(path.read_bytes())
    json.dumps(written, allow_nan=False)  # raises ValueError for a NaN or an infinity, which no result may store

    gpus_in_name = _GPUS_IN_NAME.search(path.name)
    expected = Expectation(
        curve=curve,
        conc=step.task.conc,
        range_ratio=float(step.variables["RANDOM_RANGE_RATIO"]),
        reported_gpus=int(gpus_in_name[1]) if gpus_in_name else None,
        seconds=curve.workload.seconds_asked_by(step.variables),
        files=files,
    )
    return read_load(curve.workload, written).held_to_limits(expected)
