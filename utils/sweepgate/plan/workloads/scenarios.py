"""Which workload each scenario of a config describes. A new kind of workload is listed here."""

from collections.abc import Callable
from typing import Any

from sweepgate.config.master import Scenario, SearchEntry
from sweepgate.config.runners import Hardware
from sweepgate.plan.workloads.agentic import Agentic
from sweepgate.plan.workloads.fixed_length import FixedLength
from sweepgate.plan.workloads.protocol import Workload

# Takes an item of the scenario's list, an entry of that item's search space, and the runner's hardware.
WorkloadReader = Callable[[Any, SearchEntry, Hardware], Workload]

WORKLOAD_READERS: dict[Scenario, WorkloadReader] = {
    "fixed-seq-len": FixedLength.from_config,
    "agentic-coding": Agentic.from_config,
}
