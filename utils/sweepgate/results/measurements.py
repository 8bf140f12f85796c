"""Turns a plan and its results into a run that can be compared, drawn and stored."""

from datetime import UTC, datetime

from sweepgate.config.runners import Runners
from sweepgate.plan.curves import Curve
from sweepgate.plan.ids import readable_id, variant_of
from sweepgate.plan.jobs import Plan
from sweepgate.results.records import Provenance, Result, usable_points
from sweepgate.results.runs import Details, Measurement, Origin, Run, Setup
from sweepgate.results.traffic import REPLAYED_WORKLOADS, Traffic, part_of, planned_traffic, traffic_in_row

# The problem of a point that was measured well, and is not shown because an eval failed.
WITHHELD = "its config failed the accuracy gate"


def run_of(plan: Plan, results: list[Result], name: str) -> Run:
    """Every planned point and eval gets a measurement. One that has no result says so, rather than being absent."""
    results_by_id = {result.id: result for result in results}
    usable_ids = {result.id for result in usable_points(results)}

    measurements = []
    for job in plan.jobs:
        setup = setup_of(job.curve)
        details = _details_of_curve(job.curve)
        for task in job.tasks:
            planned = Measurement(
                curve_id=job.curve.id, setup=setup, conc=task.conc, is_eval=task.is_eval, details=details
            )
            if task.id in results_by_id:
                measurement = _with_result(planned, results_by_id[task.id], task.id in usable_ids)
            else:
                measurement = planned.model_copy(update={"problem": "no result was delivered"})
            measurements.append(measurement)

    descriptions: list[str] = []
    for entry in plan.entries:
        descriptions += entry.description

    # A run that reuses stands for the day on which it was made, however old its measurements are.
    finish_times = [(result.provenance.reused_at or result.finished).astimezone(UTC) for result in results]
    return Run(
        name=name,
        time=max(finish_times, default=datetime.now(UTC)),
        commit=plan.commit,
        dirty=plan.dirty or any(each.provenance.dirty and not each.provenance.reused_from for each in results),
        pr_link=plan.pr_link,
        descriptions=tuple(descriptions),
        measurements=tuple(measurements),
        reusable=tuple(result for result in results if result.provenance.reuse_key),
    )


def measurement_of(result: Result) -> Measurement:
    """Of a result by itself, whatever became of the evals of its run."""
    curve = result.curve
    planned = Measurement(
        curve_id=curve.id,
        setup=setup_of(curve),
        conc=result.conc,
        is_eval=result.is_eval,
        details=_details_of_curve(curve),
    )
    return _with_result(planned, result, is_usable=result.metrics is not None)


def _with_result(planned: Measurement, result: Result, is_usable: bool) -> Measurement:
    metrics = problem = quote = None
    if result.failure:
        problem = f"{result.status}: {result.failure.summary}"
        quote = result.failure.diagnosis.quote
    elif is_usable:
        metrics = result.metrics
    elif not result.is_eval:
        problem = WITHHELD if result.metrics else "it holds no figures"

    circumstances = {
        "node": result.provenance.node,
        "method": _method(result),
        "unprobed": not result.provenance.was_probed,
        "traffic": traffic_of(result),
        "server_metrics": result.server_metrics,
        "origin": _origin_of(result),
    }
    return Measurement(
        curve_id=planned.curve_id,
        setup=planned.setup,
        conc=planned.conc,
        is_eval=planned.is_eval,
        metrics=metrics,
        accuracy=result.accuracy,
        problem=problem,
        quote=quote,
        notes=tuple(result.notes),
        fingerprint=result.provenance.fingerprint,
        command=_command(result.provenance),
        server=result.provenance.server,
        seconds=result.provenance.seconds,
        details=planned.details.model_copy(update=circumstances),
    )


def _origin_of(result: Result) -> Origin | None:
    provenance = result.provenance
    if not provenance.reused_from:
        return None
    return Origin(run=provenance.reused_from, commit=provenance.commit, time=result.finished.astimezone(UTC))


def traffic_of(result: Result) -> Traffic | None:
    """None unless it is the result of a replay. Its config fills in what its row does not state."""
    if not result.load or result.curve.workload.name not in REPLAYED_WORKLOADS:
        return None
    return traffic_in_row(result.load.as_data()).completed_by(planned_traffic(result.curve))


def _details_of_curve(curve: Curve) -> Details:
    recipe = curve.workload.recipe_fields(curve)
    return Details(
        image=curve.image,
        gpus=curve.gpus,
        worker_gpus=worker_gpus(*(worker.hardware for worker in curve.workers.values())),
        variant=variant_of(curve),
        siblings=curve.siblings or (),
        offload_version=part_of(recipe, "kv-offload-backend").get("version"),
        offload_gb=recipe.get("total-cpu-dram-gb") or None,
    )


def worker_gpus(prefill: str | None = None, decode: str | None = None) -> str | None:
    if not (prefill or decode):
        return None
    return f"{prefill or '?'}+{decode or '?'}"


def _method(result: Result) -> str | None:
    """Only a script that was dry-run leaves the measuring to our client."""
    if not result.load:
        return None
    client = "sweepgate's client" if result.provenance.launches else "the script's own client"
    return ", ".join([client, *result.load.method])


def _command(provenance: Provenance) -> str | None:
    """The server's commands, or the path of its script or recipe if they were not recorded."""
    lines = []
    for launch in provenance.launches.values():
        lines += launch.lines()
    return "\n".join(lines) or provenance.script or provenance.recipe


def setup_of(curve: Curve) -> Setup:
    """The set-up that this curve's exported rows would give, so that a run can be compared with such rows."""
    return Setup(
        model=curve.model,
        model_prefix=curve.model_prefix,
        runner=curve.runner,
        gpu=gpu_of(curve.runner),
        engine=curve.framework,
        precision=curve.precision,
        workload=curve.workload.name,
        layout=_layout(curve),
    )


def gpu_of(runner: str) -> str:
    """From the label alone, as `runners.yaml` is not at hand where stored results are read."""
    return Runners().gpu_word(runner)


def _layout(curve: Curve) -> str:
    if curve.decode and not curve.decode.num_worker:
        # A row gives a role without workers no sizes.
        no_sizes = curve.decode.model_copy(update={"tp": 0, "ep": 1, "pp": 1, "dcp_size": 1, "pcp_size": 1})
        curve = curve.model_copy(update={"decode": no_sizes})
    return readable_id(curve).removeprefix(f"{curve.config_key}/{curve.workload.name}/")
