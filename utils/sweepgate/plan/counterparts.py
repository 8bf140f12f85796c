"""Which curve of a config's old version is which curve of its new one.

An id will not always do: it gains or loses its hash when a sibling comes or goes, and a sibling may take it over.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.ids import readable_id, without_idle_decode
from sweepgate.plan.recipe import deployment


@dataclass
class CurvePoints:
    """A curve and its concurrencies, from all the entries that list it."""

    curve: Curve
    concs: set[int]

    @property
    def name(self) -> str:
        """The curve's id without the config key, such as `8k1k/tp8`."""
        return self.curve.id.removeprefix(f"{self.curve.config_key}/")

    @cached_property
    def deployment(self) -> str:
        return deployment(self.curve)

    @cached_property
    def layout(self) -> str:
        return without_idle_decode(readable_id(self.curve))


def curves_of(slices: Iterable[Slice]) -> list[CurvePoints]:
    curves: dict[str, CurvePoints] = {}
    for part in slices:
        curves.setdefault(part.curve.id, CurvePoints(part.curve, set())).concs.update(part.concs)
    return list(curves.values())


def counterparts(old: list[CurvePoints], new: list[CurvePoints]) -> dict[str, CurvePoints]:
    """By the id of a new curve, the old one that it continues. The surest sign goes first, and each is used once."""
    found: dict[str, CurvePoints] = {}
    free = list(old)
    for is_sign in (_keeps_a_recipe, _keeps_its_name, _keeps_its_points, _keeps_a_point, _keeps_its_fields):
        for after in new:
            if after.curve.id in found:
                continue
            fitting = [before for before in free if is_sign(before, after)]
            if fitting:
                found[after.curve.id] = fitting[0]
                free.remove(fitting[0])
    return found


def _keeps_a_recipe(before: CurvePoints, after: CurvePoints) -> bool:
    if not after.curve.has_recipe or before.deployment != after.deployment:
        return False
    return any(before.curve.recipe_at(conc) == after.curve.recipe_at(conc) for conc in before.concs & after.concs)


def _keeps_its_name(before: CurvePoints, after: CurvePoints) -> bool:
    return before.name == after.name


def _keeps_its_points(before: CurvePoints, after: CurvePoints) -> bool:
    return _keeps_a_point(before, after) and before.concs == after.concs


def _keeps_a_point(before: CurvePoints, after: CurvePoints) -> bool:
    """A move to recipes replaces all that told siblings apart, except their concurrencies."""
    if not (before.curve.has_recipe or after.curve.has_recipe):
        return False
    return before.layout == after.layout and not before.concs.isdisjoint(after.concs)


def _keeps_its_fields(before: CurvePoints, after: CurvePoints) -> bool:
    return before.deployment == after.deployment
