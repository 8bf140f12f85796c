"""Joins the entries of one curve, which may each name another recipe, and parts those that cannot be one curve."""

from collections import Counter

from sweepgate.plan.curves import Curve, Listing
from sweepgate.plan.ids import identity_of


def with_listings(curves: list[Curve], listings: list[Listing]) -> list[Curve]:
    """Give each unnamed curve of a config the listings of all its entries. Both lists have an item for each entry."""
    if all(listing.is_plain for listing in listings):
        return curves

    indexes_by_identity: dict[str, list[int]] = {}
    for index, curve in enumerate(curves):
        indexes_by_identity.setdefault(identity_of(curve), []).append(index)

    listed = list(curves)
    for indexes in indexes_by_identity.values():
        alike = [listings[index] for index in indexes]
        marks = _multi_node_marks(alike) if curves[indexes[0]].workers else _single_node_marks(alike)
        listings_by_mark: dict[str | None, list[Listing]] = {}
        for mark, listing in zip(marks, alike, strict=True):
            listings_by_mark.setdefault(mark, []).append(listing)
        for index, mark in zip(indexes, marks, strict=True):
            its_listings = tuple(listings_by_mark[mark])
            if not all(listing.is_plain for listing in its_listings):
                listed[index] = curves[index].model_copy(update={"listings": its_listings, "recipe_mark": mark})
    return listed


def _single_node_marks(listings: list[Listing]) -> list[str | None]:
    """One curve takes all entries, as it would with a script. Only a second recipe at a concurrency starts another.

    The first curve has no mark, and the others are numbered.
    """
    curves: list[dict[int, str | None]] = []
    marks: list[str | None] = []
    for listing in listings:
        position = _curve_with_room(listing, curves)
        if position == len(curves):
            curves.append({})
        curves[position] |= dict.fromkeys(listing.concs, listing.srt_recipe)
        marks.append(str(position + 1) if position else None)
    return marks


def _curve_with_room(listing: Listing, curves: list[dict[int, str | None]]) -> int:
    """The position of the curve that the entry joins, or the next free one. A curve is its recipes by concurrency."""
    recipe = listing.srt_recipe
    with_room = []
    for position, recipes in enumerate(curves):
        if all(recipes.get(conc, recipe) == recipe for conc in listing.concs):
            with_room.append(position)
    for position in with_room:
        if recipe in curves[position].values():
            return position
    return with_room[0] if with_room else len(curves)


def _multi_node_marks(listings: list[Listing]) -> list[str | None]:
    """Each deployment is a curve, as one job keeps it for all its points. It is marked by its lowest concurrency."""
    lowest_concs: dict[object, int] = {}
    for listing in listings:
        lowest = min(listing.concs)
        lowest_concs[listing.deployed] = min(lowest, lowest_concs.get(listing.deployed, lowest))
    if len(lowest_concs) == 1:
        return [None] * len(listings)

    seen: Counter[int] = Counter()
    marks = {}
    for deployed, lowest in lowest_concs.items():
        seen[lowest] += 1
        marks[deployed] = f"c{lowest}-{seen[lowest]}"
    return [marks[listing.deployed] for listing in listings]
