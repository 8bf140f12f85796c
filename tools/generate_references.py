"""Writes the references and JSON Schemas from the code. Run it with `make docs`; a test fails if they drift."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sweepgate.changelog.entries import Entry
from sweepgate.cli.main import build_parser
from sweepgate.config.master import Config
from sweepgate.config.model import Model
from sweepgate.config.runners import Runners
from sweepgate.config.settings import Settings

NOTICE = "Generated from the code by `make docs`."
FILES: dict[str, type[Model]] = {"master": Config, "changelog": Entry, "runners": Runners, "settings": Settings}


def generated() -> dict[str, str]:
    pages = {"docs/commands.md": _commands(), "docs/fields.md": _fields()}
    schemas = {f"schemas/{name}.schema.json": json.dumps(_schema(name), indent=1) + "\n" for name in FILES}
    return {name: "\n".join(lines) + "\n" for name, lines in pages.items()} | schemas


def _schema(name: str) -> dict[str, Any]:
    item = FILES[name].model_json_schema()
    top = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$defs": item.pop("$defs", {})}
    if name == "master":
        return top | {"type": ["object", "null"], "patternProperties": {r"^\.": {}}, "additionalProperties": item}
    if name == "changelog":  # a file of perf-changelog.d/ may hold one bare entry
        return top | {"anyOf": [{"type": ["array", "null"], "items": item}, item]}
    if name == "runners":
        return top | {"anyOf": [item, item["properties"]["labels"]]}
    return top | item


def _fields() -> Iterator[str]:
    yield from ("# Fields", "", NOTICE)
    for name, model in FILES.items():
        schema = model.model_json_schema()
        yield from ("", f"## The {name} file")
        for title, part in {model.__name__: schema, **schema.get("$defs", {})}.items():
            yield from ("", f"### {title}", "", "| Field | Value | Default | Meaning |", "|---|---|---|---|")
            for field, about in part["properties"].items():
                default = about.get("default")
                shown = f"`{default}`".lower() if isinstance(default, str | int | float) else ""
                shown = "required" if field in part.get("required", ()) else shown
                yield f"| `{field}` | {_kind(about)} | {shown} | {about.get('description', '')} |"


def _kind(about: dict[str, Any]) -> str:
    if "$ref" in about:
        title = about["$ref"].rpartition("/")[2]
        return f"[{title}](#{title.lower()})"
    if "anyOf" in about:
        return _kind(about["anyOf"][0])
    if "enum" in about:
        return ", ".join(f"`{value}`" for value in about["enum"])
    if inner := about.get("items") or about.get("additionalProperties"):
        return f"{'list' if 'items' in about else 'mapping'} of {_kind(inner)}"
    return {"string": "text", "integer": "whole number"}.get(about["type"], str(about["type"]))


def _commands() -> Iterator[str]:
    parser = build_parser()
    yield from ("# Commands", "", f"{NOTICE} Data goes to stdout and messages to stderr.", str(parser.epilog))
    yield from ("", "## Selection", "")
    plan = _subcommands(parser)["plan"][0]
    shared = [
        a for group in plan._action_groups if group.title in ("selection", "filters") for a in group._group_actions
    ]
    yield from _options(shared)
    for name, (command, _) in _subcommands(parser).items():
        yield from ("", f"## sweepgate {name}", "", str(command.description), "", "```bash")
        yield from (line.strip() for line in str(command.epilog).splitlines()[1:])
        yield from ("```", "")
        own = command._actions
        if any(action.dest == "patterns" for action in own):
            yield from ("It takes a [selection](#selection).", "")
            own = [action for action in own if action.help not in [other.help for other in shared]]
        yield from _options(own)
        for action, (subcommand, summary) in _subcommands(command).items():
            yield from (f"`sweepgate {name} {action}`: {summary}.", "", *_options(subcommand._actions), "")


def _subcommands(parser: argparse.ArgumentParser) -> dict[str, tuple[argparse.ArgumentParser, str | None]]:
    groups = [action for action in parser._actions if isinstance(action, argparse._SubParsersAction)]
    return {item.dest: (group.choices[item.dest], item.help) for group in groups for item in group._choices_actions}


def _options(actions: list[argparse.Action]) -> list[str]:
    rows = []
    for action in actions:
        if (
            action.dest != "help"
            and action.help != argparse.SUPPRESS
            and not isinstance(action, argparse._SubParsersAction)
        ):
            value = "\\|".join(action.choices) if action.choices else str(action.metavar or action.dest.upper())
            value = "" if action.nargs == 0 else value + "..." * (action.nargs in ("+", "*"))
            rows.append(f"| `{' '.join([*action.option_strings[:1], value]).strip()}` | {action.help} |")
    return ["| Argument | Meaning |", "|---|---|", *rows] if rows else []


if __name__ == "__main__":
    for file, text in generated().items():
        path = Path(__file__).parents[1] / file
        path.parent.mkdir(exist_ok=True)
        path.write_text(text.replace("\n\n\n", "\n\n").rstrip() + "\n")
