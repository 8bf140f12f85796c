"""SGLang."""

from sweepgate.config.master import Topology
from sweepgate.inferencex.recipes.blocks import Block
from sweepgate.inferencex.recipes.engines.arguments import flags, key_of, served_name, size_claim, switch_claim
from sweepgate.inferencex.recipes.engines.protocol import HOST, Claim, Role, ServerCommand, Speculation

FRONTEND: str = "sglang"
CONTEXT_KEYS: tuple[str, ...] = ("context-length",)
ENGINE_FIELDS: tuple[str, ...] = ()
ROLE_FIELDS: tuple[str, ...] = ()
# Without `--nccl-port`, SGLang finds a free one.
OURS_TO_SET: tuple[str, ...] = ("model-path", "model", "host", "port", "nccl-port")

_LENGTH_VARIABLE = "SGLANG_SIMULATE_ACC_LEN"
_SIMULATION = {"SGLANG_SIMULATE_ACC_METHOD": "match-expected", "SGLANG_SIMULATE_ACC_TOKEN_MODE": "real-draft-token"}


def claims(args: Block, topology: Topology) -> list[Claim]:
    return [
        size_claim(args, topology.tp, "tensor-parallel-size", "tp-size", "tp"),
        size_claim(args, topology.ep, "expert-parallel-size", "ep-size", "ep"),
        switch_claim(args, topology.dp_attn, "enable-dp-attention"),
        size_claim(args, topology.tp if topology.dp_attn else 1, "data-parallel-size", "dp-size", "dp"),
        size_claim(args, topology.pp, "pipeline-parallel-size", "pp-size"),
        size_claim(args, topology.dcp_size, "decode-context-parallel-size", "dcp-size"),
        size_claim(args, topology.pcp_size, "prefill-context-parallel-size"),
    ]


def speculation(args: Block) -> Speculation | None:
    algorithm = args.text(key_of(args, "speculative-algorithm", "speculative-algo"))
    if not algorithm:
        return None
    method = algorithm.lower()
    if method == "dflash":
        # Its block holds the current token too.
        block_size = args.number(key_of(args, "speculative-num-draft-tokens"))
        length = block_size - 1 if block_size else None
    elif method == "dspark":
        length = args.number(key_of(args, "speculative-dspark-block-size"))
    else:
        length = args.number(key_of(args, "speculative-num-steps"))
    draft_model = args.text(key_of(args, "speculative-draft-model-path")) or ""
    verify = "block" if args.switch(key_of(args, "speculative-use-block-verification")) else None
    return Speculation(method, length, draft_model, verify=verify)


def set_acceptance(role: Role, length: float | None) -> None:
    for name in (_LENGTH_VARIABLE, *_SIMULATION):
        role.env.pop(name, None)
    if length:
        role.env |= {_LENGTH_VARIABLE: f"{length:g}"} | _SIMULATION


def command(role: Role) -> ServerCommand:
    name = served_name(role)
    words = ["python3", "-m", "sglang.launch_server", "--model-path", role.model, "--served-model-name", name]
    words += ["--host", HOST, "--port", str(role.port)]
    words += flags(role.args, without=OURS_TO_SET)
    return ServerCommand(words, name)
