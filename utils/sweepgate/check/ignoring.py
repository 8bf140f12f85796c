"""The two ways to switch a rule off: everywhere in the settings, or for one line with a comment."""

import re
from functools import cache

from sweepgate.base.findings import Finding, InputError
from sweepgate.base.text import best_reading
from sweepgate.config.project import Project
from sweepgate.config.settings import RULES

# `# sweepgate: ignore[guard]`, or with several rules, `# sweepgate: ignore[guard, unused-setting]`.
_IGNORE_COMMENT = re.compile(r"#\s*sweepgate:\s*ignore\[([\w, -]+)\]")


def ignored_everywhere(project: Project) -> set[str]:
    """The rules of `check.ignore`. Settings that cannot be read switch nothing off; the `files` rule reports them."""
    try:
        return set(project.settings.check.ignore)
    except InputError:
        return set()


def without_ignored(findings: list[Finding], project: Project) -> list[Finding]:
    """The findings that are not switched off.

    A fault in the files themselves always stays, and so does a finding that has no line.
    """
    ignored = ignored_everywhere(project)

    @cache
    def lines_of(path: str) -> list[str]:
        data = project.tree.read(path) or b""
        # A file that is no text holds no comment, and its findings must still be shown.
        text = str(best_reading(data) or "")
        return text.split("\n")

    def is_ignored(finding: Finding) -> bool:
        if finding.rule not in RULES or not finding.line:
            return False
        if finding.rule in ignored:
            return True
        return finding.rule in ignored_at(lines_of(finding.file), finding.line)

    return [finding for finding in findings if not is_ignored(finding)]


def ignored_at(lines: list[str], number: int) -> set[str]:
    """The rules that comments switch off for a line, counted from 1.

    A comment counts if it is on that line, or alone on the line above. One that follows code on the line above is
    about that code.
    """
    nearby = lines[max(number - 2, 0) : number]
    if not nearby:
        return set()

    text = nearby.pop()
    if nearby and nearby[0].lstrip().startswith("#"):
        text += " " + nearby[0]

    rules = set()
    for names in _IGNORE_COMMENT.findall(text):
        rules.update(names.replace(",", " ").split())
    return rules
