"""What differs between engines in a recipe: which of its arguments say what, and the command that they make."""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from sweepgate.config.master import Topology
from sweepgate.inferencex.recipes.blocks import Block

# The client runs on the server's own node, so nobody else need reach the server.
HOST = "127.0.0.1"


class Claim(NamedTuple):
    """What a recipe says of one setting, and what the config's entry says."""

    block: Block
    key: str
    stated: object
    wanted: object


class Speculation(NamedTuple):
    method: str
    # How many tokens are drafted at a time, if the recipe says so.
    draft_length: int | None
    draft_model: str = ""
    # What else chooses among the measured acceptance lengths.
    draft_sample: str | None = None
    draft_kv_cache_dtype: str | None = None
    verify: str | None = None
    # The engine varies the draft's length, so that no measured length applies.
    is_adaptive: bool = False


@dataclass
class Role:
    """A recipe's worker for one point. An engine's functions edit `args` and `env`."""

    # `roles.agg` as it is written, and the recipe's `engine` as a mapping.
    written: Block
    engine: Block
    args: Block
    env: dict[str, str]
    # What the engine loads, and the config's name for it.
    model: str
    model_id: str
    gpus: int
    port: int
    # The folder in which a file for the engine may be put.
    folder: str


@dataclass(frozen=True)
class ServerCommand:
    words: list[str]
    # The name that requests must give.
    served_name: str
    # By path: the files that the command names, and that must be written first.
    files: dict[str, str] = field(default_factory=dict)


class Engine(Protocol):
    # The `frontend.type` by which the client talks to the engine itself.
    FRONTEND: str
    # The arguments that limit the context. An eval sets them.
    CONTEXT_KEYS: tuple[str, ...]
    # Its own fields in `engine` and in `roles.agg`.
    ENGINE_FIELDS: tuple[str, ...]
    ROLE_FIELDS: tuple[str, ...]
    # The arguments that are left out of its command, as srt-slurm leaves them out.
    OURS_TO_SET: tuple[str, ...]

    def claims(self, args: Block, topology: Topology) -> list[Claim]:
        """How the arguments spread the model over the GPUs."""

    def speculation(self, args: Block) -> Speculation | None: ...

    def set_acceptance(self, role: Role, length: float | None) -> None:
        """Have the engine simulate this acceptance length. With None it verifies for real, whatever the recipe says."""

    def command(self, role: Role) -> ServerCommand: ...
