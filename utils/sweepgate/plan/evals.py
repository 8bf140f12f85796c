"""Which rows get an accuracy eval, by InferenceX's rules.

Rows that would give much the same answers form a group, and only one or two concurrencies of each group are evaluated.
Rows are cut as `one_per_row` cuts them. Configs with recipes follow InferenceX's later rules, and share no eval with
those that have a script.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.recipe import deployment_at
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
    for chosen in _low_deployments(rows):
        eval_concs[chosen.row_index] = (chosen.conc,)

    marked = []
    for index, row in enumerate(rows):
        marked.append(replace(row, eval_concs=eval_concs.get(index, ())))
    return _without_repeats(marked)


def eval_rows(rows: list[Slice], *, everything: bool) -> list[Slice]:
    """Only the rows to evaluate: the usual choice, or with `everything` each row whose workload has evals."""
    marked = _without_repeats(_all_eval_rows(rows)) if everything else mark_evals(rows)
    return [row for row in marked if row.eval_concs]


def _candidates_by_group(rows: list[Slice]) -> list[list[_Candidate]]:
    groups: dict[Hashable, list[_Candidate]] = {}
    for index, row in enumerate(rows):
        rules = row.curve.eval_rules
        if rules is None:
            continue
        group = _group_of(row, rules)
        lowest = rules.lowest_single_node_conc if row.curve.topology else LOWEST_ELIGIBLE_CONC
        for conc in row.concs:
            if conc >= lowest:
                groups.setdefault(group, []).append(_Candidate(index, conc))
    return list(groups.values())


def _group_of(row: Slice, rules: EvalRules) -> Hashable:
    """A value that is equal for rows that share their evals.

    Each multi-node deployment has its own. Single-node curves share them across topologies, and even across configs.
    """
    curve = row.curve
    if not curve.topology:
        return _deployment_of(row)
    shared: list[object] = [curve.has_recipe, curve.workload.scenario, _model_on_runner(curve)]
    if rules.separates_decoding_modes:
        shared += [curve.spec_decoding, curve.topology.dp_attn]
    if rules.separates_images:
        shared.append(curve.image)
    return tuple(shared)


def _deployment_of(row: Slice) -> str:
    # All entries of a multi-node curve say the same, so any of its concurrencies will do.
    return deployment_at(row.curve, min(row.concs, default=1))


def _model_on_runner(curve: Curve) -> Hashable:
    return curve.model, curve.runner, curve.framework, curve.precision


def _low_deployments(rows: list[Slice]) -> list[_Candidate]:
    """For each model whose multi-node rows are all too low for the usual choice, the first of the highest."""
    highest: dict[Hashable, _Candidate] = {}
    for index, row in enumerate(rows):
        rules = row.curve.eval_rules
        if not (rules and rules.evaluates_low_deployments and row.curve.workers):
            continue
        model = _model_on_runner(row.curve)
        for conc in row.concs:
            if model not in highest or conc > highest[model].conc:
                highest[model] = _Candidate(index, conc)
    return [candidate for candidate in highest.values() if candidate.conc < LOWEST_ELIGIBLE_CONC]


def _without_repeats(rows: list[Slice]) -> list[Slice]:
    """Of the evals of recipes that InferenceX's dashboard takes for one, only the first without offloading stays.

    If all offload, the first stays.
    """
    indexes = [index for index, row in enumerate(rows) if row.eval_concs and row.curve.has_recipe]
    indexes.sort(key=lambda index: rows[index].curve.workload.kv_offloading != "none")

    kept = list(rows)
    taken: dict[Hashable, set[int]] = {}
    for index in indexes:
        row = rows[index]
        taken_concs = taken.setdefault(_eval_identity(row.curve), set())
        free = tuple(conc for conc in row.eval_concs or () if conc not in taken_concs)
        taken_concs.update(free)
        kept[index] = replace(row, eval_concs=free, concs=free if row.eval_all_concs else row.concs)
    return kept


def _eval_identity(curve: Curve) -> Hashable:
    """It holds neither the image, nor the offloading, nor the recipe."""
    sizes = [(worker.tp, worker.ep, worker.dp_attn, worker.num_worker) for worker in curve.workers.values()]
    if curve.topology:
        sizes.append((curve.topology.tp, curve.topology.ep, curve.topology.dp_attn, 1))
    return _model_on_runner(curve), curve.model_prefix, curve.spec_decoding, curve.disagg, curve.workload.name, *sizes


def _choose(group: list[_Candidate], curve: Curve) -> list[_Candidate]:
    """The candidates of one group that are evaluated. `curve` is any of the group's."""
    rules = curve.eval_rules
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
        rules = row.curve.eval_rules
        if rules is None:
            continue
        if not row.curve.workers:
            evals.append(replace(row, eval_concs=row.concs))
            continue
        key = _deployment_of(row)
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
