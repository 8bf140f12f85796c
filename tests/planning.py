"""Catalogs, slices and selections from YAML text, with no repository."""

from helpers import MASTER, config
from sweepgate.config.document import parse
from sweepgate.config.project import catalog_of
from sweepgate.config.runners import Runners
from sweepgate.plan.expand import expand, one_per_row
from sweepgate.selection.pipeline import select
from sweepgate.selection.selection import Selection
from sweepgate.selection.sources import Sources

OFFLOAD = {"kv-offloading": "dram", "kv-offload-backend": {"name": "lmcache"}}


def catalog(text, dram_mib=1_000_000):
    """The labels `lab` and `other`, whose nodes have eight GPUs."""
    node = {"gpus-per-node": 8, "available-cpu-dram-mib": dram_mib}
    labels = {"lab": ["lab_0", "lab_1"], "other": ["other_0"]}
    runners = Runners.model_validate({"labels": labels, "hardware": {"lab": node, "other": node}})
    return catalog_of([parse(MASTER, text.encode())], runners)


def slices(text, **options):
    configs = catalog(text, **options)
    assert configs.faults == {}
    return expand(configs, configs.configs)


def rows(text):
    return one_per_row(slices(text))


def curve(text, **options):
    [only] = slices(text, **options)
    return only.curve


def agentic(key, *entries, utilization=0.8, **fields):
    """An agentic config as YAML. Each entry is a dict."""
    item = {"dram-utilization": utilization, "search-space": list(entries)}
    return config(key, scenarios={"agentic-coding": [item]}, **fields)


def deployed(concs, prefill=None):
    """A multi-node entry as a dict."""
    return {
        "conc-list": concs,
        "prefill": {"num-worker": 1, "tp": 8} | (prefill or {}),
        "decode": {"num-worker": 1, "tp": 8},
    }


def served(concs, recipe="r.yaml", **fields):
    """A single-node entry with a recipe, as a dict."""
    return {"tp": 4, "conc-list": concs, "srt-recipe": recipe} | fields


def aggregated(concs, recipe="r.yaml", **fields):
    """A multi-node entry with a recipe and a `worker`, as a dict."""
    return {"conc-list": concs, "srt-recipe": recipe, "worker": {"tp": 16}} | fields


def fixed(key, *entries, **fields):
    """An 8k1k config as YAML. Each entry is a dict."""
    item = {"isl": 8192, "osl": 1024, "search-space": list(entries)}
    return config(key, scenarios={"fixed-seq-len": [item]}, **fields)


def selected(text, **options):
    """The sweep that a selection by patterns or by the generator keeps."""
    selection = Selection(**options)
    return select(Sources(None, selection, catalog(text)), selection).kept


def points(some_rows):
    """Each row's curve id and concurrencies."""
    return [(row.curve.id, *row.concs) for row in some_rows]


def evals(some_rows):
    """Each row's curve id and the concurrencies at which it is evaluated."""
    return [(row.curve.id, *row.eval_concs) for row in some_rows]
