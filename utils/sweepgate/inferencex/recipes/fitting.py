"""Chooses the one variant of a single-node recipe that says what the config says of a point."""

from sweepgate.base.findings import InputError, Place
from sweepgate.inferencex.recipes.blocks import RULE, Block
from sweepgate.inferencex.recipes.engines import OTHER, engine_block, engine_name, engine_of
from sweepgate.inferencex.recipes.engines.protocol import Claim, Engine
from sweepgate.inferencex.recipes.variants import Variant
from sweepgate.plan.curves import Curve

SINGLE_ROLE = "agg"
_SPECULATION_LABEL = "SPEC_DECODING"
_MEMORY_LABEL = "TOTAL_CPU_DRAM_GB"
# What the labels of the topology are where a recipe with its own command has none.
_PLAIN_TOPOLOGY = {
    "TP": "1",
    "EP_SIZE": "1",
    "PP_SIZE": "1",
    "DCP_SIZE": "1",
    "PCP_SIZE": "1",
    "DP_ATTENTION": "false",
}


def labels_of(curve: Curve, conc: int) -> dict[str, str]:
    """The variables by which `benchmark.env` can say which points a variant is for."""
    topology = curve.topology
    assert topology
    values: dict[str, object] = {
        "CONC": conc,
        "MODEL": curve.model,
        "IMAGE": curve.image,
        "MODEL_PREFIX": curve.model_prefix,
        "FRAMEWORK": curve.framework,
        "PRECISION": curve.precision,
        _SPECULATION_LABEL: curve.spec_decoding,
        "ISL": curve.isl,
        "OSL": curve.osl,
        "TP": topology.tp,
        "EP_SIZE": topology.ep,
        "PP_SIZE": topology.pp,
        "DCP_SIZE": topology.dcp_size,
        "PCP_SIZE": topology.pcp_size,
        "DP_ATTENTION": _shown(topology.dp_attn),
        "GPU_COUNT": topology.gpus,
    }
    of_workload = curve.workload.script_variables()
    values["KV_OFFLOADING"] = of_workload.get("KV_OFFLOADING", "none")
    for name in ("KV_OFFLOAD_BACKEND", "DURATION", _MEMORY_LABEL):
        if name in of_workload:
            values[name] = of_workload[name] or 0
    for own in curve.own or ():
        values[own.variable] = own.text
    return {name: str(value) for name, value in values.items()}


def fitting_variant(variants: list[Variant], curve: Curve, conc: int) -> Variant:
    """Raises InputError unless exactly one fits. If none does, the error is at the line where the closest differs."""
    misfits = [_misfits(variant.recipe, curve, conc) for variant in variants]
    fitting = [variant for variant, found in zip(variants, misfits, strict=True) if not found]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        names = " and ".join(f"`{variant.name}`" for variant in fitting)
        message = f"{names} fit concurrency {conc} alike"
        remedy = "Name one in the config, as `FILE:SELECTOR`, or give each its own `CONC` in `benchmark.env`."
        raise InputError(fitting[1].recipe.place.error(RULE, message, remedy))

    # Among equally close ones, that which only lacks the concurrency is the likeliest to be meant.
    closest = min(misfits, key=lambda found: (len(found), found[0].key != "CONC"))
    name = variants[misfits.index(closest)].name
    if len(variants) > 1:
        subject = f"no variant fits, and in the closest, `{name}`, "
        remedy = "Add a variant for this point, or correct the config's entry."
    else:
        subject = f"the variant `{name}` does not fit: " if name else "the recipe does not fit: "
        remedy = "Make the recipe and the config's entry say the same."
    differences = "; ".join(difference(claim) for claim in closest)
    raise InputError(place_of(closest[0]).error(RULE, subject + differences, remedy))


def place_of(claim: Claim) -> Place:
    return claim.block.place_of(claim.key)


def difference(claim: Claim) -> str:
    subject = claim.key if " " in claim.key else f"`{claim.key}`"
    return f"{subject} is {_shown(claim.stated)}, but the config means {_shown(claim.wanted)}"


def _shown(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _misfits(recipe: Block, curve: Curve, conc: int) -> list[Claim]:
    """An engine that we do not know may still go to a launcher. Its arguments are then not compared."""
    assert curve.topology
    engine = engine_of(recipe, curve.framework)
    claims = [engine_claim(recipe, curve), *_shape_claims(recipe, curve)]
    if engine:
        claims += engine.claims(recipe.block("roles").block(SINGLE_ROLE).block("args"), curve.topology)
    claims += _label_claims(recipe, curve, conc, engine)
    if engine:
        claims.append(_speculation_claim(recipe, curve, engine))
    return [claim for claim in claims if claim.stated != claim.wanted]


def require_engine(recipe: Block, curve: Curve) -> Engine:
    engine = engine_of(recipe, curve.framework)
    if engine:
        return engine
    name = engine_block(recipe).text("type") or curve.framework
    remedy = "Give it in `engine.command`, or have a launcher run this recipe with `launcher-for: all`."
    raise recipe.error("engine", f"is `{name}`, whose command sweepgate does not know", remedy)


def engine_claim(recipe: Block, curve: Curve) -> Claim:
    wanted = engine_name(curve.framework)
    return Claim(recipe, "engine", engine_block(recipe).text("type") or wanted, wanted)


def _shape_claims(recipe: Block, curve: Curve) -> list[Claim]:
    """What is absent comes from the config."""
    roles = recipe.block("roles")
    claims = [Claim(roles, "the list of roles", ", ".join(roles) or SINGLE_ROLE, SINGLE_ROLE)]
    role = roles.block(SINGLE_ROLE)
    for key, wanted in {"nodes": 1, "workers": 1, "gpus": curve.gpus}.items():
        if role.get(key) is not None:
            claims.append(Claim(role, key, role.number(key), wanted))
    return claims


def _label_claims(recipe: Block, curve: Curve, conc: int, engine: Engine | None) -> list[Claim]:
    env = recipe.block("benchmark").block("env")
    labels = labels_of(curve, conc)
    if labels["KV_OFFLOADING"] != "none" and labels.get(_MEMORY_LABEL) == "0":
        del labels[_MEMORY_LABEL]  # the config leaves the size to the recipe

    claims = []
    for name, wanted in labels.items():
        if env.text(name) is not None:
            claims.append(Claim(env, name, env.text(name), wanted))
        elif engine is OTHER and name in _PLAIN_TOPOLOGY:
            claims.append(Claim(env, f"benchmark.env.{name}", _PLAIN_TOPOLOGY[name], wanted))
    return claims


def _speculation_claim(recipe: Block, curve: Curve, engine: Engine) -> Claim:
    """A variant that has stopped drafting may keep its curve's label, by saying so."""
    args = recipe.block("roles").block(SINGLE_ROLE).block("args")
    label = recipe.block("benchmark").block("env").text(_SPECULATION_LABEL) or "none"
    return speculation_claim(args, curve, speculates=bool(engine.speculation(args)) or label != "none")


def speculation_claim(args: Block, curve: Curve, *, speculates: bool) -> Claim:
    stated = "on" if speculates else "off"
    wanted = "off" if curve.spec_decoding == "none" else "on"
    return Claim(args, "speculative decoding", stated, wanted)
