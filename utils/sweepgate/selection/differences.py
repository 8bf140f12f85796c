"""How two versions of a config differ, in words that are true and fit a changelog entry."""

from typing import Any

from sweepgate.plan.counterparts import CurvePoints, counterparts, curves_of
from sweepgate.plan.curves import Curve, Listing, Slice
from sweepgate.plan.jobs import REMOVAL
from sweepgate.plan.recipe import recipe

# The old and the new version of a curve.
_Pair = tuple[CurvePoints, CurvePoints]


def differences(old: list[Slice], new: list[Slice]) -> list[str]:
    """Sentences about the slices of one config: first the edited fields, then added points, then removed ones.

    The name of an srt-slurm recipe is no difference. Like a script, a recipe is compared by its content.
    """
    old_curves = curves_of(old)
    new_curves = curves_of(new)
    old_by_new_id = counterparts(old_curves, new_curves)
    pairs = [(old_by_new_id[after.curve.id], after) for after in new_curves if after.curve.id in old_by_new_id]
    new_by_old_id = {before.curve.id: after for before, after in pairs}

    lines = _edited_fields(pairs)
    for after in new_curves:
        lines += _points_only_in(after, old_by_new_id.get(after.curve.id), f"Add {after.name}")
    for before in old_curves:
        successor = new_by_old_id.get(before.curve.id)
        lines += _points_only_in(before, successor, REMOVAL + (successor or before).name)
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


def _edited_fields(pairs: list[_Pair]) -> list[str]:
    """The edits to curves that both sides have. An edit names its curves unless it holds for all of them."""
    names_by_edit: dict[str, list[str]] = {}
    for before, after in pairs:
        for edit in _curve_edits(before.curve, after.curve) + _entry_edits(before, after):
            names_by_edit.setdefault(edit, []).append(after.name)

    lines = []
    for edit, names in names_by_edit.items():
        if len(names) == len(pairs):
            lines.append(edit)
        else:
            lines.append(f"{edit} for {', '.join(names)}")
    return lines


def _curve_edits(old: Curve, new: Curve) -> list[str]:
    edits = []
    if old.has_recipe != new.has_recipe:
        edits.append("Serve from a recipe" if new.has_recipe else "Serve from a script")

    old_fields = recipe(old)
    new_fields = recipe(new)
    if old.has_recipe or new.has_recipe:
        for curve, fields in ((old, old_fields), (new, new_fields)):
            # Neither is written in the config: each follows from other fields.
            fields.pop("decode-cpu-dram-gb", None)
            if curve.decode and not curve.decode.num_worker:
                del fields["decode"]
    return edits + _edits(old_fields, new_fields)


def _entry_edits(before: CurvePoints, after: CurvePoints) -> list[str]:
    """The edits to what holds for one entry. An edit names its concurrencies unless it holds for all of them."""
    if not before.curve.listings and not after.curve.listings:
        return []
    shared_concs = before.concs & after.concs
    concs_by_edit: dict[str, set[int]] = {}
    for conc in sorted(shared_concs):
        for edit in _listing_edits(before.curve.listing_at(conc), after.curve.listing_at(conc)):
            concs_by_edit.setdefault(edit, set()).add(conc)

    edits = []
    for edit, concs in concs_by_edit.items():
        edits.append(edit if concs == shared_concs else f"{edit} {_at_concurrency(concs)}")
    return edits


def _listing_edits(old: Listing, new: Listing) -> list[str]:
    edits = []
    for name, is_on in new.power_switches.items():
        if is_on != old.power_switches[name]:
            edits.append(f"Turn {'on' if is_on else 'off'} {name}")
    # An absent count is the recipe's own, which a stated one only repeats.
    if old.node_count and new.node_count and old.node_count != new.node_count:
        edits.append(f"Change num-nodes from {old.node_count} to {new.node_count}")
    return edits


def _points_only_in(these: CurvePoints, others: CurvePoints | None, opening: str) -> list[str]:
    concs = these.concs - others.concs if others else these.concs
    return [f"{opening} {_at_concurrency(concs)}"] if concs else []


def _at_concurrency(concs: set[int]) -> str:
    return "at concurrency " + ", ".join(str(conc) for conc in sorted(concs))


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
