"""Writes imported recipes into a repository, all or none. A later import replaces an earlier one's files."""

import io
import re
from typing import Any

import yaml
from ruamel.yaml import YAML

from sweepgate.adopt.setup import LIBRARY, template
from sweepgate.base.files import digest, write_atomically
from sweepgate.base.findings import usage_error
from sweepgate.base.text import decode
from sweepgate.config.document import parse
from sweepgate.config.model import validate_document
from sweepgate.config.project import Project, catalog_of
from sweepgate.config.runners import Runners
from sweepgate.importing.recipe import Recipe, slug

_MARK = re.compile(r"(?m)^# Written by `sweepgate import` \((\w+)\)\.\n")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_dict(self, data: Any) -> yaml.MappingNode:
        # A search-space entry goes on one line, as people write it.
        return self.represent_mapping("tag:yaml.org,2002:map", data.items(), flow_style="conc-list" in data)


_Dumper.add_representer(dict, _Dumper.represent_dict)


def with_unique_keys(recipes: list[Recipe]) -> list[Recipe]:
    """Catalogues reuse names. Exact repeats are dropped, and the rest told apart by their titles."""
    kept: dict[str, Recipe] = {}
    for recipe in recipes:
        content = [recipe.config(""), recipe.script().partition("\n")[2]]
        if (
            recipe.key in kept
            and [kept[recipe.key].config(""), kept[recipe.key].script().partition("\n")[2]] == content
        ):
            continue
        options = (recipe.key, f"{slug(recipe.title)}-{recipe.engine}", f"{recipe.key}-{digest(content)[:6]}")
        recipe.key = next((key for key in options if key not in kept), options[-1])
        kept[recipe.key] = recipe
    return list(kept.values())


def write_import(project: Project, name: str, recipes: list[Recipe], image: str, hardware: dict[str, Any]) -> str:
    """Returns the master file."""
    master = f"{project.config_folder}/{slug(name)}-master.yaml"
    configs = (yaml.dump({r.key: r.config(image)}, Dumper=_Dumper, sort_keys=False, width=200) for r in recipes)
    files = {master: _marked("", "\n".join(configs))}
    files |= {recipe.script_path: _marked("#!/usr/bin/env bash\n", recipe.script()) for recipe in recipes}
    for path in files:
        _require_replaceable(project, path)
    runners = _with_labels(project, {recipe.runner: hardware.get(recipe.runner) for recipe in recipes})
    others = [project.document(path) for path in project.master_files if path != master]
    checked = validate_document(Runners, parse(project.runners_file, runners.encode()))
    catalog_of([*others, parse(master, files[master].encode())], checked).admit(recipe.key for recipe in recipes)

    for path, text in {**files, project.runners_file: runners}.items():
        write_atomically(project.git.root / path, text)
    for path in (path for path in LIBRARY if project.tree.read(path) is None):
        write_atomically(project.git.root / path, template(path))
    for recipe in recipes:
        (project.git.root / recipe.script_path).chmod(0o755)
    return master


def _marked(top: str, body: str) -> str:
    return f"{top}# Written by `sweepgate import` ({digest(top + body)[:8]}).\n{body}"


def _require_replaceable(project: Project, path: str) -> None:
    if (data := project.tree.read(path)) is None:
        return
    mark, head = _MARK.search(text := decode(data, path)), project.git.find_commit("HEAD")
    if not mark:
        raise usage_error(f"{path} exists, and no import wrote it", "Pass another --name, or move the file.")
    if mark[1] != digest(_MARK.sub("", text, count=1))[:8] and not (head and project.git.read(head, path) == data):
        raise usage_error(f"your edits to {path} would be lost", "Commit them first.")


def _with_labels(project: Project, labels: dict[str, Any]) -> str:
    """The text of runners.yaml with the new labels, and its comments kept."""
    old = decode(project.tree.read(project.runners_file) or b"", project.runners_file)
    if not (new := {label: facts for label, facts in labels.items() if label not in project.runners.labels}):
        return old
    editor, text = YAML(), io.StringIO()
    editor.preserve_quotes, editor.width = True, 200
    data = editor.load(old) or {}
    data = data if not data or data.keys() & Runners.model_fields.keys() else {"labels": data}
    for label, facts in new.items():
        for part, value in (
            ("labels", []),
            ("hardware", facts),
            ("launch", {"backend": "docker", "gpu-vendor": "amd"}),
        ):
            if value or part == "labels":
                data[part] = data.get(part) or {}
                data[part].setdefault(label, value)
    editor.dump(data, text)
    return text.getvalue()
