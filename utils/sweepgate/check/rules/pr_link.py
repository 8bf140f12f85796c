"""An entry's link is empty, malformed, or not that of this pull request."""

import re
from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.changelog.entries import WrittenEntry
from sweepgate.changelog.links import AUTO, PULL_REQUEST, link_of
from sweepgate.check.subject import Subject


def findings(subject: Subject) -> Iterator[Finding]:
    for entry in subject.entries:
        new = entry in subject.new_entries
        if fault := fault_of(entry, subject.pr if new else None):
            remedy = (
                "Run `sweepgate check --fix`, or write `pr-link: auto`." if new else "Write the pull request's address."
            )
            yield entry.place("pr-link").error("pr-link", fault, remedy)


def fault_of(entry: WrittenEntry, pr: int | None) -> str | None:
    link = link_of(entry)
    if link == AUTO or not isinstance(entry.data, dict):
        return None
    if not link:
        return "`pr-link` is empty"
    if not (match := re.fullmatch(PULL_REQUEST, link)):
        return f"`{link}` is not the address of a pull request"
    return f"the link is to pull request {match[2]}, and this is {pr}" if pr and int(match[2]) != pr else None
