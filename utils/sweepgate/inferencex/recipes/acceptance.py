"""The acceptance length that agentic throughput is measured at.

Replayed prompts are made-up text, on which a draft model guesses badly. So InferenceX measures each model's acceptance
once, on real text, and has the engine simulate that.
"""

import math
from collections.abc import Callable

from sweepgate.base.findings import InputError, Place
from sweepgate.inferencex.recipes.blocks import RULE, Block, typed
from sweepgate.inferencex.recipes.engines.protocol import Speculation
from sweepgate.plan.curves import Curve

FOLDER = "infx/golden_al_distribution"
_IDENTITIES = f"{FOLDER}/identities.yaml"
_THINKING_MODE = "thinking_on"
_NOT_THE_MODEL = ("source_run", "collection")
_DTYPE_SPELLINGS = {"fp8_e4m3": "fp8", "bfloat16": "bf16"}
_OR_VERIFY = "or let the engine verify for real with `benchmark: {acceptance: real}` in the recipe."

# Gives a file of the project, or None if there is none.
ReadBlock = Callable[[str], Block | None]


def is_simulated(recipe: Block, curve: Curve, speculation: Speculation | None) -> bool:
    """For a throughput point. An eval always verifies for real."""
    benchmark = recipe.block("benchmark")
    asked = benchmark.text("acceptance")
    if asked not in (None, "real", "simulated"):
        raise benchmark.error("acceptance", f"is `{asked}`", "Write `real` or `simulated`.")
    if speculation and not speculation.is_adaptive and not curve.workload.has_sequence_lengths:
        return asked != "real"
    if asked == "simulated":
        remedy = "Remove it. Only agentic points simulate, on a known engine that drafts a fixed number of tokens."
        raise benchmark.error("acceptance", "is `simulated`, but for this point nothing is simulated", remedy)
    return False


def acceptance_length(speculation: Speculation, model_prefix: str, read: ReadBlock, place: Place) -> float:
    """Raises InputError, at `place`, if the project has not measured it."""
    path = f"{FOLDER}/{_curve_name(speculation, model_prefix, read, place)}.yaml"
    file = read(path)
    if file is None:
        raise InputError(place.error(RULE, f"its acceptance lengths, {path}, are missing", f"Add them, {_OR_VERIFY}"))
    models = [key for key in file if key not in _NOT_THE_MODEL]
    if len(models) != 1:
        raise InputError(file.place.error(RULE, f"this file holds {len(models)} models", "Give it exactly one."))

    drafted = speculation.draft_length
    if not drafted:
        message = "the recipe does not say how many tokens are drafted, and the simulated acceptance depends on that"
        raise InputError(place.error(RULE, message, f"State it, {_OR_VERIFY}"))
    lengths = file.block(models[0]).block(_THINKING_MODE)
    length = typed(lengths.get(str(drafted)))
    if length is None:
        message = f"{path} has no `{_THINKING_MODE}` acceptance length for {drafted} drafted tokens"
        raise InputError(place.error(RULE, message, f"Measure and add it, {_OR_VERIFY}"))
    if type(length) not in (int, float) or not math.isfinite(length) or not 1 <= length <= drafted + 1:
        raise lengths.error(str(drafted), f"is {length!r}", f"An acceptance length lies from 1 to {drafted + 1}.")
    return float(length)


def _curve_name(speculation: Speculation, model_prefix: str, read: ReadBlock, place: Place) -> str:
    """Of the curves whose `select` holds, that with the most conditions."""
    identities = read(_IDENTITIES) or Block(place)
    facts = _facts_of(speculation, model_prefix)
    condition_counts = {}
    for name in identities:
        select = identities.block(name).block("select")
        conditions = {key: select.text(key) for key in select if key != "model_prefixes" and select[key] is not None}
        if model_prefix in select.words("model_prefixes") and conditions.items() <= facts.items():
            condition_counts[name] = len(conditions)

    most = max(condition_counts.values(), default=0)
    best = [name for name, count in condition_counts.items() if count == most]
    drafting = f"`{model_prefix}` with `{facts['method']}`"
    if not best:
        message = f"agentic throughput simulates a measured acceptance, and {_IDENTITIES} selects none for {drafting}"
        raise InputError(place.error(RULE, message, f"Add a curve there, {_OR_VERIFY}"))
    if len(best) > 1:
        raise identities.error(best[1], f"is selected for {drafting}, as is `{best[0]}`", "Give one more conditions.")
    return best[0]


def _facts_of(speculation: Speculation, model_prefix: str) -> dict[str, str | None]:
    method = speculation.method
    if method in ("eagle", "nextn"):
        # SGLang's names for a model's own draft head. MiniMax-M3's is an EAGLE3 head.
        method = "eagle3" if model_prefix == "minimaxm3" else "mtp"
    dtype = str(speculation.draft_kv_cache_dtype).lower()
    return {
        "method": method,
        "draft_family": "gqa" if "gqa" in speculation.draft_model.lower() else "default",
        "draft_sample": speculation.draft_sample,
        "draft_kv_cache_dtype": _DTYPE_SPELLINGS.get(dtype, dtype),
        "verify": speculation.verify,
    }
