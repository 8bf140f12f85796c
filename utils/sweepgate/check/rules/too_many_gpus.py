"""A single-node topology is larger than its runner's node."""

from sweepgate.check.subject import Subject
from sweepgate.findings import Finding


def findings(subject: Subject) -> list[Finding]:
    return [
        fault for faults in subject.project.catalog.faults.values() for fault in faults if fault.rule == "too-many-gpus"
    ]
