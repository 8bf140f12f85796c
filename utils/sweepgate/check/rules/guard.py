"""A planned point trips a guard of its script."""

from sweepgate.base.findings import Finding
from sweepgate.check.subject import Subject


def findings(subject: Subject) -> list[Finding]:
    return subject.dry_run_faults("guard")
