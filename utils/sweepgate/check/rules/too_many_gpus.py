"""A single-node topology is larger than its runner's node."""

from sweepgate.base.findings import Finding
from sweepgate.check.subject import Subject


def findings(subject: Subject) -> list[Finding]:
    return [
        fault for faults in subject.project.catalog.faults.values() for fault in faults if fault.rule == "too-many-gpus"
    ]
