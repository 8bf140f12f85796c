"""Which rows get an accuracy eval, by InferenceX's rules."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.recipe import deployment

LOWEST_ELIGIBLE_CONC = 16
WHICH_ROWS = f"Evals are chosen among 8k1k rows with a concurrency of {LOWEST_ELIGIBLE_CONC} or more, and agentic rows."


def mark_evals(rows: list[Slice], *, agentic: bool) -> list[Slice]:
    """The same rows, each with its `eval_concs`."""
    groups: dict[Hashable, dict[int, Slice]] = {}
    for index, row in enumerate(rows):
        if row.curve.workload.name == "8k1k" or (agentic and row.curve.agentic):
            groups.setdefault(_group(row.curve), {})[index] = row
    chosen = {index: conc for group in groups.values() for index, conc in _choose(group)}
    return [replace(row, eval_concs=(chosen[i],) if i in chosen else ()) for i, row in enumerate(rows)]


def eval_rows(rows: list[Slice], *, everything: bool) -> list[Slice]:
    """Only the rows to evaluate: the usual choice, or every one that can be."""
    if not everything:
        return [row for row in mark_evals(rows, agentic=True) if row.eval_concs]
    merged: dict[Hashable, Slice] = {}
    for index, row in enumerate(rows):
        if row.curve.workload.name not in ("8k1k", "agentic"):
            continue
        if not row.curve.workers:
            merged[index] = replace(row, eval_concs=row.concs)
            continue
        key = deployment(row.curve)
        first = merged.get(key, replace(row, named_conc=row.concs[0]))
        concs, fixed = tuple(sorted({*first.concs, *row.concs})), not row.curve.agentic
        merged[key] = replace(first, concs=concs, eval_concs=concs if fixed else concs[-1:], eval_all_concs=fixed)
    return list(merged.values())


def _group(curve: Curve) -> Hashable:
    if not curve.topology:
        return deployment(curve)
    engine = (curve.model, curve.runner, curve.framework, curve.precision)
    return engine if curve.agentic else (*engine, curve.spec_decoding, curve.topology.dp_attn)


def _choose(group: dict[int, Slice]) -> Iterable[tuple[int, int]]:
    """Pairs of a row's index and the concurrency to evaluate it at."""
    curve = next(iter(group.values())).curve
    lowest = 1 if curve.topology and curve.agentic else LOWEST_ELIGIBLE_CONC
    eligible = [(index, conc) for index, row in group.items() for conc in row.concs if conc >= lowest]
    if not eligible:
        return []
    if curve.workers or curve.agentic:
        return [max(eligible, key=lambda pair: pair[1])]
    concs = sorted({conc for _, conc in eligible})
    return [(index, conc) for index, conc in eligible if conc in (concs[-1], concs[len(concs) // 2])]
