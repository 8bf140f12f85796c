"""Brings the four forms of a catalogue into one: a flat mapping of ATOM's fields for each benchmark."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sweepgate.config.stored import read_json
from sweepgate.importing.flags import Engine

Item = dict[str, Any]

# The old native catalogue runs every concurrency of its scenarios.
_NO_CONCURRENCY_LIMIT = 10**9


def engine_of(path: Path, catalogue: Any) -> Engine:
    """A catalogue does not name its engine, but its form or its file's name tells. `oot` is ATOM's vLLM plugin."""
    sections: set[str] = set()
    if isinstance(catalogue, dict):
        sections.update(catalogue)
    if "templates" in sections or "sglang" in path.name:
        return "sglang"
    if "families" in sections or path.name.startswith("oot"):
        return "vllm"
    return "atom"


def flat_items(path: Path, catalogue: Any) -> Iterator[Item]:
    """One item for each variant of each model.

    They come one at a time, so that a fault can be reported near the last item that could be read.
    """
    if isinstance(catalogue, list):
        return _list_items(path, catalogue)
    if "families" in catalogue:
        return _family_items(catalogue)
    if "templates" in catalogue:
        return _template_items(catalogue)
    return _native_items(catalogue)


def _list_items(path: Path, catalogue: list[Item]) -> Iterator[Item]:
    """The accuracy catalogues and all old ones are flat already.

    The old native one, whose items have `args`, keeps its scenarios in a file beside it.
    """
    scenarios = None
    scenarios_file = path.with_name("nightly_params.json")
    if scenarios_file.exists():
        scenarios = read_json(scenarios_file)

    for item in catalogue:
        additions = {}
        if "args" in item and scenarios:
            additions = {"scenarios": scenarios, "conc_max": _NO_CONCURRENCY_LIMIT}
        yield item | additions


def _family_items(catalogue: Item) -> Iterator[Item]:
    """In the vLLM plugin's catalogue, a variant's field replaces its family's."""
    for family in catalogue["families"]:
        for variant in _variants(family):
            yield family | variant


def _template_items(catalogue: Item) -> Iterator[Item]:
    """In SGLang's catalogue, arguments and variables may name shared templates."""
    templates = catalogue["templates"]
    for model in catalogue["models"]:
        arguments = " ".join(_expand_templates(model, "extra_args", templates))
        variables = "\n".join(_expand_templates(model, "env_vars", templates))
        yield model | {"extra_args": arguments, "env_vars": variables}


def _expand_templates(model: Item, field: str, templates: Item) -> list[str]:
    """The field holds one text or a list. A text that is a template's name gives way to it, and any other stays."""
    texts = model.get(field, [])
    if isinstance(texts, str):
        texts = [texts]
    expanded = []
    for text in texts:
        by_name = templates.get(field, {})
        expanded.append(by_name.get(text, text))
    return expanded


def _native_items(catalogue: Item) -> Iterator[Item]:
    """In the native catalogue, a variant adds to its model's arguments, variables and name, and replaces the rest."""
    for model in catalogue["models"]:
        for variant in _variants(model):
            arguments = _native_arguments(model, variant)
            item = {"scenarios": catalogue.get("default_scenarios")} | model | variant
            item["extra_args"] = arguments
            item["env_vars"] = f"{model.get('env_vars', '')}\n{variant.get('env_vars', '')}"
            item["display"] = f"{model['display']} {variant.get('label', '')}".strip()
            yield item


def _native_arguments(model: Item, variant: Item) -> str:
    """In the order in which ATOM's own workflow passes them."""
    config = model.get("config", {})
    kv_cache = f"--kv_cache_dtype {config.get('kv_cache_dtype', 'fp8')}"
    tensor_parallel = f"-tp {config['tp']}" if config.get("tp") else ""
    remote_code = "--trust-remote-code" if config.get("trust_remote_code") else ""
    model_extras = config.get("extra_args", "")
    variant_extras = variant.get("extra_args", "")
    return " ".join([kv_cache, tensor_parallel, remote_code, model_extras, variant_extras])


def _variants(model: Item) -> Any:
    """A model that lists none has one, which changes nothing."""
    return model.get("variants", [{}])
