"""InferenceX's matrix rows: an output format, made from slices at the edge."""

from typing import Any

from sweepgate.config.master import Worker
from sweepgate.files import digest
from sweepgate.plan.curves import Curve, Slice

Row = dict[str, Any]

_COPIED = {
    *("image", "model", "model_prefix", "precision", "framework", "runner", "spec_decoding"),
    *("router", "kv_p2p_transfer", "prefill", "decode", "script", "env"),
}


def recipe(curve: Curve) -> Row:
    """The part of a row that all points of a curve share."""
    fields = curve.model_dump(mode="json", exclude_none=True, include=_COPIED)
    if curve.accuracy:
        fields["accuracy"] = curve.accuracy.model_dump(mode="json", exclude_defaults=True)
    if curve.topology:
        fields |= curve.topology.as_data()
    if curve.workers or not curve.agentic:
        fields["disagg"] = curve.disagg
    if curve.agentic:
        fields |= curve.agentic.as_data() | {"scenario-type": curve.scenario}
        fields.pop("dram-utilization", None)
    else:
        fields |= {"isl": curve.isl, "osl": curve.osl, "max-model-len": curve.max_model_len}
    return fields


def deployment(curve: Curve) -> str:
    """Equal for curves that give the same rows, even under different config keys."""
    return digest(recipe(curve))


def fingerprint(curve: Curve) -> str:
    """InferenceX's `recipe-fingerprint`. It is taken of a throughput row, whose `run-eval` is false or absent."""
    return digest(recipe(curve) if curve.agentic else recipe(curve) | {"run-eval": False})


def exp_name(curve: Curve, conc: int) -> str:
    if not curve.agentic:
        return f"{curve.model_prefix}_{curve.workload}"
    if curve.topology:
        speculation = "" if curve.spec_decoding == "none" else f"_spec-{curve.spec_decoding}"
        return f"{curve.model_prefix}_tp{curve.topology.tp}_conc{conc}_{curve.agentic.offload_name}{speculation}"
    workers = "_".join(f"{role[0]}{_worker_name(worker)}" for role, worker in curve.workers.items())
    offload = f"_{curve.agentic.offload_name}" if curve.agentic.kv_offload_backend else ""
    return f"{curve.model_prefix}_{workers}_conc{conc}{offload}"


def _worker_name(worker: Worker) -> str:
    return (
        f"{worker.num_worker}x{worker.tp}{f'ep{worker.ep}' if worker.ep != 1 else ''}{'dpa' if worker.dp_attn else ''}"
    )


def row(part: Slice, *, eval_only: bool = False) -> Row:
    curve = part.curve
    fields = recipe(curve)
    fields["conc"] = list(part.concs) if curve.workers else part.concs[0]
    fields["exp-name"] = exp_name(curve, part.named_conc or part.concs[0])
    if part.eval_concs is not None or not curve.agentic:
        fields["run-eval"] = bool(part.eval_concs)
    if part.eval_all_concs:
        fields["eval-all-concs"] = True
    elif curve.workers and part.eval_concs:
        fields["eval-conc"] = part.eval_concs[0]
    if eval_only:
        fields["eval-only"] = True
    return fields


def changelog_matrix(throughput: list[Slice], evals: list[Slice]) -> dict[str, Any]:
    """The buckets that `process_changelog.py` prints."""
    matrix: dict[str, Any] = {"single_node": {}, "multi_node": {}}
    matrix |= {name: [] for name in ("evals", "agentic_evals", "multinode_evals", "multinode_agentic_evals")}
    for part in throughput:
        fields = row(part) | {"recipe-fingerprint": fingerprint(part.curve)}
        buckets = matrix["multi_node" if part.curve.workers else "single_node"]
        buckets.setdefault(part.curve.workload, []).append(_with_defaults(fields, part.curve))
    for part in evals:
        name = f"{'multinode_' if part.curve.workers else ''}{'agentic_' if part.curve.agentic else ''}evals"
        matrix[name].append(_with_defaults(row(part, eval_only=True), part.curve))
    return matrix


def _with_defaults(fields: Row, curve: Curve) -> Row:
    for role in curve.workers:
        fields[role].setdefault("additional-settings", [])
    if not curve.agentic:
        fields.setdefault("eval-only", False)
        if curve.workers:
            fields.setdefault("eval-all-concs", False)
    return fields
