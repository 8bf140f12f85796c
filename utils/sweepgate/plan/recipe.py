"""A curve's recipe: all that its points share, as plain data, and the digests that identify it."""

from typing import Any

from sweepgate.base.files import digest
from sweepgate.plan.curves import Curve

# The fields of a curve that go into its recipe as they are.
_COPIED_FIELDS = {
    "image",
    "model",
    "model_prefix",
    "precision",
    "framework",
    "runner",
    "prefill",
    "decode",
    "spec_decoding",
    "router",
    "kv_p2p_transfer",
    "script",
    "driver",
    "env",
}


def recipe(curve: Curve) -> dict[str, Any]:
    """The part of a matrix row that all points of a curve share. It names neither the config key nor the id."""
    fields = curve.model_dump(mode="json", exclude_none=True, include=_COPIED_FIELDS)
    if curve.accuracy:
        fields["accuracy"] = curve.accuracy.model_dump(mode="json", exclude_defaults=True)
    if curve.topology:
        fields |= curve.topology.as_data()
    fields |= curve.workload.recipe_fields(curve)
    for own in curve.own or ():
        holder = fields[own.role] if own.role else fields
        holder[own.name] = own.value
    return fields


def deployment(curve: Curve) -> str:
    """A digest that is equal for curves that give the same rows, even under different config keys."""
    return digest(recipe(curve))


def deployment_at(curve: Curve, conc: int) -> str:
    """Like `deployment`, with what the point's own entry says, such as the name of its srt-slurm recipe."""
    if not curve.listings:
        return deployment(curve)
    return digest([recipe(curve), curve.listing_at(conc).deployed])


def fingerprint(curve: Curve) -> str:
    """InferenceX's `recipe-fingerprint`: the digest of a throughput row without `conc` and `exp-name`."""
    fields = recipe(curve) | curve.workload.fingerprint_fields()
    if curve.recipe_mark:
        # Result files are named by the fingerprint, so curves that differ only in their listings need their own.
        fields["srt-recipe"] = curve.recipe_mark
    return digest(fields)
