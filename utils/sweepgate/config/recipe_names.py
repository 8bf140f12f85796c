"""How a config names an srt-slurm recipe: `srt-recipe-dir`, and `FILE` or `FILE:SELECTOR`."""

import re
from typing import Annotated

from pydantic import AfterValidator

from sweepgate.config.model import Fault
from sweepgate.config.values import Text

SINGLE_NODE_RECIPES = "benchmarks/single_node/srt-slurm-recipes"
MULTI_NODE_RECIPES = "benchmarks/multi_node/srt-slurm-recipes"

_SELECTOR = (
    r"base"
    r"|override_[\w-]+"  # override_tp8
    r"|zip_override_[\w-]+(\[\d+\])?"  # zip_override_concurrency[0], or all of that block
    r"|[\w-]*[*?][\w*?-]*"  # override_tp4_*
)


def recipe_path(name: str, folder: str | None, *, multinode: bool) -> str:
    """An entry's `srt-recipe` as a path from the project folder. A selector stays on its end."""
    root = MULTI_NODE_RECIPES if multinode else SINGLE_NODE_RECIPES
    if folder:
        return f"{root}/{folder}/{name}"
    return f"{root}/{name}"


def _require_plain_path(path: str) -> str:
    """Each file has one spelling, so that equal recipes have equal names."""
    has_odd_step = any(step in ("", ".", "..") for step in path.split("/"))
    if has_odd_step or ":" in path or not path.isprintable():
        remedy = "Write it with no `..`, `./` or `:`, and with no `/` at either end."
        raise Fault(f"{path!r} is not a path inside the folder of recipes", remedy)
    return path


def _require_file_and_selector(name: str) -> str:
    file, colon, selector = name.partition(":")
    _require_plain_path(file)
    if colon and not re.fullmatch(_SELECTOR, selector, re.ASCII):
        remedy = "Use `base`, `override_NAME`, `zip_override_NAME[INDEX]`, or a pattern such as `override_tp4_*`."
        raise Fault(f"{selector!r} is not a selector", remedy)
    return name


RecipeFolder = Annotated[Text, AfterValidator(_require_plain_path)]
RecipeName = Annotated[Text, AfterValidator(_require_file_and_selector)]
