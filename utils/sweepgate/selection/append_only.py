"""`append-only` entries: measure only added points, once it is certain that the old ones still hold."""

from collections.abc import Iterator
from dataclasses import replace

from sweepgate.base.findings import InputError, Place
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import SCENARIOS, Scenario
from sweepgate.plan.curves import Slice
from sweepgate.plan.expand import expand
from sweepgate.plan.recipe import deployment

Points = dict[tuple[str, str, int], str]


def added_slices(
    rows: list[Slice], selected: dict[str, set[Scenario]], base: Catalog, head: Catalog, entry: Place
) -> list[Slice]:
    """The part of `rows` that the base does not have."""
    objections = list(_objections(selected, base, head))
    old = _points(expand(base, selected.keys() & base.configs.keys()))
    added = []
    for row in rows:
        curve = row.curve.config_key, deployment(row.curve)
        if concs := tuple(conc for conc in row.concs if (*curve, conc) not in old):
            added.append(replace(row, concs=concs))
    if not objections and not added:
        objections.append("no point was added")
    if objections:
        remedy = "Only add points to the named configs, or remove `append-only` to measure them whole."
        raise InputError(*(entry.error("append-only", f"not append-only: {why}", remedy) for why in objections))
    return added


def _objections(selected: dict[str, set[Scenario]], base: Catalog, head: Catalog) -> Iterator[str]:
    for key in {**base.documents, **head.documents}:
        if key not in selected:
            if _content(base, key) != _content(head, key):
                yield f"`{key}` changed, and the entry does not name it"
        elif key not in base.configs:
            yield f"`{key}` is a new config"
        elif base.configs[key].image != head.configs[key].image:
            yield f"`{key}` has another image than its existing points"
        else:
            for scenario in SCENARIOS:
                before, after = (_points(expand(catalog, [key], [scenario])) for catalog in (base, head))
                if scenario not in selected[key] and before.keys() != after.keys():
                    yield f"the {scenario} scenario of `{key}` changed, and the entry does not name it"
                elif gone := [name for point, name in before.items() if point not in after]:
                    yield f"the existing point {gone[0]} changed or was removed"


def _content(catalog: Catalog, key: str) -> object:
    return catalog.configs.get(key) or (catalog.written(key) if key in catalog.documents else None)


def _points(slices: list[Slice]) -> Points:
    return {
        (part.curve.config_key, deployment(part.curve), conc): part.curve.point_id(conc)
        for part in slices
        for conc in part.concs
    }
