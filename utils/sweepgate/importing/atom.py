"""ATOM's catalogues under `.github/benchmark/`: native, vLLM-plugin and SGLang, in their old and new forms."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sweepgate.base.findings import InputError, Place
from sweepgate.config.project import load_document
from sweepgate.config.stored import read_json
from sweepgate.importing.recipe import Engine, Recipe, slug

Workloads = dict[tuple[int, int], list[int]]
Item = dict[str, Any]

# Those that are carried over, or that only name and schedule things in ATOM's own CI.
_UNDERSTOOD = set(
    """display label choice_label dashboard_model workload_label model_name prefix suffix path source_path model_path
    runner nightly_group test_level priority env_vars args extra_args extraArgs bench_args config variants tp_size
    scenarios conc_min conc_max supported_input_output_pairs excluded_input_output_pairs
    supported_concurrency_values_by_pair accuracy_threshold accuracy_test_threshold accuracy_baseline
    accuracy_baseline_model _baseline_note lm_eval_num_fewshot lm_eval_num_concurrent""".split()  # noqa: SIM905
)
_CLIENT_OPTIONS = {
    "--use-chat-template": "--use-chat-template",
    "--num-prompts": "--num-prompts",
    "--num-warmups": "--warmups",
}
_ARCHITECTURES = {
    "MI355": ("gfx950", 256),
    "MI350": ("gfx950", 256),
    "MI325": ("gfx942", 304),
    "MI300": ("gfx942", 304),
    "MI308": ("gfx942", 80),
}


def read_catalogue(path: Path, grid: Workloads, engine: Engine | None = None) -> list[Recipe]:
    """`grid` is for catalogues that name no workloads."""
    data = read_json(path)
    engine = engine or _engine_of(path, data)
    recipes = []
    where = "the top level"
    try:
        for item in _items(data, path):
            where = f"`{item.get('display') or item.get('model_name') or item.get('prefix')}`"
            recipes.append(_recipe(item, engine, grid))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else str(error)
        lines = path.read_text(errors="replace").splitlines()
        line = next((number for number, text in enumerate(lines, 1) if where.strip("`") in text), 1)
        raise InputError(
            Place(str(path), line).error("schema", f"at or after {where}: {cause}", "Name an ATOM catalogue, whole.")
        ) from None
    return recipes


def _engine_of(path: Path, data: Any) -> Engine:
    keys = set(data) if isinstance(data, dict) else set()
    if "templates" in keys or "sglang" in path.name:
        return "sglang"
    return "vllm" if "families" in keys or path.name.startswith("oot") else "atom"


def _items(data: Any, path: Path) -> Iterator[Item]:
    """One flat item for each variant."""
    if isinstance(data, list):
        beside = path.with_name("nightly_params.json")
        scenarios = read_json(beside) if beside.exists() else None
        yield from (
            item | ({"scenarios": scenarios, "conc_max": 10**9} if "args" in item and scenarios else {})
            for item in data
        )
    elif "families" in data:
        yield from (family | variant for family in data["families"] for variant in family.get("variants", [{}]))
    elif "templates" in data:
        yield from (_from_templates(model, data["templates"]) for model in data["models"])
    else:
        yield from (
            _native(model, variant, data) for model in data["models"] for variant in model.get("variants", [{}])
        )


def _from_templates(model: Item, templates: Item) -> Item:
    def filled(name: str, separator: str) -> str:
        parts = model.get(name, [])
        return separator.join(
            templates.get(name, {}).get(part, part) for part in ([parts] if isinstance(parts, str) else parts)
        )

    return model | {"extra_args": filled("extra_args", " "), "env_vars": filled("env_vars", "\n")}


def _native(model: Item, variant: Item, catalogue: Item) -> Item:
    config = model.get("config", {})
    words = [
        f"--kv_cache_dtype {config.get('kv_cache_dtype', 'fp8')}",
        f"-tp {config['tp']}" if config.get("tp") else "",
    ]
    words += [
        "--trust-remote-code" * bool(config.get("trust_remote_code")),
        config.get("extra_args", ""),
        variant.get("extra_args", ""),
    ]
    merged = {"scenarios": catalogue.get("default_scenarios")} | model | variant
    merged |= {"extra_args": " ".join(words), "env_vars": f"{model.get('env_vars', '')}\n{variant.get('env_vars', '')}"}
    return merged | {"display": f"{model['display']} {variant.get('label', '')}".strip()}


def _recipe(item: Item, engine: Engine, grid: Workloads) -> Recipe:
    threshold = item.get("accuracy_threshold", item.get("accuracy_test_threshold"))
    title = item.get("display") or item["model_name"]
    name = (
        f"{title}-{engine}-accuracy" if threshold is not None else f"{item['prefix']}{item.get('suffix', '')}-{engine}"
    )
    arguments = shlex.split(next((item[field] for field in ("args", "extra_args", "extraArgs") if field in item), ""))
    settings = [line.strip() for line in item.get("env_vars", "").splitlines() if line.strip()]
    env = dict(line.split("=", 1) for line in settings if "=" in line)
    model = (item.get("model_path") or item.get("source_path") or item["path"]).rstrip("/")
    recipe = Recipe(slug(name), title, engine, model, item["runner"], arguments, env)
    recipe.losses += [f"`{field}`" for field in item if field not in _UNDERSTOOD]
    recipe.losses += [f"`{line}` in env_vars, which is no NAME=value" for line in settings if "=" not in line]
    if stray := [flag[0] for flag in recipe.flags if not flag[0].startswith("-")]:
        recipe.losses.append(f"the meaning of the argument `{stray[0]}`, which may be a misspelt template")
    if "tp_size" in item and recipe.size({"-tp", "--tensor-parallel-size"}) is None:
        recipe.arguments += ["--tensor-parallel-size", str(item["tp_size"])]
    recipe.topology()  # refuses sizes that are not numbers
    if threshold is not None:
        context = recipe.size({"--max-model-len", "--context-length"}) or 8192
        recipe.accuracy = {
            "threshold": threshold,
            "tolerance": 0,
            "filter": "flexible",
            "shots": item.get("lm_eval_num_fewshot", 3),
        }
        recipe.accuracy |= {"conc": item.get("lm_eval_num_concurrent", 32), "max-tokens": min(context // 2, 4096)}
    else:
        recipe.workloads = _workloads(item, grid)
        _client_options(item, recipe)
    return recipe


def _workloads(item: Item, grid: Workloads) -> Workloads:
    def pair(text: str) -> tuple[int, int]:
        isl, osl = map(int, text.split("x"))
        return isl, osl

    if scenarios := item.get("scenarios"):
        band = range(item.get("conc_min", 0), item.get("conc_max", 256) + 1)
        found = {(s["isl"], s["osl"]): [conc for conc in s["concurrency"] if conc in band] for s in scenarios}
    else:
        usual = next(iter(grid.values()))
        found = {pair(text): usual for text in item.get("supported_input_output_pairs", ())} or dict(grid)
        found |= {
            pair(t): concs
            for t, concs in item.get("supported_concurrency_values_by_pair", {}).items()
            if pair(t) in found
        }
    excluded = set(map(pair, item.get("excluded_input_output_pairs", ())))
    return {lengths: list(concs) for lengths, concs in found.items() if concs and lengths not in excluded}


def _client_options(item: Item, recipe: Recipe) -> None:
    ratios = {scenario.get("random_range_ratio", 0.8) for scenario in item.get("scenarios") or ()}
    if len(ratios) > 1:
        recipe.losses.append("range ratios that differ by scenario; 0.8 is used")
    elif ratios - {0.8}:
        recipe.client += ["--range-ratio", str(ratios.pop())]
    known = True
    for word in shlex.split(item.get("bench_args", "")):
        known = word in _CLIENT_OPTIONS if word.startswith("--") else known
        recipe.client += [_CLIENT_OPTIONS.get(word, word)] * known
        recipe.losses += [f"the client's `{word}`"] * (not known and word.startswith("--"))


def read_runner_config(catalogue: Path) -> dict[str, dict[str, Any]]:
    """Hardware by label, from the `runner-config.yml` above the catalogue."""
    path = catalogue.resolve().parents[1] / "runner-config.yml"
    root = load_document(path).root if path.exists() else None
    runners = root.get("runners") if isinstance(root, dict) else None
    hardware = {}
    for label, about in runners.items() if isinstance(runners, dict) else ():
        chip, gpus = (
            str(about.get(name) or "") if isinstance(about, dict) else "" for name in ("gpu_arch", "gpu_count")
        )
        facts: dict[str, Any] = {"gpus-per-node": int(gpus)} if gpus.isdecimal() else {}
        if known := _ARCHITECTURES.get(chip.upper().removesuffix("X")):
            facts |= {"gpu": chip.lower().removesuffix("x") + "x", "arch": known[0], "cu-count": known[1]}
        hardware[label] = facts
    return hardware
