"""Finds the first bad variant by launching servers. Each reading is stored, so a resumed search replays them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from sweepgate.base.files import write_json
from sweepgate.base.findings import InputError, usage_error
from sweepgate.config.stored import read_json
from sweepgate.experiments.lab import Lab, Variant, plan_variant
from sweepgate.experiments.search import AccuracyJudge, MetricJudge, Suspects, clearance, first_bad
from sweepgate.inferencex.result_rows import benchmark_row
from sweepgate.plan.jobs import Plan
from sweepgate.results.records import Result
from sweepgate.verdict.compare import METRICS

_CLEAR = 99.0


def one_task(plan: Plan, by: str) -> Plan:
    """A metric takes the highest concurrency. Accuracy takes the config's own eval, else the probe."""
    curves = list(dict.fromkeys(job.curve.id for job in plan.jobs))
    if len(curves) != 1:
        example = f", such as {curves[0]}" if curves else ""
        raise usage_error(
            f"bisect follows one curve, and the selection has {len(curves)}", f"Name one by its id{example}."
        )
    points, evals = ([task for job in plan.jobs for task in getattr(job, kind)] for kind in ("points", "evals"))
    if by == "accuracy":
        chosen = evals[-1] if evals and (plan.jobs[0].curve.accuracy or not points) else points[0]
    elif points:
        chosen = points[-1]
    else:
        raise usage_error(f"the selection has no point to measure {by} at", "Select one.")
    return plan.with_jobs(job.keeping(lambda task: task == chosen) for job in plan.jobs)


@dataclass
class Bisection:
    lab: Lab
    # By name, from good to bad.
    candidates: Sequence[tuple[str, Variant]]
    task: Plan
    by: str
    launches: int = 0
    skipped: dict[str, str] = field(default_factory=dict)

    def search(self, most_repeats: int, margin: float) -> Suspects:
        judge = (
            AccuracyJudge(self._reading, most_repeats)
            if self.by == "accuracy"
            else MetricJudge(self._reading, most_repeats, margin)
        )
        judge.verify_ends(len(self.candidates) - 1)

        def is_bad(index: int) -> bool | None:
            verdict = judge.is_bad(index)
            self.lab.progress.event(
                f"{self.candidates[index][0]}: {'skipped' if verdict is None else 'bad' if verdict else 'good'}"
            )
            return verdict

        return first_bad(len(self.candidates), is_bad)

    def _reading(self, index: int, repeat: int) -> float | None:
        (label, variant), name = self.candidates[index], f"{index:04}-{repeat + 1}"
        file = self.lab.folder / f"{name}.json"
        # An end that did not run stopped the search, and may have been mended since.
        if not file.exists() or (read_json(file)["reading"] is None and index in (0, len(self.candidates) - 1)):
            self.lab.progress.event(f"trying {label}")
            try:
                results = self.lab.run(name, plan_variant(self.lab.project, variant, self.task)).results()
                reading = self._of(results[0]) if results else None
                why = results[0].failure.summary if results and results[0].failure else "it lacks the point"
            except InputError as error:
                reading, why = None, error.findings[0].message
            write_json(
                file,
                {"version": 1, "candidate": label, "reading": reading, "why": None if reading is not None else why},
            )
        stored = read_json(file)
        self.launches += 1
        if stored["reading"] is None:
            self.skipped[label] = stored["why"]
            return None
        return float(stored["reading"])

    def _of(self, result: Result) -> float | None:
        if self.by != "accuracy":
            row = benchmark_row(result) if result.status == "ok" else {}
            value = next(filter(None, map(row.get, METRICS[self.by].columns)), None)
            return value and math.log(value) * (1 if METRICS[self.by].higher_is_better else -1)
        if result.accuracy and result.is_scored:
            return clearance(result.accuracy)
        if result.failure and result.failure.phase == "probe" and "garbage" in result.failure.message:
            return -_CLEAR
        return _CLEAR if result.status == "ok" else None
