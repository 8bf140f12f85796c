"""Which recipe files serve a config's points in another way than before. Moving or reformatting one is no change."""

from sweepgate.base.findings import InputError, Place
from sweepgate.config.project import Project
from sweepgate.config.tree import Tree
from sweepgate.inferencex.recipes.reader import Recipes, may_bear_on
from sweepgate.plan.counterparts import counterparts, curves_of
from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.expand import expand


class RecipeComparison:
    def __init__(self, base: Tree, head: Tree, touched_paths: set[str]) -> None:
        self._base = Recipes(base.read)
        self._head = Recipes(head.read)
        self._touched_paths = touched_paths

    def edited_files(self, old_slices: list[Slice], slices: list[Slice]) -> list[str]:
        """Only the points that both sides have are compared. The others are changes to the config itself."""
        old_by_new_id = counterparts(curves_of(old_slices), curves_of(slices))

        paths: list[str] = []
        for part in slices:
            curve = part.curve
            old = old_by_new_id.get(curve.id)
            for conc in part.concs if curve.has_recipe else ():
                if old and conc in old.concs:
                    paths += self._edited_for(old.curve, curve, conc, is_eval=False)
                    paths += self._edited_for(old.curve, curve, conc, is_eval=True)
        return list(dict.fromkeys(paths))

    def _edited_for(self, old_curve: Curve, curve: Curve, conc: int, *, is_eval: bool) -> list[str]:
        reference = curve.recipe_at(conc, is_eval) or ""
        path = reference.partition(":")[0]
        if not old_curve.has_recipe:
            return [path]

        suspects = sorted(touched for touched in self._touched_paths if may_bear_on(touched, curve))
        if not suspects and old_curve.recipe_at(conc, is_eval) == reference:
            return []
        if _meaning(self._base, old_curve, conc, is_eval) == _meaning(self._head, curve, conc, is_eval):
            return []
        # Otherwise it is a shared block, or an acceptance length.
        is_the_recipe = path in suspects or not suspects
        return [path] if is_the_recipe else suspects


def refuse_edited_recipes(base: Project, head: Project, keys: list[str], entry: Place) -> None:
    """An `append-only` entry keeps the results of the configs' old points, so those must be served as before."""
    comparison = RecipeComparison(base.tree, head.tree, head.paths_changed_since(base))
    errors = []
    for key in keys:
        for path in comparison.edited_files(expand(base.catalog, [key]), expand(head.catalog, [key])):
            message = f"not append-only: {path} has changed for existing points of `{key}`"
            errors.append(entry.error("append-only", message, "Remove `append-only`, to measure the config whole."))
    if errors:
        raise InputError(*errors)


def _meaning(recipes: Recipes, curve: Curve, conc: int, is_eval: bool) -> object:
    """A point that cannot be served on either side has not changed."""
    try:
        return recipes.meaning(curve, conc, is_eval=is_eval)
    except InputError:
        return None
