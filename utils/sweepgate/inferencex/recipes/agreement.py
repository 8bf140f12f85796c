"""The config gives a recipe its model, image and precision. A recipe that states them too must state the same."""

import re

from sweepgate.base.findings import Finding
from sweepgate.inferencex.recipes.blocks import RULE, Block
from sweepgate.inferencex.recipes.engines.arguments import key_of
from sweepgate.inferencex.recipes.engines.protocol import Claim
from sweepgate.inferencex.recipes.fitting import difference, place_of
from sweepgate.plan.curves import Curve

# In a role's arguments the model may also be a container's path for it, or an engine's own short name.
_HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")


def disagreements(recipe: Block, curve: Curve) -> list[Finding]:
    model = recipe.block("model")
    identity = recipe.block("identity")
    statements = [
        (model, "path", curve.model),
        (model, "container", curve.image),
        (model, "precision", curve.precision),
        (identity.block("model"), "repo", curve.model),
        (identity.block("container"), "image", curve.image),
    ]
    roles = recipe.block("roles")
    for name in roles:
        args = roles.block(name).block("args")
        key = key_of(args, "model-path", "model")
        if _HUB_ID.fullmatch(args.text(key) or ""):
            statements.append((args, key, curve.model))

    findings = []
    for block, key, wanted in statements:
        stated = block.text(key)
        if stated is not None and _plain(stated) != _plain(wanted):
            claim = Claim(block, key, f"`{stated}`", f"`{wanted}`")
            findings.append(place_of(claim).error(RULE, difference(claim), "Remove it: the config says that."))
    return findings


def _plain(name: str) -> str:
    """srt-slurm puts `hf:` before a hub id, and pyxis has a `#` after an image's registry."""
    return name.removeprefix("hf:").replace("#", "/", 1)
