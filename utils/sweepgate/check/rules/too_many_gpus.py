"""A single-node topology is larger than its runner's node."""

from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.check.subject import Subject


def findings(subject: Subject) -> Iterator[Finding]:
    """Reading the configs has already found these. They have a rule of their own so that it can be switched off."""
    for faults in subject.project.catalog.faults.values():
        for fault in faults:
            if fault.rule == "too-many-gpus":
                yield fault
