"""A config, a workflow or an ATOM catalogue uses a runner label that is not declared."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sweepgate.base.findings import Finding, Place, did_you_mean
from sweepgate.base.text import decode
from sweepgate.check.subject import Subject
from sweepgate.config.document import Document, Map
from sweepgate.config.runners import Runners

WORKFLOWS = ".github/workflows"
# Where ATOM declares its runners, and where it keeps the JSON files that list its benchmarks.
ATOM_RUNNERS = ".github/runner-config.yml"
ATOM_CATALOGUES = ".github/benchmark"

# Labels that GitHub provides, such as `ubuntu-24.04`, or gives to every self-hosted runner, such as `x64`.
_GITHUBS_OWN = re.compile(r"(ubuntu|windows|macos)-.*|self-hosted|linux|windows|macos|x64|arm|arm64", re.IGNORECASE)
# `"runner": "mi355x-8gpu"`.
_CATALOGUE_RUNNER = re.compile(r'"runner"\s*:\s*"(?P<label>[^"]+)"')
# `${{ matrix.runner }}` or `${{ matrix.model.runner }}`, whose field is `runner`.
_MATRIX_VALUE = re.compile(r"\$\{\{\s*matrix\.(?:[\w-]+\.)*(?P<field>[\w-]+)\s*\}\}")


class LabelUse(NamedTuple):
    label: str
    place: Place


class _Field(NamedTuple):
    value: Any
    line: int


def findings(subject: Subject) -> Iterator[Finding]:
    project = subject.project
    atom_runners = project.document(project.tree.from_repository(ATOM_RUNNERS)).root
    known = _labels_and_nodes(project.runners) | atom_labels(atom_runners)

    for key, config in project.catalog.configs.items():
        if config.runner in known:
            continue
        fault = project.catalog.unknown_runner(key)
        if fault:
            yield fault

    only_atom_declares = atom_runners and not project.runners.labels
    declaring_file = ATOM_RUNNERS if only_atom_declares else "runners.yaml"
    reported = set()
    for label, place in _label_uses(subject):
        if label in known or label in reported or _GITHUBS_OWN.fullmatch(label):
            continue
        reported.add(label)
        remedy = f"Declare it there. {did_you_mean(label, known)}".strip()
        yield place.error("unknown-runner", f"`{label}` is not in {declaring_file}", remedy)


def _labels_and_nodes(runners: Runners) -> set[str]:
    """A job may name one node in place of a label."""
    names = set(runners.labels)
    for label in runners.labels:
        names.update(runners.nodes(label))
    return names


def atom_labels(atom_runners: Any) -> set[str]:
    """The labels that ATOM's runner file declares: the keys, or the items, of each `runners` in it."""
    labels: set[str] = set()
    for field in _fields_named(atom_runners, "runners"):
        if isinstance(field.value, Map):
            labels.update(field.value.keys())
        else:
            labels.update(_texts(field.value))
    return labels


def _label_uses(subject: Subject) -> list[LabelUse]:
    project = subject.project
    tree = project.tree
    uses: list[LabelUse] = []
    for path in tree.listing(tree.from_repository(ATOM_CATALOGUES)):
        if path.endswith(".json"):
            text = decode(subject.read(path), path)
            uses.extend(labels_in_catalogue(path, text))
    for path in tree.listing(tree.from_repository(WORKFLOWS)):
        if path.endswith((".yml", ".yaml")):
            uses.extend(labels_in_workflow(project.document(path)))
    return uses


def labels_in_catalogue(path: str, text: str) -> Iterator[LabelUse]:
    """The text is searched, because parsed JSON has no line numbers."""
    for match in _CATALOGUE_RUNNER.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        yield LabelUse(match["label"], Place(path, line))


def labels_in_workflow(workflow: Document) -> Iterator[LabelUse]:
    """The labels that a workflow's jobs run on. One that is computed when the workflow runs is left out."""
    if not isinstance(workflow.root, Map):
        return
    jobs = workflow.root.get("jobs")
    if not isinstance(jobs, Map):
        return

    for job in jobs.values():
        for use in _labels_of_job(job, workflow.file):
            if "${{" not in use.label:
                yield use


def _labels_of_job(job: Any, path: str) -> Iterator[LabelUse]:
    """The labels of `runs-on`. One that is taken from the job's matrix is replaced by the matrix's values."""
    for use in _labels_in_field(job, "runs-on", path):
        matrix_value = _MATRIX_VALUE.fullmatch(use.label)
        if matrix_value:
            strategy = job.get("strategy") if isinstance(job, Map) else None
            yield from _labels_in_field(strategy, matrix_value["field"], path)
        else:
            yield use


def _labels_in_field(node: Any, name: str, path: str) -> Iterator[LabelUse]:
    """A field may hold one label, a list of them, or a mapping such as `{group: lab, labels: [gpu]}`."""
    for field in _fields_named(node, name):
        if isinstance(field.value, Map):
            yield from _labels_in_field(field.value, "labels", path)
        else:
            for label in _texts(field.value):
                yield LabelUse(label, Place(path, field.line))


def _fields_named(node: Any, name: str) -> Iterator[_Field]:
    """Each field of that name in a YAML value, at any depth."""
    if isinstance(node, list):
        for item in node:
            yield from _fields_named(item, name)
    elif isinstance(node, Map):
        for key, value in node.items():
            if key == name:
                yield _Field(value, node.lines[key])
            else:
                yield from _fields_named(value, name)


def _texts(value: Any) -> list[str]:
    """A text as a list of one, or the texts among a list's items."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]
