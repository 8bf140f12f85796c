"""docs/fields.md: every field of the files that users write, from the schemas of their models."""

from references.markdown import page, table
from references.schemas import MODELS, Schema

_TYPE_NAMES = {"string": "text", "integer": "whole number"}


def fields_page(notice: str) -> str:
    blocks = ["# Fields", notice]
    for name, model in MODELS.items():
        blocks.append(f"## The {name} file")
        schema = model.model_json_schema()
        nested_models = schema.get("$defs", {})
        for title, model_schema in {model.__name__: schema, **nested_models}.items():
            blocks.append(f"### {title}")
            blocks.append(_fields_table(model_schema))
    return page(blocks)


def _fields_table(model: Schema) -> str:
    required = model.get("required", ())
    rows = []
    for name, field in model["properties"].items():
        default = "required" if name in required else _default(field)
        meaning = field.get("description", "")
        rows.append((f"`{name}`", _kind_of_value(field), default, meaning))
    return table(("Field", "Value", "Default", "Meaning"), rows)


def _default(field: Schema) -> str:
    """Only a single value is shown, as YAML writes it."""
    default = field.get("default")
    if isinstance(default, bool):
        return f"`{default}`".lower()
    if isinstance(default, str | int | float):
        return f"`{default}`"
    return ""


def _kind_of_value(field: Schema) -> str:
    """In words, such as `list of text`. A nested model becomes a link to its table."""
    if "$ref" in field:
        _, _, title = field["$ref"].rpartition("/")
        return f"[{title}](#{title.lower()})"
    if "anyOf" in field:
        # The usual form comes first, and null last.
        return _kind_of_value(field["anyOf"][0])
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if field.get("items"):
        return f"list of {_kind_of_value(field['items'])}"
    if field.get("additionalProperties"):
        if field["additionalProperties"] is True:  # its values are not looked at
            return "mapping"
        return f"mapping of {_kind_of_value(field['additionalProperties'])}"
    json_type: str = field["type"]
    return _TYPE_NAMES.get(json_type, json_type)
