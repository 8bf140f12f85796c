"""Validate the repository's master configs, runners and changelog."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from sweepgate.base.findings import InputError, count, each, faults_of
from sweepgate.base.git import Git
from sweepgate.base.text import decode
from sweepgate.changelog.change import all_entries
from sweepgate.changelog.entries import read_entries
from sweepgate.changelog.strays import Strays
from sweepgate.cli.console import report
from sweepgate.config.master import Config
from sweepgate.config.model import Model, validate_document
from sweepgate.config.project import Project, catalog_of, load_document
from sweepgate.config.runners import Runners
from sweepgate.config.tree import Tree
from sweepgate.plan.expand import expand
from sweepgate.selection.hazards import duplicate_jobs


def load_config_files(paths: Iterable[str | Path]) -> dict[str, Any]:
    """The configs as plain dicts, by key. Raises ValueError for any fault."""
    documents = each(load_document, paths)
    if not documents:
        return {}
    # The caller may be anywhere, so the settings are those of the repository that holds the files.
    project = Project(Tree(Git.around(Path(documents[0].file).resolve().parent)))
    catalog = catalog_of(documents, None, project.own)
    catalog.require_valid(catalog.documents)
    return {key: _with_own_fields(config) for key, config in catalog.configs.items()}


def load_runner_file(path: str | Path) -> dict[str, Any]:
    """The file as a plain dict, in the form that it has. Raises ValueError for any fault."""
    document = load_document(path)
    runners = _as_written(validate_document(Runners, document))
    if runners.get("clusters"):
        # We keep these as text, and the caller expects YAML's types.
        runners["clusters"] = yaml.safe_load(decode(Path(path).read_bytes(), str(path)))["clusters"]
    if "labels" in (document.root or ()):
        return runners
    # The older form is nothing but the labels.
    labels: dict[str, Any] = runners.get("labels", runners)
    return labels


def _with_own_fields(config: Config) -> dict[str, Any]:
    fields = _as_written(config)
    for path, values in config.own_values.items():
        part: Any = fields
        for step in path:
            part = part[step]
        for own in values:
            part[own.name] = own.value
    return fields


def _as_written(model: Model) -> dict[str, Any]:
    """Only the fields that the file sets."""
    fields: dict[str, Any] = _plain(model.model_dump(exclude_unset=True))
    return fields


def _plain(value: Any) -> Any:
    """The value in the types that a YAML loader gives: lists for tuples, and floats for decimals."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int):
        return value
    return float(value)


def run() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    project = Project.here()
    project.require_configs()
    faults = faults_of(lambda: project.catalog)
    faults += faults_of(lambda: read_entries(project))
    if faults:
        raise InputError(*faults)

    catalog = project.catalog
    warnings = catalog.require_valid(catalog.documents)
    warnings += duplicate_jobs(expand(catalog, catalog.configs))
    warnings += Strays(project).warnings()
    report(warnings)
    for entry in all_entries(project):
        # It may be an old entry, which blocks nothing.
        report(fault.as_warning() for fault in faults_of(entry.read))
    print(f"{count(len(catalog.configs), 'config')} are well formed. `sweepgate check` also checks their scripts.")
    return 0
