"""The selections of InferenceX's `generate_sweep_configs.py`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sweepgate.base.findings import did_you_mean, usage_error
from sweepgate.config.catalog import Catalog
from sweepgate.config.master import SCENARIOS, Scenario
from sweepgate.plan.curves import Curve, Slice
from sweepgate.plan.expand import expand, one_per_row
from sweepgate.plan.ids import readable_id
from sweepgate.selection.filters import Filters

# The generator's commands: every config that passes the filters, the named configs, and a fleet's health check.
FULL_SWEEP = "full-sweep"
TEST_CONFIG = "test-config"
HEALTH_CHECK = "runner-model-sweep"

_HEALTH_CHECK_WORKLOAD = "1k1k"
_WORDS_FOR_TRUE = ("true", "yes", "on")


@dataclass(frozen=True)
class Request:
    """The generator's command and options, under their own names. An empty option does not filter."""

    command: str
    # Of the catalog's configs, only those in files of these names.
    config_files: Sequence[str] = ()
    config_keys: Sequence[str] = ()
    # The start of a config's key, not its `model-prefix` field.
    model_prefix: Sequence[str] = ()
    precision: Sequence[str] = ()
    framework: Sequence[str] = ()
    runner_type: Sequence[str] = ()
    scenario_type: Sequence[Scenario] = ()
    seq_lens: Sequence[str] = ()
    # A filter, except for a health check, which runs at this concurrency.
    conc: Sequence[int] = ()
    single_node: bool = False
    multi_node: bool = False
    step_size: int = 2
    min_conc: int = 0
    max_conc: int = 0
    max_tp: int = 0
    max_ep: int = 0
    runner_node_filter: str = ""

    @property
    def filters(self) -> Filters:
        """The options that act on search-space entries. `selected_keys` applies those that act on whole configs."""
        return Filters(
            seq_lens=self.seq_lens,
            conc=self.conc,
            min_conc=self.min_conc,
            max_conc=self.max_conc,
            step_size=self.step_size,
            like_inferencex=True,
        )


def selected_keys(request: Request, catalog: Catalog) -> list[str]:
    """The keys of the configs that the request selects, faulty ones included."""
    if request.command == HEALTH_CHECK:
        _require_nodes(request.runner_type[0], catalog)
    if request.command == TEST_CONFIG:
        keys = catalog.match_arguments(request.config_keys)
    else:
        keys = [key for key in catalog.documents if _selects_config(request, key, catalog)]
    if request.config_files:
        return _keys_in_files(keys, request.config_files, catalog)
    return keys


def generate(request: Request, catalog: Catalog, keys: list[str]) -> list[Slice]:
    """The rows of the configs, before evals are chosen. None of the configs may have a fault."""
    slices = expand(catalog, keys, request.scenario_type or SCENARIOS)
    if request.command == HEALTH_CHECK:
        slices = _health_checks(slices, request)
    else:
        slices = _within_topology_bounds(slices, request)
        slices = request.filters.apply(slices)

    rows = one_per_row(slices)
    if request.runner_node_filter or request.command == HEALTH_CHECK:
        return _one_per_node(rows, request, catalog)
    return rows


def _require_nodes(label: str, catalog: Catalog) -> None:
    if not catalog.runners.nodes(label):
        remedy = did_you_mean(label, catalog.runners.labels)
        raise usage_error(f"runners.yaml has no nodes for `{label}`", remedy)


def _keys_in_files(keys: list[str], paths: Sequence[str], catalog: Catalog) -> list[str]:
    """Folders are ignored, because repositories keep their configs in different ones."""
    wanted_names = {_file_name(path) for path in paths}
    return [key for key in keys if _file_name(catalog.place(key).file) in wanted_names]


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _selects_config(request: Request, key: str, catalog: Catalog) -> bool:
    if request.model_prefix and not key.startswith(tuple(request.model_prefix)):
        return False
    config = catalog.configs.get(key)
    if config is None:
        return _selects_faulty_config(request, catalog.written(key))
    fields = {"precision": config.precision, "framework": config.framework, "runner": config.runner}
    return _selects_node_count(request, config.multinode) and _selects_fields(request, fields)


def _selects_faulty_config(request: Request, written: object) -> bool:
    """A faulty config is selected, and so refused, unless what it says rules it out."""
    fields = written if isinstance(written, dict) else {}
    multinode = str(fields.get("multinode")).lower() in _WORDS_FOR_TRUE
    return _selects_node_count(request, multinode) and _selects_fields(request, fields)


def _selects_node_count(request: Request, multinode: bool) -> bool:
    if request.single_node == request.multi_node:  # neither option means both
        return True
    return multinode == request.multi_node


def _selects_fields(request: Request, fields: dict[str, str]) -> bool:
    """A field that is missing rules nothing out."""
    wanted_by_field = {
        "precision": request.precision,
        "framework": request.framework,
        "runner": request.runner_type,
    }
    for name, wanted in wanted_by_field.items():
        if wanted and name in fields and fields[name] not in wanted:
            return False
    return True


def _within_topology_bounds(slices: list[Slice], request: Request) -> list[Slice]:
    """Skip the single-node entries above `--max-tp`, and lower their `ep` to `--max-ep`."""
    bounded = []
    for part in slices:
        topology = part.curve.topology
        if topology is None or not part.curve.workload.adapts_to_bounds:
            bounded.append(part)
        elif request.max_tp and topology.tp > request.max_tp:
            continue
        elif request.max_ep and topology.ep > request.max_ep:
            bounded.append(replace(part, curve=_with_ep(part.curve, request.max_ep)))
        else:
            bounded.append(part)
    return bounded


def _with_ep(curve: Curve, ep: int) -> Curve:
    """The curve with another `ep`, in its id too. Any hash in the id stays."""
    assert curve.topology
    topology = curve.topology.model_copy(update={"ep": ep})
    changed = curve.model_copy(update={"topology": topology})
    changed_id = curve.id.replace(readable_id(curve), readable_id(changed))
    return changed.model_copy(update={"id": changed_id})


def _health_checks(slices: list[Slice], request: Request) -> list[Slice]:
    """One small point for each config that has a 1k1k workload."""
    slices_by_key: dict[str, list[Slice]] = {}
    for part in slices:
        if part.curve.workload.name == _HEALTH_CHECK_WORKLOAD:
            slices_by_key.setdefault(part.curve.config_key, []).append(part)

    checks = []
    for candidates in slices_by_key.values():
        chosen = min(candidates, key=_health_check_rank)
        concs = tuple(request.conc) or (min(chosen.concs),)
        checks.append(replace(chosen, concs=concs))
    return checks


def _health_check_rank(part: Slice) -> int:
    """Lowest for the entry to use: that with the highest `tp`, or on several nodes that with the lowest concurrency."""
    if part.curve.topology:
        return -part.curve.topology.tp
    return min(part.concs)


def _one_per_node(rows: list[Slice], request: Request, catalog: Catalog) -> list[Slice]:
    """Each row once for every node of its label that passes `--runner-node-filter`, with that node as its runner."""
    on_nodes = []
    for row in rows:
        for node in _nodes_of(row.curve.runner, request, catalog):
            curve = row.curve.model_copy(update={"runner": node, "id": f"{row.curve.id}@{node}"})
            on_nodes.append(replace(row, curve=curve))
    return on_nodes


def _nodes_of(label: str, request: Request, catalog: Catalog) -> list[str]:
    names = list(catalog.runners.nodes(label))
    if request.command == TEST_CONFIG:  # only this command also tries the label itself
        names.insert(0, label)
    return [name for name in dict.fromkeys(names) if request.runner_node_filter in name]
