"""InferenceX's matrix rows: an output format, made from slices at the edge."""

from typing import Any

from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.recipe import fingerprint, recipe

Row = dict[str, Any]


def row(part: Slice, *, eval_only: bool = False) -> Row:
    curve = part.curve
    fields = recipe(curve)
    fields["conc"] = list(part.concs) if curve.workers else part.concs[0]
    fields["exp-name"] = curve.workload.experiment_name(curve, part.named_conc or part.concs[0])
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
        buckets.setdefault(part.curve.workload.name, []).append(_with_defaults(fields, part.curve))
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
