"""`append-only` entries: measure only added points, once it is certain that the old ones still hold."""

from dataclasses import replace
from typing import NamedTuple

from sweepgate.base.findings import InputError, Place
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import SCENARIOS, Scenario
from sweepgate.plan.curves import Slice
from sweepgate.plan.expand import expand
from sweepgate.plan.recipe import deployment_at


class _Measurement(NamedTuple):
    """What makes a point the same on both sides. Its id would not do, as an id survives a change of recipe."""

    config_key: str
    deployment: str
    conc: int


def added_slices(
    rows: list[Slice],
    selected: dict[str, set[Scenario]],
    base: Catalog,
    head: Catalog,
    entry: Place,
) -> list[Slice]:
    """The part of `rows` that the base does not have.

    `selected` holds the configs and scenarios that the entries name. Raises InputError, at `entry`, unless the change
    adds points to those and does nothing else.
    """
    objections = _objections(selected, base, head)
    old_keys = selected.keys() & base.configs.keys()
    old_points = _point_ids(expand(base, old_keys))
    added = _without(rows, old_points)
    if not objections and not added:
        objections.append("no point was added")
    if objections:
        remedy = "Only add points to the named configs, or remove `append-only` to measure them whole."
        errors = [entry.error("append-only", f"not append-only: {objection}", remedy) for objection in objections]
        raise InputError(*errors)
    return added


def _without(rows: list[Slice], old_points: dict[_Measurement, str]) -> list[Slice]:
    added = []
    for row in rows:
        new_concs = []
        for measurement in _measurements(row):
            if measurement not in old_points:
                new_concs.append(measurement.conc)
        if new_concs:
            added.append(replace(row, concs=tuple(new_concs)))
    return added


def _objections(selected: dict[str, set[Scenario]], base: Catalog, head: Catalog) -> list[str]:
    """Each way in which the change does more than add points to what is selected."""
    objections = []
    for key in base.documents | head.documents:
        if key not in selected:
            if _content(base, key) != _content(head, key):
                objections.append(f"`{key}` changed, and the entry does not name it")
        elif key not in base.configs:
            objections.append(f"`{key}` is a new config")
        elif base.configs[key].image != head.configs[key].image:
            objections.append(f"`{key}` has another image than its existing points")
        else:
            objections += _objections_to_points(key, selected[key], base, head)
    return objections


def _objections_to_points(key: str, selected: set[Scenario], base: Catalog, head: Catalog) -> list[str]:
    objections = []
    for scenario in SCENARIOS:
        before = _point_ids(expand(base, [key], [scenario]))
        after = _point_ids(expand(head, [key], [scenario]))
        gone = [point_id for measurement, point_id in before.items() if measurement not in after]
        if scenario not in selected and before.keys() != after.keys():
            objections.append(f"the {scenario} scenario of `{key}` changed, and the entry does not name it")
        elif gone:
            objections.append(f"the existing point {gone[0]} changed or was removed")
    return objections


def _content(catalog: Catalog, key: str) -> object:
    """The validated config, or a faulty one as it is written, or None if there is no such key."""
    if key in catalog.configs:
        return catalog.configs[key]
    return catalog.written(key)


def _measurements(part: Slice) -> list[_Measurement]:
    return [_Measurement(part.curve.config_key, deployment_at(part.curve, conc), conc) for conc in part.concs]


def _point_ids(slices: list[Slice]) -> dict[_Measurement, str]:
    ids = {}
    for part in slices:
        for measurement in _measurements(part):
            ids[measurement] = part.curve.point_id(measurement.conc)
    return ids
