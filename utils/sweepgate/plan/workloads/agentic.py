"""Replays of recorded coding-agent sessions."""

from decimal import Decimal
from typing import TYPE_CHECKING, ClassVar, Literal

from sweepgate.config.master import OffloadBackend, Scenario, Worker
from sweepgate.config.model import Model

if TYPE_CHECKING:
    from sweepgate.plan.curves import Curve


class Agentic(Model):
    kv_offloading: Literal["none", "dram"] = "none"
    kv_offload_backend: OffloadBackend | None = None
    dram_utilization: Decimal | None = None
    total_cpu_dram_gb: int = 0
    # Of one point, in seconds.
    duration: int = 3600

    scenario: ClassVar[Scenario] = "agentic-coding"
    name: ClassVar[str] = "agentic"
    max_model_len: ClassVar[int] = 0
    # The server's cache is what a replay measures, so every point starts with an empty one.
    shares_server: ClassVar[bool] = False

    @property
    def planned_seconds(self) -> int:
        return self.duration

    @property
    def offload_name(self) -> str:
        if self.kv_offload_backend:
            return f"kvdram-{self.kv_offload_backend.name}"
        return "kvnone"

    def script_variables(self) -> dict[str, object]:
        backend = self.kv_offload_backend
        return {
            "SCENARIO_TYPE": self.scenario,
            "SCENARIO_SUBDIR": "agentic/",
            "IS_AGENTIC": 1,
            "KV_OFFLOADING": self.kv_offloading,
            "KV_OFFLOAD_BACKEND": backend.name if backend else None,
            "KV_OFFLOAD_BACKEND_METADATA": backend,
            "TOTAL_CPU_DRAM_GB": self.total_cpu_dram_gb,
            "DURATION": self.duration,
            "AIPERF_FAILED_REQUEST_THRESHOLD": "0.10",
        }

    def experiment_name(self, curve: "Curve", conc: int) -> str:
        parts = [curve.model_prefix]
        if curve.topology:
            parts += [f"tp{curve.topology.tp}", f"conc{conc}", self.offload_name]
            if curve.spec_decoding != "none":
                parts.append(f"spec-{curve.spec_decoding}")
        else:
            for role, worker in curve.workers.items():
                parts.append(role[0] + _worker_name(worker))
            parts.append(f"conc{conc}")
            if self.kv_offload_backend:
                parts.append(self.offload_name)
        return "_".join(parts)


def _worker_name(worker: Worker) -> str:
    name = f"{worker.num_worker}x{worker.tp}"
    if worker.ep != 1:
        name += f"ep{worker.ep}"
    if worker.dp_attn:
        name += "dpa"
    return name
