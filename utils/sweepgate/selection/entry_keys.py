"""The configs that a changelog entry asks to run."""

from collections.abc import Collection

from sweepgate.base.findings import Finding, InputError
from sweepgate.changelog.entries import ENTRY_SCENARIOS, WrittenEntry
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import SCENARIOS
from sweepgate.plan.expand import expand
from sweepgate.selection.retired import patterns_to_run


def keys_to_run(source: WrittenEntry, catalog: Catalog, retired: list[str]) -> list[str]:
    """Raises InputError for a pattern that matches nothing. `retired` holds the keys that the whole change retires.

    A wildcard passes over configs that only have scenarios such as video, unless the entry asks for those. To name such
    a config without asking is a mistake.
    """
    entry = source.read()
    patterns = patterns_to_run(source, catalog, retired)
    matched = catalog.match(patterns, wildcards="*")

    errors = []
    for pattern, place in patterns:
        if not is_passed_over(pattern, entry.scenario_type, catalog):
            continue
        for scenario in set(catalog.unsupported[pattern]).intersection(ENTRY_SCENARIOS):
            message = f"{pattern} has none of this entry's scenarios"
            remedy = f"Remove it, or add `{scenario}` to `scenario-type`, beside the scenarios of the other configs."
            errors.append(place.error("scenario-type", message, remedy))
    if errors:
        raise InputError(*errors)
    return [key for key in matched if key in entry.config_keys or not is_passed_over(key, entry.scenario_type, catalog)]


def unnamed_warning(key: str, catalog: Catalog) -> Finding:
    """For a changed config of which nothing is run here. InferenceX's guard still wants an entry for it."""
    scenario = catalog.unsupported[key][0]
    message = f"{key} changed, and no new changelog entry names it; its `{scenario}` is not run here"
    remedy = ""
    if scenario in ENTRY_SCENARIOS:
        remedy = (
            f"Run `sweepgate log add --scenario-type {scenario}`, and repeat that option for other changed scenarios."
        )
    return catalog.place(key).warning("unlisted-change", message, remedy)


def is_passed_over(key: str, scenario_type: Collection[str] | None, catalog: Catalog) -> bool:
    """Whether the config has a scenario that is not run here, and none that an entry with this field asks for."""
    if key not in catalog.unsupported:
        return False
    scenarios = set(catalog.unsupported[key])
    scenarios.update(part.curve.workload.scenario for part in expand(catalog, [key]))
    return scenarios.isdisjoint(scenario_type or SCENARIOS)
