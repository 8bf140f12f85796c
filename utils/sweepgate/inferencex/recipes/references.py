"""Fills in the values that a recipe leaves to the cluster (`@fabric.NAME`) or to the point (`@dram.NAME`)."""

import re
from collections.abc import Mapping
from typing import Any

from sweepgate.base.findings import InputError, Place, did_you_mean
from sweepgate.config.document import Unquoted
from sweepgate.inferencex.recipes.blocks import RULE, Block
from sweepgate.plan.curves import Curve

_REFERENCE = re.compile(r"@(?:fabric|dram)\.[\w-]*")
# A whole value within JSON text, as in `{"cpu_bytes_to_use": "@dram.total-bytes"}`.
_DRAM_IN_JSON = re.compile(r'"(@dram\.[\w-]*)"')
_BYTES_IN_GB = 10**9


def facts_of(curve: Curve, fabric: Mapping[str, str], gpus_on_node: int) -> dict[str, str]:
    """By reference, its value. The host's memory is shared among `gpus_on_node`."""
    facts = {f"@fabric.{name}": value for name, value in fabric.items()}
    total_gb = int(str(curve.workload.script_variables().get("TOTAL_CPU_DRAM_GB", 0)))
    if total_gb:
        sizes = {
            "total-gb": total_gb,
            "total-bytes": total_gb * _BYTES_IN_GB,
            "per-gpu-gb": total_gb // gpus_on_node,
            "per-gpu-bytes": total_gb * _BYTES_IN_GB // gpus_on_node,
        }
        for name, size in sizes.items():
            facts[f"@dram.{name}"] = Unquoted(size)
    return facts


def filled_in(recipe: Block, facts: Mapping[str, str], runner: str) -> Block:
    """Raises InputError for a reference that has no fact, or stands inside a longer text."""
    result = Block(recipe.place)
    for key, value in recipe.items():
        place = recipe.place_of(key)
        result.put(key, _filled_value(value, facts, runner, place), place)
    return result


def _filled_value(value: Any, facts: Mapping[str, str], runner: str, place: Place) -> Any:
    if isinstance(value, Block):
        return filled_in(value, facts, runner)
    if isinstance(value, list):
        return [_filled_value(item, facts, runner, place) for item in value]
    if not value or not _REFERENCE.search(value):
        return value
    if _REFERENCE.fullmatch(value):
        return _fact(value, facts, runner, place)

    if value.lstrip().startswith("{"):
        value = _DRAM_IN_JSON.sub(lambda match: _fact(match[1], facts, runner, place), value)
    embedded = _REFERENCE.search(value)
    if embedded:
        message = f"`{embedded[0]}` stands inside a longer text, where it is not filled in"
        raise InputError(place.error(RULE, message, "Make it the whole value."))
    return value


def _fact(reference: str, facts: Mapping[str, str], runner: str, place: Place) -> str:
    if reference in facts:
        return facts[reference]
    if reference.startswith("@fabric."):
        message = f"`{reference}` is not known for `{runner}`"
        remedy = "Add it to the `fabric` of that runner's cluster in runners.yaml."
    else:
        message = f"`{reference}` is not known for this point"
        remedy = "Only an entry with `kv-offloading: dram` has a share of the host's memory."
    raise InputError(place.error(RULE, message, did_you_mean(reference, facts, remedy)))
