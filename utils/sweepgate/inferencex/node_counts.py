"""The `node-count` of multi-node matrix rows whose configs leave it to their recipes."""

from dataclasses import replace

from sweepgate.config.tree import Tree
from sweepgate.plan.curves import Slice


def with_node_counts(rows: list[Slice], tree: Tree) -> list[Slice]:
    """Raises InputError if a recipe that has to be asked cannot be read."""
    if not any(_needs_its_recipe(row) for row in rows):
        return rows
    from sweepgate.inferencex.recipes.reader import Recipes, naming_config  # configs with scripts do not pay for it

    recipes = Recipes(tree.read)
    counted = []
    for row in rows:
        if _needs_its_recipe(row):
            with naming_config(row.curve):
                row = replace(row, node_count=recipes.node_count(row.curve, row.concs[0]))
        counted.append(row)
    return counted


def _needs_its_recipe(row: Slice) -> bool:
    curve = row.curve
    return curve.has_recipe and bool(curve.workers) and curve.node_count is None
