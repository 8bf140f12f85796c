"""The files themselves: all that the planner would refuse or warn of. It cannot be switched off."""

from collections.abc import Iterator

from sweepgate.base.findings import Finding, InputError, faults_of
from sweepgate.changelog.entries import read_entries
from sweepgate.changelog.new_entries import new_entries
from sweepgate.check.subject import Subject
from sweepgate.selection.hazards import duplicate_jobs
from sweepgate.selection.sweep import sweep_for_entries


def findings(subject: Subject) -> Iterator[Finding]:
    project = subject.project
    yield from faults_of(lambda: project.settings)
    yield from faults_of(lambda: subject.entries)
    yield from (
        fault for faults in project.catalog.faults.values() for fault in faults if fault.rule != "too-many-gpus"
    )
    yield from duplicate_jobs(subject.slices)
    for entry in subject.entries:
        # The link has its own rule.
        faults = [fault for fault in faults_of(entry.read) if not fault.message.startswith("pr-link:")]
        yield from faults if entry in subject.new_entries else map(Finding.as_warning, faults)
    if not subject.base:
        return
    base = subject.base
    if not faults_of(lambda: read_entries(base)):
        yield from faults_of(
            lambda: new_entries(read_entries(base), subject.entries, allow_rewrite=subject.allow_rewrite)
        )
        readable = [entry for entry in subject.new_entries if not faults_of(entry.read)]
        try:
            planned = sweep_for_entries(readable, project.catalog, lambda: base.catalog).warnings
        except InputError as error:
            planned = error.findings
        yield from (f for f in planned if f.rule in ("unknown-key", "append-only", "empty-plan"))
