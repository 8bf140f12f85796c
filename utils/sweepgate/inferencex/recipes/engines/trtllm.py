"""TensorRT-LLM, whose arguments are a file. `trtllm-serve` starts its own ranks, so it needs no MPI launcher."""

import yaml

from sweepgate.config.master import Topology
from sweepgate.inferencex.recipes.blocks import Block, typed
from sweepgate.inferencex.recipes.engines.arguments import key_of, size_claim, switch_claim
from sweepgate.inferencex.recipes.engines.protocol import HOST, Claim, Role, ServerCommand, Speculation

FRONTEND: str = "trtllm_serve"
CONTEXT_KEYS: tuple[str, ...] = ("max_seq_len", "max_num_tokens")
ENGINE_FIELDS: tuple[str, ...] = ("served_model_name",)
ROLE_FIELDS: tuple[str, ...] = ("extra_args",)
OURS_TO_SET: tuple[str, ...] = ()

_SIZES = ("tensor_parallel_size", "moe_expert_parallel_size", "pipeline_parallel_size")
# In `extra_args`, these would replace what was compared with the config, or what we set.
_NOT_EXTRA = (
    *_SIZES,
    *("tp_size", "ep_size", "pp_size", "context_parallel_size", "cp_size", "enable_attention_dp"),
    *("config", "extra_llm_api_options", "host", "port"),
)
_ACCEPTED_DRAFTS = "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS"


def claims(args: Block, topology: Topology) -> list[Claim]:
    return [
        size_claim(args, topology.tp, "tensor_parallel_size"),
        size_claim(args, topology.ep, "moe_expert_parallel_size"),
        size_claim(args, topology.pp, "pipeline_parallel_size"),
        size_claim(args, topology.pcp_size, "context_parallel_size"),
        switch_claim(args, topology.dp_attn, "enable_attention_dp"),
        Claim(args, "the decode context-parallel size", 1, topology.dcp_size),
    ]


def speculation(args: Block) -> Speculation | None:
    config = args.block("speculative_config")
    if not config:
        return None
    method = (config.text("decoding_type") or "").lower()
    length = config.number("max_draft_len") or config.number("num_nextn_predict_layers")
    return Speculation(method, length, config.text("speculative_model") or "")


def set_acceptance(role: Role, length: float | None) -> None:
    role.env.pop(_ACCEPTED_DRAFTS, None)
    if length:
        role.env[_ACCEPTED_DRAFTS] = f"{length - 1:g}"  # the length counts the model's own token too


def command(role: Role) -> ServerCommand:
    file = f"{role.folder}/trtllm.yaml"
    words = ["trtllm-serve", role.model, "--host", HOST, "--port", str(role.port)]
    for size in _SIZES:
        words += [f"--{size}", str(role.args.number(key_of(role.args, size)) or 1)]
    words += ["--config", file]
    name = role.engine.text("served_model_name")
    if name:
        words += ["--served_model_name", name]
    words += _extra_words(role.written)
    return ServerCommand(words, name or role.model, {file: yaml.safe_dump(typed(role.args))})


def _extra_words(role: Block) -> list[str]:
    words = role.words("extra_args")
    for word in words:
        flag = word.partition("=")[0]
        if flag.startswith("--") and flag.removeprefix("--") in _NOT_EXTRA:
            remedy = "State the server's settings in `args`. sweepgate chooses where it listens."
            raise role.error("extra_args", f"cannot hold `{flag}`", remedy)
    return words
