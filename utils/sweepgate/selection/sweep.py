"""A sweep, which is the rows to measure, and the sweep that a set of changelog entries asks for."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from sweepgate.base.findings import Finding, InputError, each
from sweepgate.changelog.entries import Entry, WrittenEntry
from sweepgate.changelog.links import AUTO
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import Scenario
from sweepgate.plan.curves import Slice
from sweepgate.plan.evals import WHICH_ROWS, eval_rows
from sweepgate.plan.expand import expand, one_per_row
from sweepgate.selection.append_only import added_slices
from sweepgate.selection.entry_keys import keys_to_run
from sweepgate.selection.retired import patterns_to_run, retired_keys

ScenariosByKey = dict[str, set[Scenario]]


@dataclass
class Sweep:
    # Rows that are measured at their `concs`.
    throughput: list[Slice] = field(default_factory=list)
    # Rows that are evaluated at their `eval_concs`.
    evals: list[Slice] = field(default_factory=list)
    # The configs and scenarios whose accuracy is of interest, whether or not a row was chosen.
    evaluated: ScenariosByKey = field(default_factory=dict)
    warnings: list[Finding] = field(default_factory=list)

    def task_ids(self) -> set[str]:
        """The ids of all its points and evals."""
        ids = set()
        for row in self.throughput:
            for conc in row.concs:
                ids.add(row.curve.point_id(conc))
        for row in self.evals:
            for conc in row.eval_concs or ():
                ids.add(row.curve.eval_id(conc))
        return ids


class _MatchedEntry(NamedTuple):
    """A changelog entry, where it is written, and the config keys that it names."""

    entry: Entry
    written: WrittenEntry
    keys: list[str]


def sweep_for_entries(
    written: list[WrittenEntry],
    catalog: Catalog,
    base_catalog: Callable[[], Catalog],
    *,
    all_evals: bool = False,
    evals_only: bool = False,
) -> Sweep:
    """What the entries ask to be measured. Raises InputError if an entry, or a config that it names, has a fault.

    Each scenario of a config is planned once for throughput and once for evals, by the first entry that asks for it.
    `base_catalog` is only called for entries that are `append-only` or retire a config.
    """
    entries = _match_entries(written, catalog, base_catalog)
    all_keys = []
    for matched in entries:
        all_keys += matched.keys
    sweep = Sweep(warnings=catalog.require_valid(all_keys))
    if _are_of_several_pull_requests(written) and not all(matched.entry.append_only for matched in entries):
        sweep.warnings += [_whole_warning(matched) for matched in entries if matched.entry.append_only]
        entries = [_without_append_only(matched) for matched in entries]
    _refuse_mixed_append_only(entries, has_eval_options=all_evals or evals_only)
    if all_evals or evals_only:
        _refuse_entries_without_evals(entries, "all-evals" if all_evals else "evals-only")

    measured: ScenariosByKey = {}
    for matched in _all_evals_first(entries):
        entry = matched.entry
        if entry.retired:
            continue
        wants_throughput = not (entry.evals_only or entry.all_evals or evals_only)
        if wants_throughput:
            for rows in _rows_still_to_do(matched, catalog, measured):
                sweep.throughput += rows
        if not entry.append_only and not entry.no_evals:
            for rows in _rows_still_to_do(matched, catalog, sweep.evaluated):
                chosen = eval_rows(rows, everything=entry.all_evals or all_evals)
                sweep.evals += _with_enough_prefill_ep(chosen, entry)

        warning = _missing_scenario_warning(matched, catalog)
        if not warning and not wants_throughput and entry.scenarios_to_run:
            warning = _no_evals_warning(matched, catalog, sweep.evals)
        if warning:
            sweep.warnings.append(warning)

    if entries and entries[0].entry.append_only:
        place = entries[0].written.place()
        sweep.throughput = added_slices(sweep.throughput, measured, base_catalog(), catalog, place)
    return sweep


def _match_entries(
    written: list[WrittenEntry], catalog: Catalog, base_catalog: Callable[[], Catalog]
) -> list[_MatchedEntry]:
    """The faults of all entries are reported together, then those of all retired keys, and then the unknown keys."""
    entries = each(WrittenEntry.read, written)
    retired = retired_keys(written, catalog, base_catalog)
    keys_by_entry = each(lambda source: keys_to_run(source, catalog, retired), written)
    matched = []
    for entry, source, keys in zip(entries, written, keys_by_entry, strict=True):
        # Otherwise other entries have retired all that it names.
        if entry.retired or patterns_to_run(source, catalog, retired):
            matched.append(_MatchedEntry(entry, source, keys))
    return matched


def _are_of_several_pull_requests(written: list[WrittenEntry]) -> bool:
    """As after a merge of upstream. Their files belong to others, so nobody may edit them to make them fit together."""
    numbered = [source for source in written if source.implied_link not in (None, AUTO)]
    return len(numbered) > 1


def _without_append_only(matched: _MatchedEntry) -> _MatchedEntry:
    return matched._replace(entry=matched.entry.model_copy(update={"append_only": False}))


def _whole_warning(matched: _MatchedEntry) -> Finding:
    message = "beside other pull requests' entries, the configs of this `append-only` entry are measured whole"
    return matched.written.place("append-only").warning("append-only", message)


def _refuse_mixed_append_only(entries: list[_MatchedEntry], *, has_eval_options: bool) -> None:
    """After this, either every entry is `append-only` or none is."""
    appending = [matched for matched in entries if matched.entry.append_only]
    if not appending:
        return
    if len(appending) < len(entries) or has_eval_options:
        message = "`append-only` cannot be mixed with other entries or with eval options"
        place = appending[0].written.place("append-only")
        raise InputError(place.error("append-only", message, "Use separate pull requests."))


def _refuse_entries_without_evals(entries: list[_MatchedEntry], option: str) -> None:
    """The call asks for evals with this option, or with the label of its name."""
    errors = []
    for entry, written, _ in entries:
        if entry.retired or entry.no_evals:
            name = "retired" if entry.retired else "no-evals"
            message = f"`{name}` cannot be combined with the option or label `{option}`"
            errors.append(written.place(name).error("eval-options", message, f"Plan without `{option}`."))
    if errors:
        raise InputError(*errors)


def _all_evals_first(entries: list[_MatchedEntry]) -> list[_MatchedEntry]:
    """Otherwise an earlier entry could plan a config's usual evals, and leave the `all-evals` entry nothing to do."""
    return sorted(entries, key=lambda matched: not matched.entry.all_evals)


def _rows_still_to_do(matched: _MatchedEntry, catalog: Catalog, done: ScenariosByKey) -> list[list[Slice]]:
    """The entry's rows for the scenarios that are not in `done`, which gains them.

    Configs that have the same scenarios still to do form one batch, as InferenceX calls its generator once for them.
    That matters because evals are chosen within a batch.
    """
    wanted = frozenset(matched.entry.scenarios_to_run)
    keys_by_scenarios: dict[frozenset[Scenario], list[str]] = {}
    for key in matched.keys:
        remaining = wanted - done.setdefault(key, set())
        if remaining:
            keys_by_scenarios.setdefault(remaining, []).append(key)
            done[key] |= remaining

    batches = []
    for scenarios, keys in keys_by_scenarios.items():
        batches.append(one_per_row(expand(catalog, keys, scenarios)))
    return batches


def _with_enough_prefill_ep(rows: Iterable[Slice], entry: Entry) -> list[Slice]:
    """Without the multi-node rows whose prefill `ep` is below the entry's `eval-min-prefill-ep`."""
    lowest_ep = entry.eval_min_prefill_ep or 1
    kept = []
    for row in rows:
        prefill = row.curve.prefill
        if prefill is None or prefill.ep >= lowest_ep:
            kept.append(row)
    return kept


def _missing_scenario_warning(matched: _MatchedEntry, catalog: Catalog) -> Finding | None:
    entry = matched.entry
    if matched.keys and not entry.scenario_type:
        return None
    scenarios = entry.scenario_type or entry.scenarios_to_run
    # A config that has a scenario which is asked for and not run has a warning of its own.
    has_unsupported = any(set(catalog.unsupported.get(key, ())).intersection(scenarios) for key in matched.keys)
    if has_unsupported or expand(catalog, matched.keys, entry.scenarios_to_run):
        return None
    message = f"this entry plans nothing: its configs have no {' or '.join(scenarios)} scenario"
    place = matched.written.place("scenario-type")
    return place.warning("empty-plan", message, "Correct or remove `scenario-type`.")


def _no_evals_warning(matched: _MatchedEntry, catalog: Catalog, evals: list[Slice]) -> Finding | None:
    """For an entry that plans no throughput. A config with `accuracy` gets an eval later, whatever the rules chose."""
    evaluated_keys = {row.curve.config_key for row in evals}
    for key in matched.keys:
        if key in evaluated_keys or catalog.configs[key].accuracy:
            return None
    message = "this entry plans nothing: its configs have no eval rows"
    return matched.written.place().warning("empty-plan", message, WHICH_ROWS)
