"""A planned point trips a guard of its script."""

from sweepgate.check.subject import Subject
from sweepgate.findings import Finding


def findings(subject: Subject) -> list[Finding]:
    return subject.dry_run_faults("guard")
