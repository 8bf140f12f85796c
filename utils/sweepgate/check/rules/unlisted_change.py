"""A config, its script or a file that the script uses changed, and no new entry names it."""

from collections import defaultdict
from collections.abc import Iterator

from sweepgate.base.findings import Finding, Place
from sweepgate.check.subject import Subject
from sweepgate.plan.jobs import Change
from sweepgate.selection.affected import affected


def findings(subject: Subject) -> Iterator[Finding]:
    if not subject.base:
        return
    # An entry that cannot be read might name any config, so none can be called unlisted.
    if len(subject.resolved_new_entries) < len(subject.new_entries):
        return

    named_keys = set()
    for resolved in subject.resolved_new_entries:
        named_keys.update(resolved.keys)

    recorded_files = _recorded_files(subject)
    for change in affected(subject.base, subject.project, lambda key: recorded_files[key]):
        if change.config_key not in named_keys:
            place = subject.project.catalog.place(change.config_key)
            yield unlisted(change, place)


def _recorded_files(subject: Subject) -> defaultdict[str, set[str]]:
    """By config key, the files that its scripts used in their dry runs. A script's text may not spell them all out."""
    files: defaultdict[str, set[str]] = defaultdict(set)
    for job in subject.jobs:
        for recording in subject.recordings_of(job):
            files[job.config_key] |= recording.uses
    return files


def unlisted(change: Change, place: Place) -> Finding:
    """A change that only removes points leaves nothing to measure, so it is only a warning."""
    summary, *others = change.lines()
    if others:
        summary += f", and {len(others)} more"

    message = f"{change.config_key} changed, and no new changelog entry names it: {summary}"
    finding = place.error("unlisted-change", message, "Run `sweepgate log add`.")
    if change.only_removes:
        return finding.as_warning()
    return finding
