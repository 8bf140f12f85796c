"""A config, its script or a file that the script uses changed, and no new entry names it."""

from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.check.subject import Subject
from sweepgate.selection.affected import affected


def findings(subject: Subject) -> Iterator[Finding]:
    if not subject.base or len(subject.named) < len(subject.new_entries):  # an unreadable entry may name anything
        return
    named = {key for _, _, keys in subject.named for key in keys}
    uses: dict[str, set[str]] = {}
    for job, step in subject.steps:
        uses.setdefault(job.config_key, set()).update(*(recording.uses for recording in step.recordings.values()))
    for change in affected(subject.base, subject.project, lambda key: uses.get(key, set())):
        if change.config_key not in named:
            first, *others = change.lines()
            what = f"{first}, and {len(others)} more" if others else first
            message = f"{change.config_key} changed, and no new changelog entry names it: {what}"
            place = subject.project.catalog.place(change.config_key)
            finding = place.error("unlisted-change", message, "Run `sweepgate log add`.")
            yield finding.as_warning() if change.only_removes else finding
