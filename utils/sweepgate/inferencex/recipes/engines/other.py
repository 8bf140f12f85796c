"""Any server with OpenAI's routes, whose command the recipe gives in `engine.command`. srt-slurm has no such field."""

from sweepgate.config.master import Topology
from sweepgate.inferencex.recipes.blocks import Block
from sweepgate.inferencex.recipes.engines.arguments import flags
from sweepgate.inferencex.recipes.engines.protocol import HOST, Claim, Role, ServerCommand, Speculation

FRONTEND: str = ""
CONTEXT_KEYS: tuple[str, ...] = ()
ENGINE_FIELDS: tuple[str, ...] = ("command", "served_model_name")
ROLE_FIELDS: tuple[str, ...] = ()
OURS_TO_SET: tuple[str, ...] = ()


def claims(args: Block, topology: Topology) -> list[Claim]:
    """Its flags mean nothing to us. The recipe's labels vouch for the topology instead."""
    return []


def speculation(args: Block) -> Speculation | None:
    return None


def set_acceptance(role: Role, length: float | None) -> None:
    """Whatever the recipe sets stays."""


def command(role: Role) -> ServerCommand:
    written = role.engine.words("command")
    if not any("{port}" in word for word in written):
        raise role.engine.error("command", "does not tell the server its port", 'Add `--port, "{port}"`.')

    values = {"{model}": role.model, "{host}": HOST, "{port}": str(role.port)}
    words = []
    for word in written:
        for placeholder, value in values.items():
            word = word.replace(placeholder, value)
        words.append(word)
    words += flags(role.args, keep_spelling=True)
    return ServerCommand(words, role.engine.text("served_model_name") or role.model)
