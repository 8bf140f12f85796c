"""What a set of changelog entries asks to be measured."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from sweepgate.base.findings import Finding, InputError, each
from sweepgate.changelog.entries import Entry, WrittenEntry
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import SCENARIOS, Scenario
from sweepgate.plan.curves import Slice
from sweepgate.plan.evals import WHICH_ROWS, eval_rows
from sweepgate.plan.expand import expand, one_per_row
from sweepgate.plan.recipe import deployment
from sweepgate.selection.append_only import added_slices

Trim = Literal["lowest", "highest"]


@dataclass
class Sweep:
    """Slices cut as matrix rows are."""

    throughput: list[Slice] = field(default_factory=list)
    evals: list[Slice] = field(default_factory=list)
    # The configs and scenarios whose accuracy is of interest, whether or not a row was chosen.
    evaluated: dict[str, set[Scenario]] = field(default_factory=dict)
    warnings: list[Finding] = field(default_factory=list)


def sweep_for_entries(
    written: list[WrittenEntry],
    catalog: Catalog,
    base_catalog: Callable[[], Catalog],
    *,
    all_evals: bool = False,
    evals_only: bool = False,
) -> Sweep:
    entries = each(WrittenEntry.read, written)
    keys = each(lambda entry: catalog.match(entry.key_patterns(), wildcards="*"), written)
    sweep = Sweep(warnings=catalog.admit(key for some in keys for key in some))
    appending = [source for source, entry in zip(written, entries, strict=True) if entry.append_only]
    if appending and (len(appending) < len(entries) or all_evals or evals_only):
        message = "`append-only` cannot be mixed with other entries or with eval options"
        raise InputError(appending[0].place("append-only").error("append-only", message, "Use separate pull requests."))

    measured: dict[str, set[Scenario]] = {}
    for source, entry, its_keys in sorted(zip(written, entries, keys, strict=True), key=lambda t: not t[1].all_evals):
        scenarios = entry.scenario_type or SCENARIOS
        wants_throughput = not (entry.evals_only or entry.all_evals or evals_only)
        if wants_throughput:
            for remaining, group in _still_to_do(its_keys, scenarios, measured).items():
                sweep.throughput += one_per_row(expand(catalog, group, remaining))
        if not entry.append_only:
            for remaining, group in _still_to_do(its_keys, scenarios, sweep.evaluated).items():
                rows = one_per_row(expand(catalog, group, remaining))
                sweep.evals += _wide_enough(eval_rows(rows, everything=entry.all_evals or all_evals), entry)
        sweep.warnings += _nothing_planned(source, its_keys, catalog, None if wants_throughput else sweep.evals)
    if appending:
        sweep.throughput = added_slices(sweep.throughput, measured, base_catalog(), catalog, appending[0].place())
    return sweep


def trimmed(rows: list[Slice], keep: Trim) -> list[Slice]:
    """A smoke run: one concurrency of each single-node curve, and of each multi-node row."""
    pick = min if keep == "lowest" else max
    groups: dict[object, list[int]] = {}
    for index, row in enumerate(rows):
        groups.setdefault(index if row.curve.workers else deployment(row.curve), []).append(index)
    kept = sorted(pick(group, key=lambda index: rows[index].concs) for group in groups.values())
    return [replace(rows[index], concs=(pick(rows[index].concs),)) for index in kept]


def _still_to_do(
    keys: list[str], scenarios: Iterable[Scenario], done: dict[str, set[Scenario]]
) -> dict[frozenset[Scenario], list[str]]:
    """Group keys by the scenarios that no earlier entry covered, and note those as covered."""
    groups: dict[frozenset[Scenario], list[str]] = {}
    for key in keys:
        if remaining := frozenset(scenarios) - done.setdefault(key, set()):
            groups.setdefault(remaining, []).append(key)
            done[key] |= remaining
    return groups


def _wide_enough(rows: list[Slice], entry: Entry) -> list[Slice]:
    return [row for row in rows if not row.curve.prefill or row.curve.prefill.ep >= (entry.eval_min_prefill_ep or 1)]


def _nothing_planned(
    source: WrittenEntry, keys: list[str], catalog: Catalog, evals: list[Slice] | None
) -> list[Finding]:
    """`evals` is given when the entry can plan nothing else."""
    scenarios = source.read().scenario_type
    if scenarios and not expand(catalog, keys, scenarios):
        message = f"this entry plans nothing: its configs have no {' or '.join(scenarios)} scenario"
        return [source.place("scenario-type").warning("empty-plan", message, "Correct or remove `scenario-type`.")]
    if evals is None or any(catalog.configs[key].accuracy for key in keys):
        return []
    if {row.curve.config_key for row in evals}.isdisjoint(keys):
        return [
            source.place().warning("empty-plan", "this entry plans nothing: its configs have no eval rows", WHICH_ROWS)
        ]
    return []
