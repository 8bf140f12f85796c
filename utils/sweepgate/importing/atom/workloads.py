"""The lengths and concurrencies that an item of a catalogue is measured at."""

from sweepgate.importing.atom.forms import Item
from sweepgate.importing.recipe import Workloads

# For the catalogues that name no workloads, because ATOM keeps them in its workflow.
DEFAULT_LENGTHS = [(1024, 1024), (8192, 1024)]
DEFAULT_CONCURRENCIES = [4, 8, 16, 32, 64, 128, 256]

# ATOM's own default for `conc_max`.
_HIGHEST_CONCURRENCY = 256


def workloads_of(item: Item, grid: Workloads) -> Workloads:
    """The item's workloads, without those that it excludes. `grid` is for an item that has no scenarios."""
    candidates = _from_scenarios(item) if item.get("scenarios") else _from_grid(item, grid)
    excluded = [_lengths(pair) for pair in item.get("excluded_input_output_pairs", ())]
    workloads = {}
    for lengths, concurrencies in candidates.items():
        if concurrencies and lengths not in excluded:
            workloads[lengths] = list(concurrencies)
    return workloads


def _from_scenarios(item: Item) -> Workloads:
    """Many items share their scenarios, so each may narrow the concurrencies. Both of its limits are included."""
    lowest = item.get("conc_min", 0)
    highest = item.get("conc_max", _HIGHEST_CONCURRENCY)
    allowed = range(lowest, highest + 1)
    workloads = {}
    for scenario in item["scenarios"]:
        lengths = (scenario["isl"], scenario["osl"])
        workloads[lengths] = [conc for conc in scenario["concurrency"] if conc in allowed]
    return workloads


def _from_grid(item: Item, grid: Workloads) -> Workloads:
    """The item may name other lengths than the grid's, and other concurrencies for some of its lengths."""
    # The grid has the same concurrencies at all lengths.
    grid_concurrencies = next(iter(grid.values()))
    workloads = {}
    for pair in item.get("supported_input_output_pairs", ()):
        workloads[_lengths(pair)] = grid_concurrencies
    if not workloads:
        workloads = dict(grid)

    for pair, concurrencies in item.get("supported_concurrency_values_by_pair", {}).items():
        lengths = _lengths(pair)
        if lengths in workloads:
            workloads[lengths] = concurrencies
    return workloads


def _lengths(pair: str) -> tuple[int, int]:
    """The input and output length of a text such as `8192x1024`."""
    numbers = [int(part) for part in pair.split("x")]
    isl, osl = numbers
    return isl, osl
