"""What the parts of a config, and its runner, demand of each other.

Each function gives faults whose paths start at the part that it looks at. Its caller puts that part's path in front.
"""

from collections.abc import Iterator

from sweepgate.config.master import ROLES, AgenticItem, Config, FixedItem, SearchEntry, Topology, Worker
from sweepgate.config.model import Fault
from sweepgate.config.own_fields import overridden_own_fields
from sweepgate.config.runners import Hardware

_SET_OR_REMOVE = "Set that, or remove this field."
_TOPOLOGY_FIELDS = frozenset(Topology.model_fields)
# How multi-node configs named their recipes before `srt-recipe`.
_RECIPE_SETTINGS = ("CONFIG_FILE", "EVAL_CONFIG_FILE")


def config_faults(config: Config, hardware: Hardware | None, *, has_unsupported: bool = False) -> Iterator[Fault]:
    """Every contradiction in a config whose fields are each valid. Without `hardware`, any node is large enough."""
    yield from _top_level_faults(config, has_unsupported)
    yield from _recipe_faults(config, has_unsupported)
    yield from overridden_own_fields(config)

    accuracy = config.accuracy
    if accuracy:
        gpus = accuracy.tp * accuracy.pp * accuracy.pcp_size
        for fault in _node_size_faults(gpus, config.runner, hardware):
            yield fault.under("accuracy")

    for path, item, entry in config.entries():
        for fault in _entry_faults(entry, item, config, hardware):
            yield fault.under(*path)


def _top_level_faults(config: Config, has_unsupported: bool) -> Iterator[Fault]:
    if not config.multinode:
        if config.disagg:
            yield Fault("needs `multinode: true`", _SET_OR_REMOVE, "disagg")
        if config.kv_p2p_transfer:
            yield Fault("needs `multinode: true`", _SET_OR_REMOVE, "kv-p2p-transfer")

    if config.seq_len_configs and config.scenarios and config.scenarios.fixed_seq_len:
        yield Fault("repeats `scenarios.fixed-seq-len`", "Move its items there.", "seq-len-configs")

    has_workload = any(config.workload_items())
    # `accuracy` describes a server of its own only for a single node.
    has_standalone_eval = config.accuracy is not None and not config.multinode
    if not has_workload and not has_standalone_eval and not has_unsupported:
        yield Fault("there is nothing to measure", "Add a `fixed-seq-len` or `agentic-coding` item.", "scenarios")


def _recipe_faults(config: Config, has_unsupported: bool) -> Iterator[Fault]:
    """A config has a recipe for every entry, or a script for all."""
    entries = list(config.entries())
    names_recipes = any(entry.srt_recipe or entry.eval_srt_recipe for _, _, entry in entries)
    if not names_recipes and not config.srt_recipe_dir:
        return

    for field, value in {"script": config.script, "driver": config.driver}.items():
        if value:
            yield Fault("cannot be combined with recipes", "Remove it, or the config's `srt-recipe` fields.", field)
    if config.accuracy and not entries and not has_unsupported:
        yield Fault("no entry names a recipe", "Add a workload whose entries have `srt-recipe`.", "srt-recipe-dir")

    for path, _, entry in entries:
        if not entry.srt_recipe:
            remedy = "A config with recipes needs one in every entry."
            yield Fault("this field is missing or empty", remedy, *path, "srt-recipe")
        for field, worker in entry.written_workers().items():
            for index, setting in enumerate(worker.additional_settings or ()):
                name = setting.partition("=")[0]
                if name in _RECIPE_SETTINGS:
                    message = f"{name} names a recipe beside `srt-recipe`"
                    yield Fault(message, "Remove it.", *path, field, "additional-settings", index)


def _entry_faults(
    entry: SearchEntry,
    item: FixedItem | AgenticItem,
    config: Config,
    hardware: Hardware | None,
) -> Iterator[Fault]:
    if config.multinode:
        yield from _multi_node_faults(entry, config.disagg)
    else:
        yield from _single_node_faults(entry, config.runner, hardware)

    if entry.router and config.router:
        yield Fault("is set on the config too", "Keep one.", "router")
    if entry.kv_p2p_transfer and config.kv_p2p_transfer:
        yield Fault("is set on the config too", "Keep one.", "kv-p2p-transfer")

    if entry.kv_offloading != "none":
        yield from _offloading_faults(entry, item, config.runner, hardware)


def _single_node_faults(entry: SearchEntry, runner: str, hardware: Hardware | None) -> Iterator[Fault]:
    multi_node_field = _first_multi_node_field(entry)
    if multi_node_field:
        yield Fault("needs `multinode: true` on the config", _SET_OR_REMOVE, multi_node_field)
        return
    topology = entry.topology()
    if topology is None:
        yield Fault("this field is missing or empty", "Add it, with a value.", "tp")
        return

    yield from _size_faults(topology)
    field = "gpus-per-worker" if topology.gpus_per_worker else "tp"
    yield from _node_size_faults(topology.gpus, runner, hardware, field)


def _first_multi_node_field(entry: SearchEntry) -> str | None:
    for name in ("prefill", "decode", "worker", "kv_p2p_transfer", "num_nodes", "eval_srt_recipe"):
        if getattr(entry, name):
            return name.replace("_", "-")
    return None


def _node_size_faults(gpus: int, runner: str, hardware: Hardware | None, field: str = "tp") -> Iterator[Fault]:
    if hardware is None or hardware.gpus_per_node is None:
        return
    if gpus > hardware.gpus_per_node:
        message = f"needs {gpus} GPUs, but a `{runner}` node has {hardware.gpus_per_node}"
        sizes = "tp, pp or pcp-size" if field == "tp" else field
        remedy = f"Lower {sizes}, or make the config multi-node."
        yield Fault(message, remedy, field, rule="too-many-gpus")


def _multi_node_faults(entry: SearchEntry, is_disaggregated: bool) -> Iterator[Fault]:
    blocks = "`worker`" if entry.worker else "`prefill` and `decode`"
    for name in sorted(entry.model_fields_set & _TOPOLOGY_FIELDS):
        field = name.replace("_", "-")
        yield Fault("has no effect in a multi-node entry", f"Move it into {blocks}.", field)

    if entry.worker:
        yield from _aggregated_faults(entry, is_disaggregated)
    else:
        yield from _role_faults(entry)
    for field, worker in entry.written_workers().items():
        for fault in (*_size_faults(worker), *_dwdp_faults(worker, field)):
            yield fault.under(field)

    if entry.cpu_power and not entry.power:
        yield Fault("needs `power: true`", _SET_OR_REMOVE, "cpu-power")


def _aggregated_faults(entry: SearchEntry, is_disaggregated: bool) -> Iterator[Fault]:
    if is_disaggregated:
        yield Fault("cannot be combined with `disagg: true`", "Write `prefill` and `decode`.", "worker")
    for role in ROLES:
        if role in entry.written_workers():
            yield Fault("cannot be combined with `worker`", "Keep `worker`, or `prefill` and `decode`.", role)


def _role_faults(entry: SearchEntry) -> Iterator[Fault]:
    for role in ROLES:
        if role not in entry.written_workers():
            yield Fault("a multi-node entry needs this field", "Add it, or set `multinode: false`.", role)
    if entry.num_nodes:
        yield Fault("goes only with `worker`", "Remove it.", "num-nodes")

    prefill = entry.prefill
    decode = entry.decode
    if prefill and prefill.num_worker == 0:
        yield Fault("prefill needs at least one worker", "Raise it.", "prefill", "num-worker")
    if prefill and decode and bool(prefill.hardware) != bool(decode.hardware):
        role = "prefill" if prefill.hardware else "decode"
        yield Fault("is set for one role only", "Set it for both roles or neither.", role, "hardware")


def _size_faults(topology: Topology) -> Iterator[Fault]:
    if topology.tp % topology.dcp_size != 0:
        yield Fault(f"{topology.dcp_size} does not divide `tp`, {topology.tp}", "Use a divisor.", "dcp-size")
    if topology.gpus < topology.tp:
        yield Fault(f"{topology.gpus} is below `tp`, {topology.tp}", "Raise it, or remove it.", "gpus-per-worker")


def _dwdp_faults(worker: Worker, field: str) -> Iterator[Fault]:
    if worker.dwdp_size in (None, 1):
        return
    if field != "prefill":
        yield Fault("only `prefill` can have it above 1", "Remove it.", "dwdp-size")
        return
    in_use = {
        "tp": worker.tp > 1,
        "ep": worker.ep > 1,
        "pp": worker.pp > 1,
        "dcp-size": worker.dcp_size > 1,
        "pcp-size": worker.pcp_size > 1,
        "dp-attn": worker.dp_attn,
    }
    for name, is_in_use in in_use.items():
        if is_in_use:
            remedy = "Set the worker's other sizes to 1, and `dp-attn` to false."
            yield Fault(f"cannot be combined with `{name}`", remedy, "dwdp-size")


def _offloading_faults(
    entry: SearchEntry,
    item: FixedItem | AgenticItem,
    runner: str,
    hardware: Hardware | None,
) -> Iterator[Fault]:
    """A server gets the share of a node's memory that it has of the node's GPUs, so that share must be known."""
    if not isinstance(item, AgenticItem):
        yield Fault("only agentic entries can offload", "Remove it.", "kv-offloading")
        return
    if item.dram_utilization is None:
        # A script is told how much memory it may use. A recipe can state its pool's size itself.
        if entry.kv_offloading == "dram" and not entry.srt_recipe:
            yield Fault("`dram` needs `dram-utilization`", "Add it beside `search-space`.", "kv-offloading")
        return
    if hardware is None:
        return

    node_gpus = hardware.gpus_per_node
    if not node_gpus or not hardware.available_cpu_dram_mib:
        remedy = "Give it `gpus-per-node` and `available-cpu-dram-mib` in runners.yaml, under `clusters` or `hardware`."
        yield Fault(f"the memory of `{runner}` is not known", remedy, "kv-offloading")
        return
    worker = entry.worker or entry.prefill
    if worker and not _tiles_nodes(worker.gpus, node_gpus):
        message = f"workers of {worker.gpus} GPUs do not tile nodes of {node_gpus}"
        field = "worker" if entry.worker else "prefill"
        yield Fault(message, "Use a divisor or a multiple of the node's GPUs.", field)


def _tiles_nodes(worker_gpus: int, node_gpus: int) -> bool:
    """Whether whole workers fill a node, or a worker fills whole nodes."""
    return node_gpus % worker_gpus == 0 or worker_gpus % node_gpus == 0
