"""Curves, results and runs with chosen figures, for tests that start no server."""

from datetime import UTC, datetime, timedelta

from sweepgate.config.settings import Margins
from sweepgate.plan.curves import Curve
from sweepgate.plan.jobs import Job, Plan, Point
from sweepgate.render.answer import answer_of
from sweepgate.render.answer_layout import answer_text
from sweepgate.results.metrics import Distribution, Metrics
from sweepgate.results.records import Result
from sweepgate.results.runs import Measurement, Run, Setup
from sweepgate.results.scores import Score
from sweepgate.verdict.judge import Judgement, judge

SETUP = Setup(model="org/m", runner="lab", gpu="lab", engine="vllm", precision="fp8", workload="1k1k", layout="tp8")

# 20 requests of 900 input and 100 output tokens, in 10 seconds.
LOAD = {
    "num_prompts": 20,
    "completed": 20,
    "max_concurrency": 2,
    "duration": 10,
    "total_input_tokens": 18000,
    "total_output_tokens": 2000,
    "output_throughput": 200,
    "total_token_throughput": 2000,
    "output_lens": [100] * 20,
    "median_ttft_ms": 250,
    "p99_ttft_ms": 400,
    "median_tpot_ms": 8,
    "mean_tpot_ms": 10,
    "median_e2el_ms": 1000,
}


def day(number):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)


def curve(key="alpha", **fields):
    usual = {
        "id": f"{key}/1000_100/tp4",
        "config_key": key,
        "image": "example/server:v1",
        "model": "org/m",
        "model_prefix": "m",
        "precision": "fp8",
        "framework": "vllm",
        "runner": "lab",
        "isl": 1000,
        "osl": 100,
    }
    if "prefill" not in fields:
        usual["topology"] = {"tp": 4}
    return Curve(**usual | fields)


def point_result(of_curve=None, conc=2, **fields):
    of_curve = of_curve or curve()
    usual = {"id": of_curve.point_id(conc), "conc": conc, "status": "ok", "curve": of_curve, "load": LOAD}
    return Result(**usual | fields)


def score(correct, answered=100, **fields):
    usual = {"task": "gsm8k", "asked": answered, "answered": answered, "filter": "strict-match"}
    return Score(**usual | {"correct_by_filter": {"strict-match": correct}} | fields)


def eval_result(accuracy, of_curve=None, conc=2, **fields):
    of_curve = of_curve or curve()
    usual = {"id": of_curve.eval_id(conc), "conc": conc, "status": "ok", "curve": of_curve, "accuracy": accuracy}
    return Result(**usual | fields)


def plan_of(*results, commit=None):
    """A plan that asks for exactly these results."""
    jobs = []
    for of_curve in {result.curve.id: result.curve for result in results}.values():
        tasks = [Point(id=result.id, conc=result.conc) for result in results if result.curve.id == of_curve.id]
        job = Job(
            id=of_curve.id,
            config_key=of_curve.config_key,
            runner=of_curve.runner,
            driver="sweepgate",
            gpus=of_curve.gpus,
            points=[task for task in tasks if not task.is_eval],
            evals=[task for task in tasks if task.is_eval],
            curve=of_curve,
        )
        jobs.append(job)
    return Plan(commit=commit, jobs=jobs)


def measurement(name="a", conc=1, *, throughput=None, tpot=None, ttft=None, p99_tpot=None, p99_ttft=None, **fields):
    """A point of the curve `name`. With no figure it is not valid."""
    metrics = Metrics(
        total_tokens_per_gpu_second=throughput,
        tpot_seconds=Distribution({"median": tpot, "p99": p99_tpot}),
        ttft_seconds=Distribution({"median": ttft, "p99": p99_ttft}),
    )
    return Measurement(**{"curve_id": name, "setup": SETUP, "conc": conc, "metrics": metrics} | fields)


def run(*measurements, on=100, **fields):
    return Run(**{"name": f"day-{on}", "time": day(on), "measurements": measurements} | fields)


def nights(*throughputs, start=0, **fields):
    """One run a day, of one point."""
    return [run(measurement(throughput=value, **fields), on=start + night) for night, value in enumerate(throughputs)]


def compared(head, base=(), history=()):
    """The comparison. A side may be one run, or a list of repeats."""
    head = head if isinstance(head, list) else [head]
    base = [base] if isinstance(base, Run) else base
    return judge(head, Margins(), base=base, history=history).comparison


def said(comparison):
    """The answer for a comparison, as the terminal shows it."""
    return answer_text(answer_of([], Judgement(comparison, [])))
