"""vLLM."""

from sweepgate.config.master import Topology
from sweepgate.inferencex.recipes.blocks import Block
from sweepgate.inferencex.recipes.engines.arguments import (
    as_json,
    flags,
    json_object,
    key_of,
    served_name,
    size_claim,
    switch_claim,
)
from sweepgate.inferencex.recipes.engines.protocol import HOST, Claim, Role, ServerCommand, Speculation

FRONTEND: str = "vllm"
CONTEXT_KEYS: tuple[str, ...] = ("max-model-len",)
# These choose how GPUs are named to the engine, and how several workers talk. One worker that has the job's GPUs to
# itself is the same with any of their values.
ENGINE_FIELDS: tuple[str, ...] = ("connector", "set_visible_devices", "set_cuda_visible_devices", "dp_launch_mode")
ROLE_FIELDS: tuple[str, ...] = ()
OURS_TO_SET: tuple[str, ...] = ("model", "host", "port", "headless", "master-addr", "nnodes", "node-rank", "connector")

_METHOD = "rejection_sample_method"
_LENGTH = "synthetic_acceptance_length"


def data_parallel_size(args: Block) -> int:
    return args.number(key_of(args, "data-parallel-size", "dp")) or 1


def claims(args: Block, topology: Topology) -> list[Claim]:
    """A config's `tp` counts the GPUs of all data-parallel ranks."""
    ranks = data_parallel_size(args)
    if topology.dp_attn and ranks > 1 and topology.tp % ranks == 0:
        wanted_ranks = ranks
    else:
        wanted_ranks = topology.tp if topology.dp_attn else 1
    return [
        size_claim(args, wanted_ranks, "data-parallel-size", "dp"),
        size_claim(args, topology.tp // wanted_ranks, "tensor-parallel-size", "tp"),
        switch_claim(args, topology.ep > 1, "enable-expert-parallel"),
        size_claim(args, topology.pp, "pipeline-parallel-size", "pp"),
        size_claim(args, topology.dcp_size, "decode-context-parallel-size", "dcp"),
        size_claim(args, topology.pcp_size, "prefill-context-parallel-size", "pcp"),
    ]


def speculation(args: Block) -> Speculation | None:
    key = key_of(args, "speculative-config")
    config = json_object(args, key) if args.get(key) else {}
    if not config:
        return None
    length = config.get("num_speculative_tokens")
    return Speculation(
        method=str(config.get("method", "")).lower(),
        draft_length=length if isinstance(length, int) else None,
        draft_model=str(config.get("model", "")),
        draft_sample=config.get("draft_sample_method"),
        draft_kv_cache_dtype=config.get("kv_cache_dtype"),
        verify=config.get(_METHOD),
        is_adaptive=config.get("enable_adaptive_verification") is True,
    )


def set_acceptance(role: Role, length: float | None) -> None:
    key = key_of(role.args, "speculative-config")
    if not role.args.get(key):
        return
    config = json_object(role.args, key)
    if length:
        config |= {_METHOD: "synthetic", _LENGTH: length}
    elif config.get(_METHOD) == "synthetic" or _LENGTH in config:
        config[_METHOD] = "block"
        config.pop(_LENGTH, None)
    else:
        return
    role.args[key] = as_json(config)


def command(role: Role) -> ServerCommand:
    name = served_name(role)
    words = ["vllm", "serve", role.model, "--served-model-name", name, "--host", HOST, "--port", str(role.port)]
    words += flags(role.args, without=OURS_TO_SET)
    return ServerCommand(words, name)
