from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from sweepgate.base.process import Command

# Where containers find the model cache. InferenceX's scripts expect this.
CONTAINER_CACHE = "/mnt/hf_hub_cache/"


class Node(NamedTuple):
    name: str
    address: str


@dataclass(frozen=True)
class Start:
    """One run of a script."""

    root: Path
    script: str
    image: str
    variables: dict[str, str]
    node: Node
    gpus: int


class Backend(Protocol):
    def nodes(self) -> list[Node]:
        """The machines that this job holds. The first is this one."""

    def fetch(self, image: str, node: Node) -> Command | None:
        """Gets the image onto the node. Its last line of output names exactly what `start` will be given."""

    def start(self, start: Start) -> Command:
        """Runs the script."""
