"""The variants of a recipe. A plain recipe is one. A bundle has a `base`, and blocks that are merged onto it."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from sweepgate.base.findings import InputError, did_you_mean
from sweepgate.inferencex.recipes.blocks import RULE, Block, merged, without_nulls

BASE = "base"
_VARIANT_KEY = re.compile(r"(zip_)?override_[\w-]+")
_ZIPPED = "zip_"


class Variant(NamedTuple):
    # Its selector. Empty for a plain recipe.
    name: str
    recipe: Block

    @property
    def reference(self) -> str:
        """`PATH[:SELECTOR]`, as a config would name exactly this variant."""
        path = self.recipe.place.file
        return f"{path}:{self.name}" if self.name else path


def candidates(file: Block, shared: Block, selector: str) -> list[Variant]:
    """The variants that a selector leaves, each laid over the `shared` block. Raises InputError if there is none."""
    if BASE not in file:
        _refuse_variants_without_base(file, selector)
        return [Variant("", _over_shared(shared, file))]

    _refuse_stray_keys(file)
    base = _over_shared(shared, file.block(BASE))
    keys = sorted((key for key in file if _VARIANT_KEY.fullmatch(key)), key=lambda key: (key.startswith(_ZIPPED), key))
    if selector == BASE:
        return [Variant(BASE, base)]
    if not selector and not keys:
        remedy = "Name it with `:base` in the config, or take its fields out of `base`."
        raise file.error(BASE, "has no variants, and is not one itself", remedy)

    # Without an index, a selector leaves all variants of each block that it matches.
    pattern, has_index, _ = selector.partition("[")
    variants: list[Variant] = []
    for key in keys:
        if fnmatchcase(key, pattern or "*"):
            variants += _variants_of(key, file, base)

    selected = [variant for variant in variants if variant.name == selector or not has_index]
    if not selected:
        names = [variant.name for variant in variants] or [BASE, *keys]
        remedy = did_you_mean(selector, names, f"It has {', '.join(names)}.")
        raise InputError(file.place.error(RULE, f"this recipe has no variant `{selector}`", remedy))
    return selected


def _over_shared(shared: Block, recipe: Block) -> Block:
    result = merged(shared, recipe)
    result.place = recipe.place
    return result


def _refuse_variants_without_base(file: Block, selector: str) -> None:
    for key in file:
        if _VARIANT_KEY.fullmatch(key):
            raise file.error(key, "is a variant, but there is no `base`", "Move the common fields under `base:`.")
    if selector:
        message = f"this recipe has no `base`, and so no variant `{selector}`"
        raise InputError(file.place.error(RULE, message, f"Remove `:{selector}` from the config."))


def _refuse_stray_keys(file: Block) -> None:
    for key in file:
        if key not in (BASE, "schema") and not _VARIANT_KEY.fullmatch(key):
            remedy = "Move it under `base`, or name it `override_NAME` or `zip_override_NAME`."
            raise file.error(key, "is in no variant, so it would have no effect", remedy)


def _variants_of(key: str, file: Block, base: Block) -> Iterator[Variant]:
    block = file.block(key)
    recipes = {}
    if key.startswith(_ZIPPED):
        for index in range(_row_count(key, file)):
            # In a column, null is the way to leave a key out of one variant.
            recipes[f"{key}[{index}]"] = without_nulls(merged(base, _row(block, index)))
    else:
        recipes[key] = merged(base, block)
    for name, recipe in recipes.items():
        recipe.place = file.place_of(key)
        yield Variant(name, recipe)


def _columns(block: Block) -> Iterator[tuple[Block, str]]:
    """Each list in a block, at any depth of mappings, as the mapping that holds it and its key."""
    for key, value in block.items():
        if isinstance(value, list):
            yield block, key
        elif isinstance(value, Block):
            yield from _columns(value)


def _row_count(key: str, file: Block) -> int:
    columns = list(_columns(file.block(key)))
    if not columns:
        raise file.error(key, "holds no list", f"Give it one, or rename it to `{key.removeprefix(_ZIPPED)}`.")

    holder, longest = max(columns, key=lambda column: len(column[0][column[1]]))
    rows = len(holder[longest])
    for holder, name in columns:
        length = len(holder[name])
        if length == 0:
            raise holder.error(name, f"is an empty list in `{key}`", "Write `[[]]` for a value that is an empty list.")
        if length not in (1, rows):
            message = f"has {length} items, but `{longest}` has {rows} in `{key}`"
            raise holder.error(name, message, "Give each list one item for each variant, or one item for all.")
    return rows


def _row(block: Block, index: int) -> Block:
    row = Block(block.place)
    for key, value in block.items():
        if isinstance(value, list):
            value = value[index] if len(value) > 1 else value[0]
        elif isinstance(value, Block):
            value = _row(value, index)
        row.put(key, value, block.place_of(key))
    return row
