"""Which rows get an accuracy eval, by InferenceX's rules.

Rows that would give much the same answers form a group, and only one or two concurrencies of each group are evaluated.
Rows are cut as `one_per_row` cuts them.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.recipe import deployment
from sweepgate.plan.workloads.protocol import LOWEST_ELIGIBLE_CONC, EvalRules

WHICH_ROWS = f"Evals are chosen among 8k1k rows with a concurrency of {LOWEST_ELIGIBLE_CONC} or more, and agentic rows."


class _Candidate(NamedTuple):
    """A concurrency of a row that is high enough for an eval."""

    row_index: int
    conc: int


def mark_evals(rows: list[Slice]) -> list[Slice]:
    """The same rows, each with its `eval_concs`: the chosen concurrency, or none."""
    eval_concs = {}
    for group in _candidates_by_group(rows):
        first_curve = rows[group[0].row_index].curve
        for chosen in _choose(group, first_curve):
            eval_concs[chosen.row_index] = (chosen.conc,)

    marked = []
    for index, row in enumerate(rows):
        marked.append(replace(row, eval_concs=eval_concs.get(index, ())))
    return marked


def eval_rows(rows: list[Slice], *, everything: bool) -> list[Slice]:
    """Only the rows to evaluate: the usual choice, or with `everything` each row whose workload has evals."""
    if everything:
        return _all_eval_rows(rows)
    return [row for row in mark_evals(rows) if row.eval_concs]


def _candidates_by_group(rows: list[Slice]) -> list[list[_Candidate]]:
    groups: dict[Hashable, list[_Candidate]] = {}
    for index, row in enumerate(rows):
        rules = row.curve.workload.eval_rules
        if rules is None:
            continue
        group = _group_of(row.curve, rules)
        lowest = rules.lowest_single_node_conc if row.curve.topology else LOWEST_ELIGIBLE_CONC
        for conc in row.concs:
            if conc >= lowest:
                groups.setdefault(group, []).append(_Candidate(index, conc))
    return list(groups.values())


def _group_of(curve: Curve, rules: EvalRules) -> Hashable:
    """A value that is equal for curves that share their evals.

    Each multi-node deployment has its own. Single-node curves share them across topologies, and even across configs.
    """
    if not curve.topology:
        return deployment(curve)
    shared: list[object] = [curve.workload.scenario, curve.model, curve.runner, curve.framework, curve.precision]
    if rules.separates_decoding_modes:
        shared += [curve.spec_decoding, curve.topology.dp_attn]
    return tuple(shared)


def _choose(group: list[_Candidate], curve: Curve) -> list[_Candidate]:
    """The candidates of one group that are evaluated. `curve` is any of the group's."""
    rules = curve.workload.eval_rules
    assert rules
    if curve.workers or not rules.includes_middle_conc:
        first_of_highest = max(group, key=lambda candidate: candidate.conc)
        return [first_of_highest]
    concs = sorted({candidate.conc for candidate in group})
    middle = concs[len(concs) // 2]
    highest = concs[-1]
    return [candidate for candidate in group if candidate.conc in (middle, highest)]


def _all_eval_rows(rows: list[Slice]) -> list[Slice]:
    """Every row that can be evaluated. The rows of one multi-node deployment merge into the first of them."""
    evals: list[Slice] = []
    position_by_deployment: dict[str, int] = {}
    for row in rows:
        rules = row.curve.workload.eval_rules
        if rules is None:
            continue
        if not row.curve.workers:
            evals.append(replace(row, eval_concs=row.concs))
            continue
        key = deployment(row.curve)
        if key not in position_by_deployment:
            position_by_deployment[key] = len(evals)
            evals.append(replace(row, named_conc=row.concs[0]))
        position = position_by_deployment[key]
        evals[position] = _merge_concs(evals[position], row.concs, rules)
    return evals


def _merge_concs(row: Slice, more_concs: tuple[int, ...], rules: EvalRules) -> Slice:
    concs = tuple(sorted({*row.concs, *more_concs}))
    if rules.covers_all_multi_node_concs:
        return replace(row, concs=concs, eval_concs=concs, eval_all_concs=True)
    return replace(row, concs=concs, eval_concs=(concs[-1],))
