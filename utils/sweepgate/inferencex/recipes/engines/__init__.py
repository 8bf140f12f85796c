"""The engines that a recipe can start. Each is a module behind `protocol.Engine`."""

from sweepgate.inferencex.recipes.blocks import Block
from sweepgate.inferencex.recipes.engines import atom, other, sglang, trtllm, vllm
from sweepgate.inferencex.recipes.engines.protocol import Engine

_ENGINES: dict[str, Engine] = {"sglang": sglang, "vllm": vllm, "atom": atom, "trtllm": trtllm}
OTHER: Engine = other


def engine_name(framework: str) -> str:
    """A framework's name can hold more than its engine, as `dynamo-trt` and `sglang-disagg` do."""
    for word in framework.split("-"):
        if word == "trt":
            return "trtllm"
        if word in _ENGINES:
            return word
    return framework


def engine_block(recipe: Block) -> Block:
    """The recipe's `engine`, which may be just the name of its `type`."""
    if not isinstance(recipe.get("engine"), str):
        return recipe.block("engine")
    place = recipe.place_of("engine")
    block = Block(place)
    block.put("type", recipe["engine"], place)
    return block


def engine_of(recipe: Block, framework: str) -> Engine | None:
    """None if we do not know the engine, and the recipe gives no command for it; or if its roles have their own."""
    roles = recipe.block("roles")
    if len(roles) > 1 and any(roles.block(name).get("engine") for name in roles):
        return None
    block = engine_block(recipe)
    if block.get("command"):
        return OTHER
    return _ENGINES.get(block.text("type") or engine_name(framework))
