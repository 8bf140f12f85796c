"""Translates recipes into the configs of a master file."""

import re
from typing import Any

import yaml

from sweepgate.importing.recipe import Recipe, slug

_PRECISION = re.compile(r"fp4|fp8|int4|bf16")
# Wide enough that no value is folded onto a second line.
LINE_WIDTH = 200


class _ConfigDumper(yaml.SafeDumper):
    """Writes YAML as people write these files: without anchors, and with each search-space entry on one line."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_dict(self, data: Any) -> yaml.MappingNode:
        is_search_space_entry = "conc-list" in data
        return self.represent_mapping("tag:yaml.org,2002:map", data.items(), flow_style=is_search_space_entry)


_ConfigDumper.add_representer(dict, _ConfigDumper.represent_dict)


def master_text(recipes: list[Recipe], image: str) -> str:
    """The configs as YAML, with a blank line between them."""
    blocks = []
    for recipe in recipes:
        config = {recipe.key: config_of(recipe, image)}
        blocks.append(yaml.dump(config, Dumper=_ConfigDumper, sort_keys=False, width=LINE_WIDTH))
    return "\n".join(blocks)


def config_of(recipe: Recipe, image: str) -> dict[str, Any]:
    """The fields of a recipe's config, in the order in which they are written."""
    _, _, model_name = recipe.model.rpartition("/")
    fields: dict[str, Any] = {
        "image": image,
        "model": recipe.model,
        "model-prefix": slug(model_name),
        "precision": _precision(recipe),
        "framework": recipe.engine,
        "runner": recipe.runner,
        "script": recipe.script_path,
    }
    if recipe.env:
        fields["env"] = recipe.env
    if recipe.accuracy:
        fields["accuracy"] = recipe.accuracy | recipe.topology().config_fields()
    else:
        fields["scenarios"] = {"fixed-seq-len": _scenarios(recipe)}
    return fields


def _precision(recipe: Recipe) -> str:
    """The other projects have no such field, so it is read from the model's name, or else from the key."""
    for name in (recipe.model.lower(), recipe.key):
        match = _PRECISION.search(name)
        if match:
            return match[0]
    return "native"


def _scenarios(recipe: Recipe) -> list[dict[str, Any]]:
    topology = recipe.topology().config_fields()
    scenarios = []
    for (isl, osl), concurrencies in recipe.workloads.items():
        entry = {**topology, "conc-list": concurrencies}
        scenarios.append({"isl": isl, "osl": osl, "search-space": [entry]})
    return scenarios
