"""Gives each recipe a config key of its own, since catalogues reuse names."""

from typing import Any

from sweepgate.base.files import digest
from sweepgate.importing.configs import config_of
from sweepgate.importing.recipe import Recipe, slug
from sweepgate.importing.scripts import script_of

_DIGEST_LENGTH = 6


def with_unique_keys(recipes: list[Recipe]) -> list[Recipe]:
    """The recipes without exact repeats. One that only shares an earlier one's key gets another."""
    by_key: dict[str, Recipe] = {}
    for recipe in recipes:
        earlier = by_key.get(recipe.key)
        if earlier is not None:
            if _content(earlier) == _content(recipe):
                continue
            recipe.key = _other_key(recipe, taken=set(by_key))
        by_key[recipe.key] = recipe
    return list(by_key.values())


def _other_key(recipe: Recipe, taken: set[str]) -> str:
    """A key from the title. If that is taken too, one from the content, which stays the same from import to import."""
    from_title = f"{slug(recipe.title)}-{recipe.engine}"
    if from_title not in taken:
        return from_title
    content_digest = digest(_content(recipe))
    return f"{recipe.key}-{content_digest[:_DIGEST_LENGTH]}"


def _content(recipe: Recipe) -> list[Any]:
    """All that would be written for a recipe, except for its title."""
    _, _, script_below_title = script_of(recipe).partition("\n")
    return [config_of(recipe, image=""), script_below_title]
