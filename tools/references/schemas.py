"""The JSON Schemas, with which an editor can check the files that users write."""

from typing import Any

from sweepgate.changelog.entries import Entry
from sweepgate.config.master import Config
from sweepgate.config.model import Model
from sweepgate.config.runners import Runners
from sweepgate.config.settings import Settings

Schema = dict[str, Any]

# The model behind each kind of file.
MODELS: dict[str, type[Model]] = {
    "master": Config,
    "changelog": Entry,
    "runners": Runners,
    "settings": Settings,
}


def file_schema(name: str) -> Schema:
    """The schema of a whole file of one of these kinds."""
    model_schema = MODELS[name].model_json_schema()
    # References to the definitions start from the top of the schema, wherever the model itself ends up.
    definitions = model_schema.pop("$defs", {})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": definitions,
        **_top_level(name, model_schema),
    }


def _top_level(name: str, model_schema: Schema) -> Schema:
    """How a kind of file holds its model."""
    if name == "master":
        # Configs by key. A key that starts with a dot is no config, and may hold anything.
        return {
            "type": ["object", "null"],
            "patternProperties": {r"^\.": {}},
            "additionalProperties": model_schema,
        }
    if name == "changelog":
        # A file of perf-changelog.d/ may hold one bare entry. One of perf-changelog/ does, and it has no link.
        bare = model_schema | {"required": [name for name in model_schema["required"] if name != "pr-link"]}
        entries = {"type": ["array", "null"], "items": model_schema}
        return {"anyOf": [entries, bare]}
    if name == "runners":
        # The file may hold the labels alone, without sections.
        labels = model_schema["properties"]["labels"]
        return {"anyOf": [model_schema, labels]}
    return model_schema
