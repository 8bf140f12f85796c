"""Validate the repository's master configs, runners and changelog."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sweepgate.base.findings import InputError, count, each, faults_of
from sweepgate.changelog.entries import read_entries
from sweepgate.cli.console import report
from sweepgate.config.model import Model, validate_document
from sweepgate.config.project import Project, catalog_of, load_document
from sweepgate.config.runners import Runners
from sweepgate.plan.expand import expand
from sweepgate.selection.hazards import duplicate_jobs


def load_config_files(paths: Iterable[str | Path]) -> dict[str, Any]:
    """The configs as plain dicts, by key. Raises ValueError for any fault."""
    catalog = catalog_of(each(load_document, paths), None)
    catalog.admit(catalog.documents)
    return {key: _plain(config) for key, config in catalog.configs.items()}


def load_runner_file(path: str | Path) -> dict[str, Any]:
    """The file as a plain dict, in the form that it has. Raises ValueError for any fault."""
    document = load_document(path)
    runners: dict[str, Any] = _plain(validate_document(Runners, document))
    return runners if "labels" in (document.root or ()) else runners.get("labels", runners)


def _plain(model: Model) -> Any:
    def convert(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: convert(item) for name, item in value.items()}
        if isinstance(value, tuple):
            return [convert(item) for item in value]
        return value if value is None or isinstance(value, str | int) else float(value)

    return convert(model.model_dump(exclude_unset=True))


def run() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    project = Project.here()
    project.require_configs()
    if faults := faults_of(lambda: project.catalog) + faults_of(lambda: read_entries(project)):
        raise InputError(*faults)
    catalog = project.catalog
    report([*catalog.admit(catalog.documents), *duplicate_jobs(expand(catalog, catalog.configs))])
    for entry in read_entries(project):
        try:
            entry.read()
        except InputError as error:  # it may be an old entry, which blocks nothing
            report(finding.as_warning() for finding in error.findings)
    print(f"{count(len(catalog.configs), 'config')} are well formed. `sweepgate check` also checks their scripts.")
    return 0
