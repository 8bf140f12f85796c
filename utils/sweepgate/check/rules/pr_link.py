"""An entry's link is empty, malformed, or not that of this pull request."""

import re
from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.changelog.links import AUTO, link_of
from sweepgate.check.subject import Subject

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
