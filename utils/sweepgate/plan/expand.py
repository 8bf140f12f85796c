"""The one expansion of a config's search space."""

from collections.abc import Iterable
from dataclasses import replace
from typing import cast

from sweepgate.base import limits
from sweepgate.base.findings import InputError
from sweepgate.config.catalog import Catalog
from sweepgate.config.document import Step
from sweepgate.config.master import SCENARIOS, Config, FixedItem, Parallelism, PlacedEntry, Scenario, SearchEntry
from sweepgate.config.own_fields import own_values_of
from sweepgate.config.recipe_names import recipe_path
from sweepgate.plan.curves import Curve, Listing, Slice
from sweepgate.plan.ids import name_curves
from sweepgate.plan.listings import with_listings
from sweepgate.plan.workloads.fixed_length import EVALUATED_LENGTHS
from sweepgate.plan.workloads.protocol import Workload
from sweepgate.plan.workloads.scenarios import WORKLOAD_READERS


def expand(catalog: Catalog, keys: Iterable[str], scenarios: Iterable[Scenario] = SCENARIOS) -> list[Slice]:
    """One slice for each search-space entry of the configs, in the order of the keys and then of the file."""
    keys = list(keys)
    wanted_scenarios = set(scenarios)
    refuse_too_many(catalog, keys)
    slices = []
    for key in keys:
        for part in _expand_config(catalog, key):
            if part.curve.workload.scenario in wanted_scenarios:
                slices.append(part)
    return slices


def accuracy_only_slice(catalog: Catalog, key: str) -> Slice:
    """What a config with `accuracy` and no workloads is evaluated on: a server sized for 8k1k."""
    config = catalog.configs[key]
    assert config.accuracy
    entry_fields = config.accuracy.model_dump(include={"tp", "spec_decoding", *Parallelism.model_fields})
    entry_fields["conc-list"] = [config.accuracy.conc]
    entry = SearchEntry.model_validate(entry_fields)
    unnamed = _make_curve(catalog, key, ("accuracy",), entry, EVALUATED_LENGTHS)
    [curve] = name_curves([unnamed], _shared_variables(config))
    return Slice(curve, _concs(entry), catalog.place(key, "accuracy"))


def stepped(start: int, end: int, factor: int = 2) -> tuple[int, ...]:
    """The concurrencies of a range. It always ends on `end`, so 4 to 48 is 4, 8, 16, 32, 48."""
    concs = []
    conc = start
    while conc < end:
        concs.append(conc)
        conc *= factor
    concs.append(end)
    return tuple(concs)


def one_per_row(slices: Iterable[Slice]) -> list[Slice]:
    """Cut slices as InferenceX cuts matrix rows, which evals are chosen among.

    A row has one concurrency, except that a multi-node deployment that can serve several points keeps its list.
    """
    rows = []
    for part in slices:
        keeps_its_list = part.curve.workers and part.curve.workload.shares_server
        if not keeps_its_list:
            for conc in part.concs:
                rows.append(replace(part, concs=(conc,), range_ends=None))
        elif part.concs:
            rows.append(replace(part, range_ends=None))
    return rows


def refuse_too_many(catalog: Catalog, keys: list[str]) -> None:
    """Raise InputError, at the config that crosses the limit, if the configs have too many points to plan."""
    points = 0
    for key in keys:
        for _, _, entry in catalog.configs[key].entries():
            points += len(_concs(entry))
        if points > limits.POINTS:
            message = f"{key}: the selection is over the limit of {limits.POINTS:,} points"
            remedy = "Select fewer configs, or shorten their lists."
            raise InputError(catalog.place(key).error("limit", message, remedy))


def _expand_config(catalog: Catalog, key: str) -> list[Slice]:
    config = catalog.configs[key]
    hardware = catalog.runners.hardware_of(config.runner)
    entries = list(config.entries())

    unnamed = []
    for path, item, entry in entries:
        read_workload = WORKLOAD_READERS[_scenario_at(path)]
        workload = read_workload(item, entry, hardware)
        unnamed.append(_make_curve(catalog, key, path, entry, workload))
    listings = [_listing_of(config, placed) for placed in entries]
    curves = name_curves(with_listings(unnamed, listings), _shared_variables(config))

    slices = []
    for curve, (path, _, entry) in zip(curves, entries, strict=True):
        place = catalog.place(key, *path)
        slices.append(Slice(curve, _concs(entry), place, _range_ends(entry)))
    return slices


def _listing_of(config: Config, placed: PlacedEntry) -> Listing:
    def path_of(name: str | None) -> str | None:
        return recipe_path(name, config.srt_recipe_dir, multinode=config.multinode) if name else None

    _, item, entry = placed
    item_requires_power = isinstance(item, FixedItem) and item.require_power
    return Listing(
        concs=_concs(entry),
        srt_recipe=path_of(entry.srt_recipe),
        eval_srt_recipe=path_of(entry.eval_srt_recipe),
        node_count=entry.num_nodes,
        power=entry.power,
        cpu_power=entry.cpu_power,
        require_power=entry.require_power or item_requires_power,
    )


def _scenario_at(path: tuple[Step, ...]) -> Scenario:
    """The scenario that an entry belongs to, from a path such as `scenarios`, `fixed-seq-len`, 0, `search-space`, 2."""
    if path[0] == "seq-len-configs":  # the older spelling
        return "fixed-seq-len"
    return cast(Scenario, path[1])


def _shared_variables(config: Config) -> dict[str, str]:
    variables = {own.variable: own.text for own in config.own_values.get((), ())}
    return variables | (config.env or {})


def _make_curve(catalog: Catalog, key: str, path: tuple[Step, ...], entry: SearchEntry, workload: Workload) -> Curve:
    config = catalog.configs[key]
    script_suffix = None
    own_values = None
    if catalog.own:
        script_suffix = catalog.own.script_suffix(entry.spec_decoding)
        own_values = own_values_of(config, path) or None
    env = dict(config.env or {})
    env.update(entry.env or {})
    prefill, decode = entry.roles()
    return Curve(
        config_key=key,
        image=config.image,
        model=config.model,
        model_prefix=config.model_prefix,
        precision=config.precision,
        framework=config.framework,
        runner=config.runner,
        topology=entry.topology(),
        prefill=prefill,
        decode=decode,
        disagg=config.disagg,
        spec_decoding=entry.spec_decoding,
        script_suffix=script_suffix,
        router=config.router or entry.router,
        kv_p2p_transfer=config.kv_p2p_transfer or entry.kv_p2p_transfer,
        script=config.script,
        driver=config.driver,
        env=env or None,
        own=own_values,
        accuracy=config.accuracy,
        **workload.curve_fields(),
    )


def _range_ends(entry: SearchEntry) -> tuple[int, int] | None:
    if entry.conc_start and entry.conc_end:
        return entry.conc_start, entry.conc_end
    return None


def _concs(entry: SearchEntry) -> tuple[int, ...]:
    ends = _range_ends(entry)
    if ends:
        return stepped(*ends)
    return entry.conc_list or ()
