"""Reads a fork's GitHub workflows: what starts them, what they call and which commands they run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sweepgate.adopt.templates import REQUIRED_FILES
from sweepgate.base.findings import InputError
from sweepgate.config.project import Project
from sweepgate.launch.bash_syntax import parse_bash

# `${{ github.workspace }}`, which is not bash.
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.S)
# What stands under these is handed to something else, even if it is named `run` or `uses`.
_DATA_KEYS = ("with", "env", "on", "defaults", "strategy", "outputs", "secrets")


@dataclass(frozen=True)
class Workflow:
    # From the repository's root, as other workflows name it.
    path: str
    # From the project folder, as a tree and a finding name it.
    file: str
    # Empty if the file is not a YAML mapping. Such a file runs nothing.
    fields: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.fields.get("name") or self.path)

    @property
    def triggers(self) -> set[str]:
        triggers = self.fields.get("on") or ()
        if isinstance(triggers, str):
            return {triggers}
        return {str(trigger) for trigger in triggers}

    @property
    def awaited_names(self) -> list[str]:
        """The workflows whose runs start this one."""
        names = self.fields
        for key in ("on", "workflow_run", "workflows"):
            if not isinstance(names, dict):
                return []
            names = names.get(key) or {}
        return [names] if isinstance(names, str) else [str(name) for name in names]

    @cached_property
    def called_paths(self) -> set[str]:
        """The repository's workflows and actions that it uses."""
        return {_local_path(used) for used in _values_of("uses", self.fields)} - {""}

    @property
    def only_calls_workflows(self) -> bool:
        """Whether it has no steps of its own."""
        used = list(_values_of("uses", self.fields))
        return not self.commands and all(_local_path(path).startswith(".github/workflows/") for path in used)

    @cached_property
    def commands(self) -> list[list[str]]:
        """The words of each command in its `run` steps."""
        commands = []
        for script in _values_of("run", self.fields):
            commands += commands_of(_EXPRESSION.sub("EXPRESSION", script))
        return commands

    @property
    def job_texts(self) -> list[str]:
        """Every text that its jobs hold, such as scripts and prompts."""
        return list(_texts_in(self.fields.get("jobs")))


def read_workflows(project: Project) -> list[Workflow]:
    """The workflows that are not sweepgate's own."""
    workflows = []
    for file in project.tree.listing(project.tree.from_repository(".github/workflows")):
        path = project.tree.in_repository(file)
        if path in REQUIRED_FILES or not path.endswith((".yml", ".yaml")):
            continue
        try:
            root = project.document(file).root
        except InputError:
            root = None
        workflows.append(Workflow(path, file, root if isinstance(root, dict) else {}))
    return workflows


def commands_of(script: str) -> list[list[str]]:
    """The words of each command of a bash script, without their quotes. An array counts, as in `CMD=(python3 a.py)`."""
    commands = []
    nodes = [parse_bash(script.encode())]
    while nodes:
        node = nodes.pop()
        nodes += node.named_children
        if node.type not in ("command", "array"):
            continue
        words = []
        for child in node.named_children:
            if child.type not in ("variable_assignment", "comment"):
                words.append(re.sub("[\"']", "", (child.text or b"").decode()))
        is_list_of_files = node.type == "array" and bool(words) and words[0].endswith(".py")
        if words and not is_list_of_files:
            commands.append(words)
    return commands


def _local_path(used: str) -> str:
    """Of a `uses` that starts with `./` or `$/`, which both stand for this repository. Empty for any other."""
    start, _, path = used.partition("/")
    return path if start in (".", "$") else ""


def _values_of(key: str, node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _values_of(key, item)
    elif isinstance(node, dict):
        for name, value in node.items():
            if name == key and isinstance(value, str):
                yield value
            elif name not in _DATA_KEYS:
                yield from _values_of(key, value)


def _texts_in(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, list):
        for item in node:
            yield from _texts_in(item)
    elif isinstance(node, dict):
        yield from _texts_in(list(node.values()))
