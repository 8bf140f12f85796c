"""The evals that sweepgate adds to those that InferenceX's rules choose, and those that it leaves out."""

from collections.abc import Sequence
from dataclasses import replace

from sweepgate.base.findings import Finding
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import Scenario
from sweepgate.plan.curves import Slice
from sweepgate.plan.expand import accuracy_only_slice, expand
from sweepgate.selection.filters import Filters
from sweepgate.selection.sweep import Sweep


def named_evals(rows: list[Slice], patterns: Sequence[str]) -> list[Slice]:
    """The evals whose ids are among the patterns. An id selects an eval even where the rules would not."""
    eval_ids = {pattern for pattern in patterns if pattern.endswith("/eval")}
    if not eval_ids:
        return []
    evals = []
    for row in rows:
        for conc in row.concs:
            if row.curve.eval_id(conc) in eval_ids:
                evals.append(replace(row, eval_concs=(conc,)))
    return evals


def promised_evals(sweep: Sweep, catalog: Catalog, filters: Filters) -> list[Slice]:
    """An eval for each config with `accuracy` that InferenceX's rules, or the filters, leave without one."""
    covered_keys = {row.curve.config_key for row in filters.apply_to_evals(sweep.evals)}
    evals = []
    for key, scenarios in sweep.evaluated.items():
        if key in covered_keys or not catalog.configs[key].accuracy:
            continue
        candidates = _possible_evals(catalog, key, scenarios, filters)
        if not candidates and not any(catalog.configs[key].workload_items()):
            # The config has no other row. The filters drop this one later, and until then its key names something.
            candidates = _possible_evals(catalog, key, scenarios, Filters())
        if candidates:
            evals.append(max(candidates, key=_context_and_conc))
    return evals


def skipped_vendor_suites(rows: list[Slice]) -> list[Finding]:
    """A warning for each config of the rows on which InferenceX would run the model vendor's own tests."""
    warnings: dict[str, Finding] = {}
    for row in rows:
        curve = row.curve
        rules = curve.eval_rules
        suite = rules.vendor_suites.get(curve.model_prefix) if rules else None
        if suite and curve.config_key not in warnings:
            message = f"{curve.config_key}: InferenceX's vendor suite `{suite}` is not run"
            warnings[curve.config_key] = row.place.warning(
                "vendor-suite", message, "sweepgate runs only lm-eval tasks."
            )
    return list(warnings.values())


def _possible_evals(catalog: Catalog, key: str, scenarios: set[Scenario], filters: Filters) -> list[Slice]:
    """An eval at each point of the config that passes the filters."""
    has_workloads = key in catalog.unsupported or any(catalog.configs[key].workload_items())
    slices = expand(catalog, [key], scenarios) if has_workloads else [accuracy_only_slice(catalog, key)]

    evals = []
    for part in slices:
        for conc in filters.passing(part.curve, part.concs):
            evals.append(replace(part, concs=(conc,), eval_concs=(conc,)))
    return evals


def _context_and_conc(row: Slice) -> tuple[int, int]:
    """The longest context is preferred, as its server most likely suits the eval. Then the highest concurrency is."""
    return row.curve.workload.max_model_len, row.concs[0]
