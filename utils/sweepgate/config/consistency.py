"""What the parts of a config, and its runner, demand of each other."""

from collections.abc import Iterator

from sweepgate.config.master import AgenticItem, Config, FixedItem, Parallelism, SearchEntry
from sweepgate.config.model import Fault
from sweepgate.config.runners import Hardware


def config_faults(config: Config, hardware: Hardware | None) -> Iterator[Fault]:
    if not config.multinode:
        for name, value in (("disagg", config.disagg), ("kv-p2p-transfer", config.kv_p2p_transfer)):
            if value:
                yield Fault("needs `multinode: true`", "Set that, or remove this field.", name)
    if config.seq_len_configs and config.scenarios and config.scenarios.fixed_seq_len:
        yield Fault("repeats `scenarios.fixed-seq-len`", "Move its items there.", "seq-len-configs")
    if not any(config.items()) and (config.multinode or not config.accuracy):
        yield Fault("there is nothing to measure", "Add a `fixed-seq-len` or `agentic-coding` item.", "scenarios")
    if config.accuracy:
        for fault in _size_faults(config.accuracy.tp * config.accuracy.pp * config.accuracy.pcp_size, config, hardware):
            yield Fault(str(fault), fault.remedy, "accuracy", *fault.path, rule=fault.rule)
    for path, item, entry in config.entries():
        layout = _multi_node_faults(entry) if config.multinode else _single_node_faults(entry, config, hardware)
        for fault in (*layout, *_repeats(entry, config), *_offload_faults(entry, item, config, hardware)):
            yield Fault(str(fault), fault.remedy, *path, *fault.path, rule=fault.rule)


def _single_node_faults(entry: SearchEntry, config: Config, hardware: Hardware | None) -> Iterator[Fault]:
    if entry.prefill or entry.decode or entry.kv_p2p_transfer:
        name = "prefill" if entry.prefill else "decode" if entry.decode else "kv-p2p-transfer"
        yield Fault("needs `multinode: true` on the config", "Set that, or remove this field.", name)
    elif entry.tp is None:
        yield Fault("this field is missing or empty", "Add it, with a value.", "tp")
    else:
        if entry.tp % entry.dcp_size:
            yield Fault(f"{entry.dcp_size} does not divide `tp`, {entry.tp}", "Use a divisor.", "dcp-size")
        yield from _size_faults(entry.tp * entry.pp * entry.pcp_size, config, hardware)


def _size_faults(gpus: int, config: Config, hardware: Hardware | None) -> Iterator[Fault]:
    if hardware and hardware.gpus_per_node and gpus > hardware.gpus_per_node:
        message = f"needs {gpus} GPUs, but a `{config.runner}` node has {hardware.gpus_per_node}"
        yield Fault(message, "Lower tp, pp or pcp-size, or make the config multi-node.", "tp", rule="too-many-gpus")


def _multi_node_faults(entry: SearchEntry) -> Iterator[Fault]:
    for name in sorted(entry.model_fields_set & {"tp", *Parallelism.model_fields}):
        yield Fault(
            "has no effect in a multi-node entry", "Move it into `prefill` and `decode`.", name.replace("_", "-")
        )
    for role, worker in (("prefill", entry.prefill), ("decode", entry.decode)):
        if worker is None:
            yield Fault("a multi-node entry needs this field", "Add it, or set `multinode: false`.", role)
        elif worker.tp % worker.dcp_size:
            yield Fault(f"{worker.dcp_size} does not divide `tp`, {worker.tp}", "Use a divisor.", role, "dcp-size")
    if entry.prefill and not entry.prefill.num_worker:
        yield Fault("prefill needs at least one worker", "Raise it.", "prefill", "num-worker")
    if entry.prefill and entry.decode and bool(entry.prefill.hardware) != bool(entry.decode.hardware):
        role = "prefill" if entry.prefill.hardware else "decode"
        yield Fault("is set for one role only", "Set it for both roles or neither.", role, "hardware")


def _repeats(entry: SearchEntry, config: Config) -> Iterator[Fault]:
    if entry.router and config.router:
        yield Fault("is set on the config too", "Keep one.", "router")
    if entry.kv_p2p_transfer and config.kv_p2p_transfer:
        yield Fault("is set on the config too", "Keep one.", "kv-p2p-transfer")


def _offload_faults(
    entry: SearchEntry, item: FixedItem | AgenticItem, config: Config, hardware: Hardware | None
) -> Iterator[Fault]:
    if entry.kv_offloading == "none":
        return
    if not isinstance(item, AgenticItem):
        yield Fault("only agentic entries can offload", "Remove it.", "kv-offloading")
    elif item.dram_utilization is None:
        yield Fault("`dram` needs `dram-utilization`", "Add it beside `search-space`.", "kv-offloading")
    elif hardware is None:
        return
    elif not ((node := hardware.gpus_per_node) and hardware.available_cpu_dram_mib):
        remedy = "Give it `gpus-per-node` and `available-cpu-dram-mib` under `hardware` in runners.yaml."
        yield Fault(f"the memory of `{config.runner}` is not known", remedy, "kv-offloading")
    elif entry.prefill and node % entry.prefill.gpus and entry.prefill.gpus % node:
        message = f"workers of {entry.prefill.gpus} GPUs do not tile nodes of {node}"
        yield Fault(message, "Use a divisor or a multiple of the node's GPUs.", "prefill")
