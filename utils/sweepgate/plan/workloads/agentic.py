"""Replays of recorded coding-agent sessions."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Any, ClassVar, Self

from sweepgate.config.master import AgenticItem, OffloadBackend, Offloading, Scenario, SearchEntry, Worker
from sweepgate.config.model import Model
from sweepgate.config.runners import Hardware
from sweepgate.plan.workloads.protocol import EvalRules

if TYPE_CHECKING:
    from sweepgate.plan.curves import Curve

# InferenceX never offloads to more than 3 TB of a node's memory.
_MOST_DRAM_MIB = 2_861_022
_BYTES_PER_MIB = 2**20
_BYTES_PER_GB = 10**9

USUAL_SECONDS = 3600
# InferenceX's variable for a quick look, and how long that lasts.
FAST_VARIABLE = "AIPERF_EXPERIMENTAL_FAST"
_FAST_SECONDS = 1200
FAILED_SHARE_VARIABLE = "AIPERF_FAILED_REQUEST_THRESHOLD"
# How the harness's names for InferenceX's data sets begin.
LOADER_PREFIX = "semianalysis_cc_traces_weka"


class Agentic(Model):
    kv_offloading: Offloading = "none"
    kv_offload_backend: OffloadBackend | None = None
    dram_utilization: Decimal | None = None
    total_cpu_dram_gb: int = 0
    # The same for one decode worker. Only recipes are told it.
    decode_cpu_dram_gb: int | None = None
    # Of one point, in seconds.
    duration: int = USUAL_SECONDS
    # None leaves the choice to the script, and then to the model's prefix.
    traces: str | None = None

    scenario: ClassVar[Scenario] = "agentic-coding"
    name: ClassVar[str] = "agentic"
    max_model_len: ClassVar[int] = 0
    # The server's cache is what a replay measures, so every point starts with an empty one.
    shares_server: ClassVar[bool] = False
    has_sequence_lengths: ClassVar[bool] = False
    adapts_to_bounds: ClassVar[bool] = False
    eval_rules: ClassVar[EvalRules] = EvalRules(
        lowest_single_node_conc=1,
        separates_decoding_modes=False,
        includes_middle_conc=False,
        covers_all_multi_node_concs=False,
    )
    recipe_eval_rules: ClassVar[EvalRules] = replace(
        eval_rules,
        separates_decoding_modes=True,
        separates_images=True,
        evaluates_low_deployments=True,
        vendor_suites={"kimik3": "kimi_tool_call_schema_full", "minimaxm3": "minimax_m3_full"},
    )

    @classmethod
    def from_config(cls, item: AgenticItem, entry: SearchEntry, hardware: Hardware) -> Self:
        fields: dict[str, Any] = {"duration": item.duration, "traces": item.traces}
        if entry.kv_offloading != "none":
            fields |= {"kv_offloading": entry.kv_offloading, "kv_offload_backend": entry.kv_offload_backend}
        # A fork's own kind of offloading need not use host memory.
        if entry.kv_offloading != "none" and item.dram_utilization:
            server = entry.worker or entry.prefill or entry.topology()
            assert server  # config.consistency refuses a config without one
            fields["dram_utilization"] = item.dram_utilization
            fields["total_cpu_dram_gb"] = offload_memory_gb(server.gpus, item.dram_utilization, hardware)
            if entry.srt_recipe and entry.decode and entry.decode.num_worker:
                fields["decode_cpu_dram_gb"] = offload_memory_gb(entry.decode.gpus, item.dram_utilization, hardware)
        return cls(**fields)

    @property
    def planned_seconds(self) -> int:
        return self.duration

    def seconds_asked_by(self, variables: Mapping[str, str]) -> int:
        if variables.get(FAST_VARIABLE) == "1":
            return _FAST_SECONDS
        asked = variables.get("DURATION", "")
        return int(asked) if asked.isdecimal() else self.duration

    @property
    def offload_name(self) -> str:
        if self.kv_offload_backend:
            return f"kv{self.kv_offloading}-{self.kv_offload_backend.name}"
        return f"kv{self.kv_offloading}"

    def curve_fields(self) -> dict[str, Any]:
        return {"agentic": self}

    def id_parts(self) -> list[str]:
        if self.kv_offloading != "none":
            return [self.offload_name]
        return []

    def settings_not_in_id(self) -> dict[str, object]:
        settings: dict[str, object] = {}
        if self.kv_offload_backend:
            settings["offload-version"] = self.kv_offload_backend.version
        if self.dram_utilization:
            settings["dram-utilization"] = float(self.dram_utilization)
        if self.duration != USUAL_SECONDS:
            settings["duration"] = self.duration
        if self.traces:
            settings["traces"] = self.traces
        return settings

    def recipe_fields(self, curve: "Curve") -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if curve.workers:
            fields["disagg"] = curve.disagg
        fields |= self.as_data()
        # The recipe holds the memory that this share comes to, as `total-cpu-dram-gb`.
        fields.pop("dram-utilization", None)
        fields["scenario-type"] = self.scenario
        return fields

    def fingerprint_fields(self) -> dict[str, Any]:
        return {}

    def script_variables(self) -> dict[str, object]:
        backend = self.kv_offload_backend
        variables: dict[str, object] = {
            "SCENARIO_TYPE": self.scenario,
            "SCENARIO_SUBDIR": "agentic/",
            "IS_AGENTIC": 1,
            "KV_OFFLOADING": self.kv_offloading,
            "KV_OFFLOAD_BACKEND": backend.name if backend else None,
            "KV_OFFLOAD_BACKEND_METADATA": backend,
            "TOTAL_CPU_DRAM_GB": self.total_cpu_dram_gb,
            "DURATION": self.duration,
            FAILED_SHARE_VARIABLE: "0.10",
        }
        if self.decode_cpu_dram_gb:
            variables["DECODE_CPU_DRAM_GB"] = self.decode_cpu_dram_gb
        if self.traces:
            variables["TRACES"] = self.traces
        if self.traces and self.traces.startswith(LOADER_PREFIX):
            variables["WEKA_LOADER_OVERRIDE"] = self.traces
        return variables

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
            if self.kv_offloading != "none":
                parts.append(self.offload_name)
        return "_".join(parts)


def offload_memory_gb(server_gpus: int, utilization: Decimal, hardware: Hardware) -> int:
    """The host memory that one server may offload its KV cache to, in whole gigabytes.

    A server gets the same share of a node's memory as it has of the node's GPUs, and at most one node's.
    The arithmetic is exact, because the result is part of the fingerprint and a float could round it differently.
    """
    assert hardware.gpus_per_node and hardware.available_cpu_dram_mib  # see config.consistency
    node_bytes = min(hardware.available_cpu_dram_mib, _MOST_DRAM_MIB) * _BYTES_PER_MIB
    gpus_on_node = min(server_gpus, hardware.gpus_per_node)
    share_of_node = Fraction(gpus_on_node, hardware.gpus_per_node)
    server_bytes = node_bytes * Fraction(utilization) * share_of_node
    return server_bytes // _BYTES_PER_GB


def _worker_name(worker: Worker) -> str:
    """Such as `2x8ep8dpa` for two workers with `tp` 8, `ep` 8 and `dp-attn`."""
    name = f"{worker.num_worker}x{worker.tp}"
    if worker.ep != 1:
        name += f"ep{worker.ep}"
    if worker.dp_attn:
        name += "dpa"
    if worker.dwdp_size:
        name += f"dwdp{worker.dwdp_size}"
    return name
