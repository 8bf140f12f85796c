"""What can be known of a multi-node variant before it is handed to srt-slurm."""

from sweepgate.base.findings import Finding, InputError
from sweepgate.inferencex.recipes.blocks import RULE, Block
from sweepgate.inferencex.recipes.engines import engine_of
from sweepgate.inferencex.recipes.engines.protocol import Claim, Speculation
from sweepgate.inferencex.recipes.fitting import SINGLE_ROLE, difference, engine_claim, place_of, speculation_claim
from sweepgate.inferencex.recipes.services import enabled_services
from sweepgate.inferencex.recipes.variants import Variant
from sweepgate.plan.curves import Curve

_ON_OTHER_ROLES_NODES = "colocate"


def only_variant(variants: list[Variant]) -> Variant:
    """A multi-node variant is not chosen by what fits."""
    if len(variants) > 1:
        message = f"this recipe has {len(variants)} variants, and a multi-node entry needs exactly one"
        remedy = f"Name it in the config, as in `{variants[0].reference.rpartition('/')[2]}`."
        raise InputError(variants[1].recipe.place.error(RULE, message, remedy))
    return variants[0]


def generating_args(recipe: Block) -> Block:
    roles = recipe.block("roles")
    return roles.block("decode" if "decode" in roles else SINGLE_ROLE).block("args")


def speculation_of(recipe: Block, curve: Curve) -> Speculation | None:
    engine = engine_of(recipe, curve.framework)
    return engine.speculation(generating_args(recipe)) if engine else None


def contradictions(recipe: Block, curve: Curve) -> list[Finding]:
    """Where a result would carry the config's label, and come from something else."""
    claims = []
    if engine_of(recipe, curve.framework):
        claims.append(engine_claim(recipe, curve))
        speculates = speculation_of(recipe, curve) is not None
        claims.append(speculation_claim(generating_args(recipe), curve, speculates=speculates))
    gpus = _gpu_count(recipe)
    if gpus:
        claims.append(Claim(recipe.block("roles"), "the number of GPUs", gpus, curve.gpus))

    findings = []
    for claim in claims:
        if claim.stated != claim.wanted:
            remedy = "Make the recipe and the config's entry say the same."
            findings.append(place_of(claim).error(RULE, difference(claim), remedy))
    return findings


def _gpu_count(recipe: Block) -> int | None:
    """None if the recipe leaves that to the config."""
    roles = recipe.block("roles")
    total = 0
    for name in roles:
        workers = roles.block(name).number("workers")
        gpus = roles.block(name).number("gpus")
        if workers is None or gpus is None:
            return None
        total += workers * gpus
    return total


def node_count(recipe: Block) -> int:
    """The roles' nodes, the services' own, and those set aside for the front end, the client and discovery."""
    roles = recipe.block("roles")
    count = 0
    for name in roles:
        if roles.block(name).text("nodes") != _ON_OTHER_ROLES_NODES:
            count += roles.block(name).number("nodes") or 0

    services = enabled_services(recipe)
    for service in services:
        count += service.number("nodes") or 0

    benchmark = recipe.block("benchmark")
    dedicated = [_is_dedicated(recipe.block("frontend")), _is_dedicated(benchmark), any(map(_is_dedicated, services))]
    if benchmark.switch("colocate_with_frontend", default=True):
        return count + any(dedicated)
    return count + sum(dedicated)


def _is_dedicated(block: Block) -> bool:
    return block.block("placement").text("node") == "dedicated"
