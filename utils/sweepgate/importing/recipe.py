"""Another project's benchmark in a neutral form, which every importer reads into."""

import re
from dataclasses import dataclass, field
from typing import Any

from sweepgate.importing.flags import Engine, Flag, Topology, group_flags, read_topology

# The concurrencies to measure, by input and output length.
Workloads = dict[tuple[int, int], list[int]]


@dataclass
class Recipe:
    """One server and what to measure on it: either `workloads` or `accuracy`. It becomes a config and a script."""

    key: str
    # What the other project calls it.
    title: str
    engine: Engine
    model: str
    runner: str
    # The server's.
    arguments: list[str]
    env: dict[str, str]
    workloads: Workloads = field(default_factory=dict)
    client_options: list[str] = field(default_factory=list)
    # The config's `accuracy` section, in the order in which it is written.
    accuracy: dict[str, Any] | None = None
    # A phrase for each thing that could not be carried over.
    losses: list[str] = field(default_factory=list)

    @property
    def script_path(self) -> str:
        return f"benchmarks/single_node/imported/{self.key}.sh"

    @property
    def flags(self) -> list[Flag]:
        return group_flags(self.arguments)

    @property
    def point_count(self) -> int:
        return sum(len(concurrencies) for concurrencies in self.workloads.values())

    def topology(self) -> Topology:
        """Raises ValueError if a size among the arguments is no number."""
        return read_topology(self.engine, self.flags)


def slug(text: str) -> str:
    """A name that suits a config key or a file: `Qwen3.5 (TP 8)` becomes `qwen3.5-tp-8`."""
    dashed = re.sub(r"[^a-z0-9.]+", "-", text.lower())
    return dashed.strip("-.")
