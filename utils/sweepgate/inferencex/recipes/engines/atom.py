"""ATOM."""

from sweepgate.config.master import Topology
from sweepgate.inferencex.recipes.blocks import Block, typed
from sweepgate.inferencex.recipes.engines.arguments import (
    as_json,
    flags,
    hyphenated,
    key_of,
    set_number,
    size_claim,
    switch_claim,
    take,
)
from sweepgate.inferencex.recipes.engines.protocol import HOST, Claim, Role, ServerCommand, Speculation

# srt-slurm knows no other for ATOM. It is a router, which one server can do without.
FRONTEND: str = "atomesh"
CONTEXT_KEYS: tuple[str, ...] = ("max-model-len",)
# These are about the transfer from prefill to decode workers, of which one node has none.
ENGINE_FIELDS: tuple[str, ...] = ("connector", "mooncake_protocol")
ROLE_FIELDS: tuple[str, ...] = ()
OURS_TO_SET: tuple[str, ...] = ()

_REFUSED = ("model", "host", "server-port", "tp", "tensor-parallel-size", "kv-transfer-config")
_CONNECTORS = "extra-kv-connectors"
_LENGTH = "spec-decode-acceptance-length"
LMCACHE_PORT = 8750


def claims(args: Block, topology: Topology) -> list[Claim]:
    """Its tensor-parallel size is the number of GPUs, and its experts are spread over all of them or not at all."""
    found = [
        switch_claim(args, topology.ep > 1, "enable-expert-parallel"),
        switch_claim(args, topology.dp_attn, "enable-dp-attention"),
        size_claim(args, topology.dcp_size, "decode-context-parallel-size"),
        # Either would multiply the GPUs that `-tp` takes.
        size_claim(args, 1, "data-parallel-size", "dp"),
        size_claim(args, 1, "pipeline-parallel-size", "pp"),
        Claim(args, "-tp", topology.gpus, topology.tp),
    ]
    if topology.ep > 1:
        found.append(Claim(args, "the expert-parallel size", topology.tp, topology.ep))
    return found


def speculation(args: Block) -> Speculation | None:
    method = (args.text("method") or "").lower()
    if not method:
        return None
    return Speculation(
        method,
        draft_length=args.number(key_of(args, "num-speculative-tokens")),
        draft_model=args.text(key_of(args, "draft-model")) or "",
        draft_sample="probabilistic" if method == "dspark" else None,
    )


def set_acceptance(role: Role, length: float | None) -> None:
    take(role.args, _LENGTH, "spec-decode-acceptance-rate")
    if length:
        set_number(role.args, _LENGTH, length)


def command(role: Role) -> ServerCommand:
    for key, value in role.args.items():
        if hyphenated(key) in _REFUSED and value is not None:
            remedy = f"Remove it. The config gives the model and the GPUs, and KV connectors go in `{_CONNECTORS}`."
            raise role.args.error(key, "cannot be set in an ATOM recipe", remedy)

    words = ["python3", "-m", "atom.entrypoints.openai_server", "--model", role.model]
    words += ["--host", HOST, "--server-port", str(role.port), "-tp", str(role.gpus)]
    words += _connector_words(role.args)
    # ATOM's own flags mix hyphens and underscores.
    words += flags(role.args, without=[_CONNECTORS], keep_spelling=True)
    name = role.args.text(key_of(role.args, "served-model-name"))
    return ServerCommand(words, name or role.model)


def _connector_words(args: Block) -> list[str]:
    connectors = []
    for written in args.blocks(key_of(args, _CONNECTORS)):
        connector = typed(written)
        if connector.get("kv_connector") == "lmcache_mp":
            stated = typed(written.block("kv_connector_extra_config"))
            connector["kv_connector_extra_config"] = {"lmcache.mp.port": LMCACHE_PORT} | stated
        connectors.append(connector)
    if not connectors:
        return []
    config = connectors[0] if len(connectors) == 1 else {"kv_connector": "multi", "connectors": connectors}
    return ["--kv-transfer-config", as_json(config)]
