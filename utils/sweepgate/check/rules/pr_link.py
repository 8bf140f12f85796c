"""An entry's link is empty, malformed, or not that of this pull request. A file's name can stand for the link."""

import re
from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.changelog.entries import WrittenEntry
from sweepgate.changelog.links import AUTO, link_of
from sweepgate.check.subject import Subject
from sweepgate.inferencex.layout.changelog import pull_number

# `https://github.com/o/r/pull/12`, perhaps followed by `/files`, `#comment` or `?query`.
_PULL_REQUEST = re.compile(r"https?://\S+?/pull/(?P<number>[1-9]\d{0,9})(?:[/#?]\S*)?")


def findings(subject: Subject) -> Iterator[Finding]:
    for entry in subject.entries:
        # An entry that is not even a mapping is reported by the `files` rule.
        if not isinstance(entry.data, dict):
            continue

        if entry in subject.new_entries:
            message = link_fault(link_of(entry), subject.pr)
            remedy = "Run `sweepgate check --fix`, or write `pr-link: auto`."
        else:
            message = link_fault(link_of(entry), pr=None)
            remedy = "Write the pull request's address."

        if message:
            yield entry.place("pr-link").error("pr-link", message, remedy)

    new_files = subject.changelog_change.new_files if subject.changelog_change else []
    for entry in new_files:
        yield from _name_faults(entry, subject.pr, is_only_file=len(new_files) == 1)


def _name_faults(entry: WrittenEntry, pr: int | None, *, is_only_file: bool) -> Iterator[Finding]:
    number = pull_number(entry.document.file)
    remedy = f"Run `sweepgate check --fix --pr {pr or 'N'}`, which renames it."
    if pr and not is_only_file:
        remedy = f"Put this pull request's entry into one file, {pr}.yaml. If the other is merged by now, rebase."

    if not number:
        finding = entry.place().error("pr-link", "the file is not yet named after its pull request", remedy)
        # Before there is a pull request, that cannot be helped.
        yield finding if pr else finding.as_warning()
    elif pr and number != pr:
        yield entry.place().error("pr-link", f"the file is named after pull request {number}, and this is {pr}", remedy)


def link_fault(link: str, pr: int | None) -> str | None:
    """What is wrong with a link, if anything. Without `pr`, it may lead to any pull request."""
    if link == AUTO:
        return None
    if not link:
        return "`pr-link` is empty"

    match = _PULL_REQUEST.fullmatch(link)
    if not match:
        return f"`{link}` is not the address of a pull request"
    if pr and int(match["number"]) != pr:
        return f"the link is to pull request {match['number']}, and this is {pr}"
    return None
