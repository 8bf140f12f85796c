"""A config, a workflow or an ATOM catalogue uses a runner label that is not declared."""

import re
from collections.abc import Iterator
from typing import Any

from sweepgate.base.findings import Finding, Place, did_you_mean
from sweepgate.base.text import decode
from sweepgate.check.subject import Subject
from sweepgate.config.document import Map

ATOM_RUNNERS = ".github/runner-config.yml"
_GITHUBS_OWN = re.compile(r"(ubuntu|windows|macos)-.*|self-hosted|linux|windows|macos|x64|arm|arm64", re.I)


def findings(subject: Subject) -> Iterator[Finding]:
    project = subject.project
    atom = project.document(ATOM_RUNNERS).root
    of_atom = {label for label, _ in _below(atom, "runners", keys=True)}
    known = {
        *project.runners.labels,
        *of_atom,
        *(n for label in project.runners.labels for n in project.runners.nodes(label)),
    }
    for key, config in project.catalog.configs.items():
        if config.runner not in known and (fault := project.catalog.unknown_runner(key)):
            yield fault
    declared_in = ATOM_RUNNERS if atom and not project.runners.labels else "runners.yaml"
    reported = set()
    for label, place in (*_in_catalogues(subject), *_in_workflows(subject)):
        if label not in known and not _GITHUBS_OWN.fullmatch(label) and label not in reported:
            reported.add(label)
            remedy = f"Declare it there. {did_you_mean(label, known)}".strip()
            yield place.error("unknown-runner", f"`{label}` is not in {declared_in}", remedy)


def _in_catalogues(subject: Subject) -> Iterator[tuple[str, Place]]:
    for path in subject.project.tree.listing(".github/benchmark"):
        text = decode(subject.read(path), path) if path.endswith(".json") else ""
        for match in re.finditer(r'"runner"\s*:\s*"([^"]+)"', text):
            yield match[1], Place(path, text.count("\n", 0, match.start()) + 1)


def _in_workflows(subject: Subject) -> Iterator[tuple[str, Place]]:
    for path in subject.project.tree.listing(".github/workflows"):
        root = subject.project.document(path).root if path.endswith((".yml", ".yaml")) else None
        jobs = root.get("jobs") if isinstance(root, Map) else None
        for job in jobs.values() if isinstance(jobs, Map) else ():
            for label, line in _below(job, "runs-on"):
                from_matrix = re.fullmatch(r"\$\{\{\s*matrix\.(?:[\w-]+\.)*([\w-]+)\s*\}\}", label)
                labels = _below(job.get("strategy"), from_matrix[1]) if from_matrix else [(label, line)]
                yield from ((name, Place(path, at)) for name, at in labels if "${{" not in name)


def _below(node: Any, field: str, *, keys: bool = False) -> Iterator[tuple[str, int]]:
    """The texts, with their lines, that `field` holds at any depth."""
    for name, value in node.items() if isinstance(node, Map) else enumerate(node) if isinstance(node, list) else ():
        if name != field:
            yield from _below(value, field, keys=keys)
        elif isinstance(value, Map):
            yield from value.lines.items() if keys else _below(value, "labels")
        else:
            texts = value if isinstance(value, list) else [value]
            yield from ((text, node.lines[name]) for text in texts if isinstance(text, str))
