"""The files themselves: all that the planner would refuse or warn of. It cannot be switched off."""

from collections.abc import Iterator
from dataclasses import replace

from sweepgate.base.findings import Finding, InputError, count, faults_of
from sweepgate.changelog.change import pull_entries
from sweepgate.changelog.strays import Strays
from sweepgate.check.subject import Subject
from sweepgate.config.catalog import Catalog
from sweepgate.config.project import Project
from sweepgate.launch.trace_files import checked_files
from sweepgate.launch.traces import LocalTraces, traces_named
from sweepgate.selection.hazards import duplicate_jobs
from sweepgate.selection.sweep import sweep_for_entries

# What only planning the new entries can show. The planner's other findings would repeat what is found without it.
_PLANNER_RULES = ("unknown-key", "append-only", "empty-plan", "retired", "scenario-type")


def findings(subject: Subject) -> Iterator[Finding]:
    # These two come first and raise nothing, so that they are reported even if a master file cannot be read.
    yield from faults_of(lambda: subject.project.settings)
    yield from faults_of(lambda: subject.entries)

    yield from subject.project.unread_configs()
    yield from _config_faults(subject.project)
    yield from _unsupported(subject.project.catalog)
    yield from duplicate_jobs(subject.slices)
    yield from _trace_faults(subject)
    yield from _entry_faults(subject)
    yield from _old_strays(subject)

    if subject.base and subject.changelog_change:
        yield from subject.changelog_change.findings(allow_rewrite=subject.allow_rewrite)
        yield from _planner_faults(subject, subject.base)


def _config_faults(project: Project) -> Iterator[Finding]:
    for faults in project.catalog.faults.values():
        for fault in faults:
            has_own_rule = fault.rule == "too-many-gpus"
            if not has_own_rule:
                yield fault


def _unsupported(catalog: Catalog) -> Iterator[Finding]:
    """One warning for each master file, as it is repeated on every pull request."""
    keys_by_file: dict[str, list[str]] = {}
    for key in catalog.unsupported:
        keys_by_file.setdefault(catalog.place(key).file, []).append(key)

    for first, *others in keys_by_file.values():
        warning = catalog.unsupported_warning(first)
        if others:
            more = count(len(others), "more config")
            warning = replace(warning, message=f"{warning.message}; the same holds for {more} in this file")
        yield warning


def _trace_faults(subject: Subject) -> Iterator[Finding]:
    for part in subject.slices:
        name = part.curve.workload.traces
        # An absolute path is the runner's, and need not be on this machine.
        if not name or name.startswith(("/", "~")):
            continue
        try:
            traces = traces_named(name, subject.root, part.place)
            if isinstance(traces, LocalTraces):
                checked_files(traces)
        except InputError as error:
            yield from error.findings


def _entry_faults(subject: Subject) -> Iterator[Finding]:
    """An invalid old entry blocks no plan, so it is only a warning."""
    entries = [*subject.entries, *subject.new_entries]
    # With nothing to compare with, any pull request's file may be new.
    if not subject.changelog_change and not subject.is_base:
        entries += pull_entries(subject.project, subject.entries)

    for entry in dict.fromkeys(entries):
        for fault in faults_of(entry.read):
            has_own_rule = fault.message.startswith("pr-link:")
            if has_own_rule:
                continue
            if entry in subject.new_entries:
                yield fault
            else:
                yield fault.as_warning()


def _old_strays(subject: Subject) -> list[Finding]:
    """Files that look like entries and are not read. Those that the change touches have findings of their own."""
    touched = subject.changelog_change.unread if subject.changelog_change else []
    return Strays(subject.project).warnings(but_for={finding.file for finding in touched})


def _planner_faults(subject: Subject, base: Project) -> list[Finding]:
    valid_entries = [entry for entry in subject.new_entries if not faults_of(entry.read)]
    try:
        sweep = sweep_for_entries(valid_entries, subject.project.catalog, lambda: base.catalog)
        faults = sweep.warnings
    except InputError as error:
        faults = error.findings
    return [fault for fault in faults if fault.rule in _PLANNER_RULES]
