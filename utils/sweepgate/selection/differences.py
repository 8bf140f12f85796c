"""How two versions of a config differ, in words that are true and fit a changelog entry."""

from collections.abc import Iterable, Iterator
from typing import Any

from sweepgate.plan.curves import Slice
from sweepgate.plan.jobs import REMOVAL
from sweepgate.plan.recipe import deployment, recipe

Curves = dict[str, tuple[Slice, set[int]]]


def differences(old: list[Slice], new: list[Slice]) -> list[str]:
    before, after = _curves(old), _curves(new)
    # An id gains or loses its hash when a sibling comes or goes. That is no change to the curve itself.
    by_recipe = {deployment(part.curve): name for name, (part, _) in after.items()}
    renamed = {name: by_recipe.get(deployment(part.curve), name) for name, (part, _) in before.items()}
    before = {renamed[name] if name not in after else name: curve for name, curve in before.items()}
    edits: dict[str, list[str]] = {}
    for name in (name for name in after if name in before):
        for edit in _edits(recipe(before[name][0].curve), recipe(after[name][0].curve)):
            edits.setdefault(edit, []).append(name)
    shared = len(before.keys() & after.keys())
    lines = [edit if len(names) == shared else f"{edit} for {', '.join(names)}" for edit, names in edits.items()]
    for verb, these, those in (("Add ", after, before), (REMOVAL, before, after)):
        for name, (_, concs) in these.items():
            if only_here := concs - (those[name][1] if name in those else set()):
                lines.append(f"{verb}{name} at concurrency {', '.join(map(str, sorted(only_here)))}")
    return lines


def written_differences(old: Any, new: Any) -> tuple[str, ...]:
    """For a config that does not validate, and so has no curves: its plain fields, as written."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return ("Add the config",) if old is None else ("Edit the config",)
    plain = ({name: value for name, value in side.items() if isinstance(value, str)} for side in (old, new))
    return tuple(_edits(next(plain), next(plain))) or ("Edit the config",)


def _curves(slices: Iterable[Slice]) -> Curves:
    curves: Curves = {}
    for part in slices:
        curves.setdefault(part.curve.id.removeprefix(f"{part.curve.config_key}/"), (part, set()))[1].update(part.concs)
    return curves


def _edits(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name in {**new, **old}:
        was, now = (_by_name(side.get(name)) for side in (old, new))
        if was == now or name == "script":  # a script is compared by its content
            continue
        if isinstance(was, dict) or isinstance(now, dict):
            yield from _edits(was or {}, now or {}, f"{prefix}{name} ")
        elif was is None or now is None:
            yield f"Unset {prefix}{name}" if now is None else f"Set {prefix}{name} to {now}"
        else:
            yield f"Change {prefix}{name} from {was} to {now}"


def _by_name(value: Any) -> Any:
    return dict(setting.split("=", 1) for setting in value) if isinstance(value, list) else value
