"""Writes the references and JSON Schemas from the code. Run it with `make docs`; a test fails if they drift."""

import json
from pathlib import Path

from references.commands import commands_page
from references.fields import fields_page
from references.schemas import MODELS, file_schema

ROOT = Path(__file__).parents[1]
NOTICE = "Generated from the code by `make docs`."


def generated() -> dict[str, str]:
    """The text of each generated file, by its path in the repository."""
    files = {
        "docs/commands.md": commands_page(NOTICE),
        "docs/fields.md": fields_page(NOTICE),
    }
    for name in MODELS:
        schema = file_schema(name)
        files[f"schemas/{name}.schema.json"] = json.dumps(schema, indent=1) + "\n"
    return files


def main() -> None:
    for name, text in generated().items():
        path = ROOT / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
