"""Writes imported recipes into a repository, all or none.

A later import replaces an earlier one's files. To make that safe, each file carries a mark with the digest of the rest
of its text, which shows that an import wrote it and whether it has been edited since.
"""

import re

from sweepgate.adopt.templates import SCRIPT_LIBRARY, template
from sweepgate.base.files import digest, write_atomically
from sweepgate.base.findings import usage_error
from sweepgate.base.text import decode
from sweepgate.config.document import parse
from sweepgate.config.model import validate_document
from sweepgate.config.project import Project, catalog_of
from sweepgate.config.runners import Runners
from sweepgate.importing.configs import master_text
from sweepgate.importing.recipe import Recipe, slug
from sweepgate.importing.runners import Hardware, runners_text
from sweepgate.importing.scripts import script_of

# The line "# Written by `sweepgate import` (3fa91c07)."
_MARK = re.compile(r"^# Written by `sweepgate import` \((?P<digest>\w+)\)\.\n", re.MULTILINE)
_DIGEST_LENGTH = 8


def write_import(project: Project, name: str, recipes: list[Recipe], image: str, hardware: Hardware) -> str:
    """Write the master file `NAME-master.yaml` and all that its configs need. Returns its path from the root."""
    master = f"{project.config_folder}/{slug(name)}-master.yaml"
    files = {master: _marked(master_text(recipes, image))}
    for recipe in recipes:
        files[recipe.script_path] = _marked(script_of(recipe), shebang="#!/usr/bin/env bash\n")
    for path in files:
        _require_replaceable(project, path)

    labels = [recipe.runner for recipe in recipes]
    files[project.runners_file] = runners_text(project, labels, hardware)
    _require_valid_configs(project, files, master, recipes)

    root = project.root
    for path, text in files.items():
        write_atomically(root / path, text)
    for path in SCRIPT_LIBRARY:
        if project.tree.read(path) is None:
            write_atomically(root / path, template(path))
    for recipe in recipes:
        (root / recipe.script_path).chmod(0o755)
    return project.tree.in_repository(master)


def _marked(body: str, shebang: str = "") -> str:
    mark = f"# Written by `sweepgate import` ({_short_digest(shebang + body)}).\n"
    return shebang + mark + body


def _short_digest(text: str) -> str:
    return digest(text)[:_DIGEST_LENGTH]


def _require_replaceable(project: Project, path: str) -> None:
    """Refuse to overwrite a file of the user's own, or edits that git could not bring back."""
    content = project.tree.read(path)
    if content is None:
        return
    text = decode(content, path)
    shown = project.tree.in_repository(path)
    mark = _MARK.search(text)
    if not mark:
        raise usage_error(f"{shown} exists, and no import wrote it", "Pass another --name, or move the file.")

    text_without_mark = _MARK.sub("", text, count=1)
    is_edited = mark["digest"] != _short_digest(text_without_mark)
    if is_edited and not _is_committed(project, path, content):
        raise usage_error(f"your edits to {shown} would be lost", "Commit them first.")


def _is_committed(project: Project, path: str, content: bytes) -> bool:
    head = project.git.find_commit("HEAD")
    if head is None:
        return False
    return project.git.read(head, project.tree.in_repository(path)) == content


def _require_valid_configs(project: Project, files: dict[str, str], master: str, recipes: list[Recipe]) -> None:
    """Load the configs as they would be with these files, so that an import never leaves the repository broken."""
    masters = [project.document(path) for path in project.master_files if path != master]
    runners_document = parse(project.runners_file, files[project.runners_file].encode())
    runners = validate_document(Runners, runners_document)
    masters.append(parse(master, files[master].encode()))
    catalog = catalog_of(masters, runners, project.own)
    catalog.require_valid([recipe.key for recipe in recipes])
