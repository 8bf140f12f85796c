"""The selections of InferenceX's `generate_sweep_configs.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sweepgate.base.findings import did_you_mean, usage_error
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import SCENARIOS, Scenario
from sweepgate.plan.curves import Slice
from sweepgate.plan.expand import expand, one_per_row, stepped
from sweepgate.plan.ids import readable_id


@dataclass(frozen=True)
class Request:
    """The generator's options. An empty one does not filter."""

    command: str
    config_files: Sequence[str] = ()
    config_keys: Sequence[str] = ()
    model_prefix: Sequence[str] = ()
    precision: Sequence[str] = ()
    framework: Sequence[str] = ()
    runner_type: Sequence[str] = ()
    scenario_type: Sequence[Scenario] = ()
    seq_lens: Sequence[str] = ()
    conc: Sequence[int] = ()
    single_node: bool = False
    multi_node: bool = False
    step_size: int = 2
    min_conc: int = 0
    max_conc: int = 0
    max_tp: int = 0
    max_ep: int = 0
    runner_node_filter: str = ""


def selected_keys(request: Request, catalog: Catalog) -> list[str]:
    if request.command == "test-config":
        return catalog.match_arguments(request.config_keys)
    if request.command == "runner-model-sweep" and not catalog.runners.nodes(label := request.runner_type[0]):
        raise usage_error(f"runners.yaml has no nodes for `{label}`", did_you_mean(label, catalog.runners.labels))
    return [key for key in catalog.documents if _wanted(key, request, catalog)]


def generate(request: Request, catalog: Catalog, keys: list[str]) -> list[Slice]:
    """The rows of the admitted `keys`, before evals are chosen."""
    slices = expand(catalog, keys, request.scenario_type or SCENARIOS)
    if request.seq_lens:
        slices = [part for part in slices if part.curve.agentic or part.curve.workload.name in request.seq_lens]
    if request.command == "runner-model-sweep":
        slices = _health_checks(slices, request)
    elif request.command == "full-sweep":
        slices = [_bounded(part, request) for part in slices]
    elif request.conc:
        slices = [replace(part, concs=tuple(conc for conc in part.concs if conc in request.conc)) for part in slices]
    rows = one_per_row(slices)
    if request.runner_node_filter or request.command == "runner-model-sweep":
        return [on_node for row in rows for on_node in _on_nodes(row, request, catalog)]
    return rows


def _wanted(key: str, request: Request, catalog: Catalog) -> bool:
    if request.model_prefix and not key.startswith(tuple(request.model_prefix)):
        return False
    filters = {"precision": request.precision, "framework": request.framework, "runner": request.runner_type}
    if config := catalog.configs.get(key):
        wrong_kind = request.single_node != request.multi_node and config.multinode != request.multi_node
        return not wrong_kind and all(getattr(config, name) in values for name, values in filters.items() if values)
    # A faulty config is selected, and so refused, unless what it says rules it out.
    written = catalog.written(key) if isinstance(catalog.written(key), dict) else {}
    multinode = str(written.get("multinode")).lower() in ("true", "yes", "on")
    if request.single_node != request.multi_node and multinode != request.multi_node:
        return False
    return all(written.get(name, values[0]) in values for name, values in filters.items() if values)


def _bounded(part: Slice, request: Request) -> Slice:
    curve, low, high = part.curve, request.min_conc, request.max_conc
    topology = None if curve.agentic else curve.topology
    if topology and request.max_tp and topology.tp > request.max_tp:
        return replace(part, concs=())
    if topology and request.max_ep and topology.ep > request.max_ep:
        curve = curve.model_copy(update={"topology": topology.model_copy(update={"ep": request.max_ep})})
        curve = curve.model_copy(update={"id": curve.id.replace(readable_id(part.curve), readable_id(curve))})
    concs = part.concs
    if part.range_ends and topology:
        start, end = max(part.range_ends[0], low), part.range_ends[1]
        concs = stepped(start, min(end, high) if high >= start else end, request.step_size) if start <= end else ()
    elif part.range_ends:
        concs = stepped(*part.range_ends, request.step_size)
    concs = tuple(conc for conc in concs if conc >= low)
    if high and concs:
        concs = tuple(conc for conc in concs if conc <= high) or (() if curve.agentic else (high,))
    return replace(part, curve=curve, concs=concs)


def _health_checks(slices: list[Slice], request: Request) -> list[Slice]:
    by_config: dict[str, list[Slice]] = {}
    for part in slices:
        if part.curve.workload.name == "1k1k":
            by_config.setdefault(part.curve.config_key, []).append(part)
    chosen = (
        min(parts, key=lambda part: -part.curve.topology.tp if part.curve.topology else min(part.concs))
        for parts in by_config.values()
    )
    return [replace(part, concs=tuple(request.conc) or (min(part.concs),)) for part in chosen]


def _on_nodes(row: Slice, request: Request, catalog: Catalog) -> list[Slice]:
    label = row.curve.runner
    candidates = (label,) * (request.command == "test-config") + catalog.runners.nodes(label)
    nodes = [node for node in dict.fromkeys(candidates) if request.runner_node_filter in node]
    curves = (row.curve.model_copy(update={"runner": node, "id": f"{row.curve.id}@{node}"}) for node in nodes)
    return [replace(row, curve=curve) for curve in curves]
