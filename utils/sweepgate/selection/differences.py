"""How two versions of a config differ, in words that are true and fit a changelog entry."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.jobs import REMOVAL
from sweepgate.plan.recipe import deployment, recipe


@dataclass
class _CurvePoints:
    """A curve and its concurrencies, from all the entries that list it."""

    curve: Curve
    concs: set[int]


# By the curve's id without the config key, such as `8k1k/tp8`.
_Curves = dict[str, _CurvePoints]


def differences(old: list[Slice], new: list[Slice]) -> list[str]:
    """Sentences about the slices of one config: first the edited fields, then added points, then removed ones."""
    after = _curves(new)
    before = _under_new_names(_curves(old), after)
    lines = _edited_fields(before, after)
    lines += _points_only_in(after, before, verb="Add ")
    lines += _points_only_in(before, after, verb=REMOVAL)
    return lines


def written_differences(old: Any, new: Any) -> tuple[str, ...]:
    """The same for a config that does not validate, and so has no curves. It compares the plain fields as written."""
    if old is None:
        return ("Add the config",)
    if isinstance(old, dict) and isinstance(new, dict):
        edits = _edits(_plain_fields(old), _plain_fields(new))
        if edits:
            return tuple(edits)
    return ("Edit the config",)


def _plain_fields(written: dict[str, Any]) -> dict[str, str]:
    return {name: value for name, value in written.items() if isinstance(value, str)}


def _curves(slices: Iterable[Slice]) -> _Curves:
    curves: _Curves = {}
    for part in slices:
        name = part.curve.id.removeprefix(f"{part.curve.config_key}/")
        if name not in curves:
            curves[name] = _CurvePoints(part.curve, set())
        curves[name].concs.update(part.concs)
    return curves


def _under_new_names(before: _Curves, after: _Curves) -> _Curves:
    """The old curves, with one whose name is gone under the name of the new curve that has its recipe.

    An id gains or loses its hash when a sibling comes or goes. That is no change to the curve itself.
    """
    new_name_by_recipe = {}
    for name, points in after.items():
        new_name_by_recipe[deployment(points.curve)] = name

    renamed = {}
    for name, points in before.items():
        if name in after:
            renamed[name] = points
        else:
            new_name = new_name_by_recipe.get(deployment(points.curve), name)
            renamed[new_name] = points
    return renamed


def _edited_fields(before: _Curves, after: _Curves) -> list[str]:
    """The edits to curves that both sides have. An edit names its curves unless it holds for all of them."""
    shared_names = [name for name in after if name in before]
    names_by_edit: dict[str, list[str]] = {}
    for name in shared_names:
        old_recipe = recipe(before[name].curve)
        new_recipe = recipe(after[name].curve)
        for edit in _edits(old_recipe, new_recipe):
            names_by_edit.setdefault(edit, []).append(name)

    lines = []
    for edit, names in names_by_edit.items():
        if len(names) == len(shared_names):
            lines.append(edit)
        else:
            lines.append(f"{edit} for {', '.join(names)}")
    return lines


def _points_only_in(these: _Curves, others: _Curves, *, verb: str) -> list[str]:
    lines = []
    for name, points in these.items():
        concs = points.concs
        if name in others:
            concs = concs - others[name].concs
        if concs:
            listed = ", ".join(str(conc) for conc in sorted(concs))
            lines.append(f"{verb}{name} at concurrency {listed}")
    return lines


def _edits(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> list[str]:
    """A sentence for each field that differs. A nested field is named after its parents, which are the `prefix`."""
    edits = []
    for name in new | old:
        if name == "script":  # a script is compared by its content
            continue
        old_value = _settings_by_name(old.get(name))
        new_value = _settings_by_name(new.get(name))
        if old_value == new_value:
            continue
        label = prefix + name
        if isinstance(old_value, dict) or isinstance(new_value, dict):
            edits += _edits(old_value or {}, new_value or {}, f"{label} ")
        elif new_value is None:
            edits.append(f"Unset {label}")
        elif old_value is None:
            edits.append(f"Set {label} to {new_value}")
        else:
            edits.append(f"Change {label} from {old_value} to {new_value}")
    return edits


def _settings_by_name(value: Any) -> Any:
    """A list of `NAME=value` as a mapping, so that each setting is compared by itself. Anything else is unchanged."""
    if not isinstance(value, list):
        return value
    settings = {}
    for setting in value:
        name, _, text = setting.partition("=")
        settings[name] = text
    return settings
