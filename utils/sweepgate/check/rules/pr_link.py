"""An entry's link is empty, malformed, or not that of this pull request. A file's name can stand for the link."""

import re
from collections.abc import Iterator

from sweepgate.base.findings import Finding
from sweepgate.changelog.entries import WrittenEntry
from sweepgate.changelog.files import located, pull_files
from sweepgate.changelog.links import AUTO, link_of
from sweepgate.check.subject import Subject
from sweepgate.inferencex.layout.changelog import pull_number

# `https://github.com/o/r/pull/12`, perhaps followed by `/files`, `#comment` or `?query`.
_PULL_REQUEST = re.compile(r"https?://\S+?/pull/(?P<number>[1-9]\d{0,9})(?:[/#?]\S*)?")
_IF_FROM_UPSTREAM = "If it came with a merge of upstream, leave it, and use the option or label `allow-rewrite`."


def findings(subject: Subject) -> Iterator[Finding]:
    # A merge of upstream brings the entries of other pull requests, which must keep their numbers.
    required_number = None if subject.allow_rewrite else subject.pr

    for entry in subject.entries:
        # An entry that is not even a mapping is reported by the `files` rule.
        if not isinstance(entry.data, dict):
            continue

        if entry in subject.new_entries:
            message = link_fault(link_of(entry), required_number)
            remedy = "Run `sweepgate check --fix`, or write `pr-link: auto`."
            if not link_fault(link_of(entry), pr=None):
                remedy += f" {_IF_FROM_UPSTREAM}"
        else:
            message = link_fault(link_of(entry), pr=None)
            remedy = "Write the pull request's address."

        if message:
            yield entry.place("pr-link").error("pr-link", message, remedy)

    new_files = subject.changelog_change.new_files if subject.changelog_change else []
    if new_files:
        remedy = _renaming_remedy(subject, new_files)
        for entry in new_files:
            yield from _name_faults(entry, subject.pr, required_number, remedy)


def _renaming_remedy(subject: Subject, new_files: list[WrittenEntry]) -> str:
    pr = subject.pr
    merged_files = pull_files(located(subject.project)).keys() - {entry.document.file for entry in new_files}
    if pr and any(pull_number(path) == pr for path in merged_files):
        # A fork counts its pull requests anew, and also has the files of the repository that it follows.
        return f"A merged file is named {pr}.yaml already. Move this one into perf-changelog.d/, with `pr-link: auto`."
    if pr and len(new_files) > 1 and not subject.allow_rewrite:
        return f"Put this pull request's entry into one file, {pr}.yaml. If another is merged by now, rebase."
    return f"Run `sweepgate check --fix --pr {pr or 'N'}`, which renames it."


def _name_faults(entry: WrittenEntry, pr: int | None, required_number: int | None, remedy: str) -> Iterator[Finding]:
    number = pull_number(entry.document.file)
    if not number:
        finding = entry.place().error("pr-link", "the file is not yet named after its pull request", remedy)
        # Before there is a pull request, that cannot be helped.
        yield finding if pr else finding.as_warning()
    elif required_number and number != required_number:
        message = f"the file is named after pull request {number}, and this is {required_number}"
        yield entry.place().error("pr-link", message, f"{remedy} {_IF_FROM_UPSTREAM}")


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
