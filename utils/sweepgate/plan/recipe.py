"""A curve's recipe: all that its points share, as plain data, and the digests that identify it."""

from typing import Any

from sweepgate.base.files import digest
from sweepgate.plan.curves import Curve

_COPIED = {
    *("image", "model", "model_prefix", "precision", "framework", "runner", "spec_decoding"),
    *("router", "kv_p2p_transfer", "prefill", "decode", "script", "env"),
}


def recipe(curve: Curve) -> dict[str, Any]:
    """The part of a row that all points of a curve share."""
    fields = curve.model_dump(mode="json", exclude_none=True, include=_COPIED)
    if curve.accuracy:
        fields["accuracy"] = curve.accuracy.model_dump(mode="json", exclude_defaults=True)
    if curve.topology:
        fields |= curve.topology.as_data()
    if curve.workers or not curve.agentic:
        fields["disagg"] = curve.disagg
    if curve.agentic:
        fields |= curve.agentic.as_data() | {"scenario-type": curve.workload.scenario}
        fields.pop("dram-utilization", None)
    else:
        fields |= {"isl": curve.isl, "osl": curve.osl, "max-model-len": curve.workload.max_model_len}
    return fields


def deployment(curve: Curve) -> str:
    """Equal for curves that give the same rows, even under different config keys."""
    return digest(recipe(curve))


def fingerprint(curve: Curve) -> str:
    """InferenceX's `recipe-fingerprint`. It is taken of a throughput row, whose `run-eval` is false or absent."""
    return digest(recipe(curve) if curve.agentic else recipe(curve) | {"run-eval": False})
