"""The one expansion of a config's search space."""

from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction

from sweepgate.base import limits
from sweepgate.base.findings import InputError
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import SCENARIOS, AgenticItem, Config, FixedItem, Parallelism, Scenario, SearchEntry
from sweepgate.config.runners import Hardware
from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.ids import name_curves
from sweepgate.plan.workloads.agentic import Agentic

# InferenceX never offloads to more than 3 TB of a node's memory.
_MOST_DRAM_MIB = 2_861_022


def expand(catalog: Catalog, keys: Iterable[str], scenarios: Iterable[Scenario] = SCENARIOS) -> list[Slice]:
    """One slice for each search-space entry of the configs, in file order."""
    keys, wanted = list(keys), set(scenarios)
    refuse_too_many(catalog, keys)
    slices = []
    for key in keys:
        config = catalog.configs[key]
        entries = list(config.entries())
        hardware = catalog.runners.hardware_of(config.runner)
        curves = name_curves([_curve(key, config, item, entry, hardware) for _, item, entry in entries], config.env)
        for curve, (path, _, entry) in zip(curves, entries, strict=True):
            if curve.workload.scenario in wanted:
                slices.append(Slice(curve, _concs(entry), catalog.place(key, *path), _range_ends(entry)))
    return slices


def accuracy_only_slice(catalog: Catalog, key: str) -> Slice:
    """What a config with `accuracy` and no workloads is evaluated on: a server sized for 8k1k."""
    config = catalog.configs[key]
    assert config.accuracy
    layout = config.accuracy.model_dump(include={"tp", "spec_decoding", *Parallelism.model_fields})
    entry = SearchEntry.model_validate(layout | {"conc-list": [config.accuracy.conc]})
    item = FixedItem(isl=8192, osl=1024, search_space=(entry,))
    [curve] = name_curves([_curve(key, config, item, entry, Hardware())], config.env)
    return Slice(curve, _concs(entry), catalog.place(key, "accuracy"))


def stepped(start: int, end: int, factor: int = 2) -> tuple[int, ...]:
    concs = []
    while start < end:
        concs.append(start)
        start *= factor
    return (*concs, end)


def one_per_row(slices: Iterable[Slice]) -> list[Slice]:
    """Cut slices as matrix rows are cut: by concurrency, except that a fixed-length deployment keeps its list."""
    rows = []
    for whole in slices:
        together = whole.curve.workers and not whole.curve.agentic
        groups = [whole.concs] if together else [(conc,) for conc in whole.concs]
        rows += [replace(whole, concs=concs) for concs in groups if concs]
    return rows


def _range_ends(entry: SearchEntry) -> tuple[int, int] | None:
    return (entry.conc_start, entry.conc_end) if entry.conc_start and entry.conc_end else None


def _concs(entry: SearchEntry) -> tuple[int, ...]:
    ends = _range_ends(entry)
    return stepped(*ends) if ends else entry.conc_list or ()


def refuse_too_many(catalog: Catalog, keys: list[str]) -> None:
    points = 0
    for key in keys:
        points += sum(len(_concs(entry)) for _, _, entry in catalog.configs[key].entries())
        if points > limits.POINTS:
            message = f"{key}: the selection is over the limit of {limits.POINTS:,} points"
            raise InputError(
                catalog.place(key).error("limit", message, "Select fewer configs, or shorten their lists.")
            )


def _curve(key: str, config: Config, item: FixedItem | AgenticItem, entry: SearchEntry, hardware: Hardware) -> Curve:
    isl, osl = (item.isl, item.osl) if isinstance(item, FixedItem) else (0, 0)
    return Curve(
        config_key=key,
        image=config.image,
        model=config.model,
        model_prefix=config.model_prefix,
        precision=config.precision,
        framework=config.framework,
        runner=config.runner,
        isl=isl,
        osl=osl,
        agentic=_agentic(item, entry, hardware) if isinstance(item, AgenticItem) else None,
        topology=entry.topology(),
        prefill=entry.prefill,
        decode=entry.decode,
        disagg=config.disagg,
        spec_decoding=entry.spec_decoding,
        router=config.router or entry.router,
        kv_p2p_transfer=config.kv_p2p_transfer or entry.kv_p2p_transfer,
        script=config.script,
        env={**(config.env or {}), **(entry.env or {})} or None,
        accuracy=config.accuracy,
    )


def _agentic(item: AgenticItem, entry: SearchEntry, hardware: Hardware) -> Agentic:
    if entry.kv_offloading == "none":
        return Agentic()
    server, node = entry.prefill or entry.topology(), hardware.gpus_per_node
    assert server and node and hardware.available_cpu_dram_mib and item.dram_utilization  # see config.consistency
    node_bytes = min(hardware.available_cpu_dram_mib, _MOST_DRAM_MIB) * 2**20
    share = Fraction(item.dram_utilization) * min(server.gpus, node) / node
    return Agentic(
        kv_offloading="dram",
        kv_offload_backend=entry.kv_offload_backend,
        dram_utilization=item.dram_utilization,
        total_cpu_dram_gb=node_bytes * share // 10**9,
    )
