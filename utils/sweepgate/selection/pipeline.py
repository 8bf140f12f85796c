"""The one path from a repository and a selection to what is to be measured.

`make_plan` and the drop-in scripts all call `select`. The first turns the answer into jobs, and the others into matrix
rows. Those scripts start once for every pull request, so nothing here knows of jobs, launch scripts or dry runs.
"""

from dataclasses import replace
from typing import NamedTuple

from sweepgate.config.master import SCENARIOS
from sweepgate.plan.curves import Slice
from sweepgate.plan.evals import eval_rows, mark_evals
from sweepgate.plan.expand import expand, one_per_row
from sweepgate.selection.extra_evals import named_evals, promised_evals, skipped_vendor_suites
from sweepgate.selection.patterns import keys_named, matching, supported_patterns
from sweepgate.selection.selection import Selection
from sweepgate.selection.sources import Sources
from sweepgate.selection.sweep import Sweep, sweep_for_entries


class Selected(NamedTuple):
    # All that the selected configs or changelog entries offer.
    whole: Sweep
    # What is to be measured: the part of it that passes the selection's ids and filters.
    kept: Sweep


def select(sources: Sources, selection: Selection) -> Selected:
    """Raises InputError for what cannot be planned."""
    if selection.generator:
        whole = _from_generator(sources, selection)
    elif selection.follows_changelog:
        whole = _from_changelog(sources, selection)
    else:
        whole = _from_keys(sources, selection)
    if not selection.like_inferencex:
        whole.evals += promised_evals(whole, sources.read_catalog(), selection.filters)
    whole.warnings += sources.unread_configs()

    patterns = supported_patterns(selection.patterns, sources.read_catalog())
    kept = narrow(whole, replace(selection, patterns=patterns))
    warnings = whole.warnings + skipped_vendor_suites(_rows_that_want_evals(kept, selection))
    return Selected(replace(whole, warnings=warnings), replace(kept, warnings=warnings))


def narrow(sweep: Sweep, selection: Selection) -> Sweep:
    """The part of a sweep that passes the selection's ids and filters. It needs no configs, so it fits a stored plan.

    Trimming comes last, so that it keeps one of the points that the rest left.
    """
    if selection.patterns:
        sweep = matching(sweep, selection.patterns)

    filters = selection.filters
    throughput = filters.apply(sweep.throughput)
    evals = filters.apply_to_evals(sweep.evals)
    if selection.no_evals:
        evals = []
    elif selection.evals_only:
        throughput = []
    if selection.trim_conc:
        throughput = filters.trim(throughput, selection.trim_to)
    return replace(sweep, throughput=throughput, evals=evals)


def _rows_that_want_evals(sweep: Sweep, selection: Selection) -> list[Slice]:
    """The rows whose accuracy is of interest, whether or not they were chosen."""
    if selection.no_evals:
        return []
    rows = list(sweep.evals)
    for row in sweep.throughput:
        if selection.generator or row.curve.workload.scenario in sweep.evaluated.get(row.curve.config_key, ()):
            rows.append(row)
    return rows


def _from_changelog(sources: Sources, selection: Selection) -> Sweep:
    base = sources.base
    assert base
    sweep = sweep_for_entries(
        sources.new_entries,
        sources.read_catalog(),
        lambda: base.catalog,
        all_evals=selection.all_evals,
        evals_only=selection.evals_only,
    )
    keys_with_recipes = {row.curve.config_key for row in sweep.throughput if row.curve.has_recipe}
    if keys_with_recipes and all(written.read().append_only for written in sources.new_entries):
        from sweepgate.selection.recipe_changes import refuse_edited_recipes  # scripts do not pay for it

        place = sources.new_entries[0].place("append-only")
        refuse_edited_recipes(base, sources.head, sorted(keys_with_recipes), place)
    return sweep


def _from_keys(sources: Sources, selection: Selection) -> Sweep:
    catalog = sources.read_catalog()
    keys = keys_named(selection.patterns or ["*"], catalog)
    if selection.affected:
        changed_keys = {change.config_key for change in sources.changes}
        keys = [key for key in keys if key in changed_keys]

    sweep = Sweep(warnings=catalog.require_valid(keys))
    sweep.throughput = one_per_row(expand(catalog, keys))
    sweep.evals = eval_rows(sweep.throughput, everything=selection.all_evals)
    sweep.evals += named_evals(sweep.throughput, selection.patterns)
    for key in keys:
        sweep.evaluated[key] = set(SCENARIOS)
    return sweep


def _from_generator(sources: Sources, selection: Selection) -> Sweep:
    from sweepgate.selection.generator import generate, selected_keys  # process_changelog.py does not pay for it

    request = selection.generator
    assert request
    catalog = sources.read_catalog()
    keys = selected_keys(request, catalog)
    sweep = Sweep(warnings=catalog.require_valid(keys))
    sweep.throughput = generate(request, catalog, keys)
    if selection.all_evals:
        sweep.evals = eval_rows(sweep.throughput, everything=True)
    elif not selection.no_evals:
        # The generator's throughput rows say whether they were chosen, so they keep their marks.
        sweep.throughput = mark_evals(sweep.throughput)
        sweep.evals = [row for row in sweep.throughput if row.eval_concs]
    return sweep
