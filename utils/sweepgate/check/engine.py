"""Runs the rules, and decides which of their findings count."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module

from sweepgate.base.findings import Finding, InputError
from sweepgate.base.text import decode
from sweepgate.check.subject import Subject
from sweepgate.config.project import Project
from sweepgate.config.settings import RULES
from sweepgate.launch.checkout import checked_out

_IGNORE = re.compile(r"#\s*sweepgate:\s*ignore\[([\w, -]+)\]")


def check(
    head: Project, base: Project | None, *, forgive_old: bool = True, pr: int | None = None, allow_rewrite: bool = False
) -> list[Finding]:
    """With `forgive_old`, a fault that the base has too is only a warning."""
    with checked_out(head) as root:
        findings = _findings(Subject(head, root, base, pr, allow_rewrite))
    if base and forgive_old and (failing := {finding.rule for finding in findings if finding.severity == "error"}):
        with checked_out(base) as root:
            old = [_identity(finding) for finding in _findings(Subject(base, root), failing)]
        for index, finding in enumerate(findings):
            if _identity(finding) in old:
                old.remove(_identity(finding))
                findings[index] = finding.as_warning()
    return sorted(findings, key=lambda finding: (finding.severity, finding.file, finding.line))


def _findings(subject: Subject, only: Iterable[str] = RULES) -> list[Finding]:
    try:
        ignored = subject.project.settings.check.ignore
    except InputError:
        ignored = ()
    findings = []
    for name in ("files", *(rule for rule in RULES if rule in only and rule not in ignored)):
        rule: Callable[[Subject], Iterable[Finding]] = import_module(
            f"sweepgate.check.rules.{name.replace('-', '_')}"
        ).findings
        try:
            for finding in rule(subject):
                findings.append(finding)  # one by one, to keep those that came before an error
        except InputError as error:  # a file that the rule needs cannot be read
            findings += error.findings
    lines = cache(lambda path: decode(subject.read(path), path).split("\n"))

    def switched_off(finding: Finding) -> bool:
        if finding.rule not in RULES or not finding.line:
            return False
        *above, own = lines(finding.file)[max(finding.line - 2, 0) : finding.line] or [""]
        comments = _IGNORE.findall(" ".join([own, *(line for line in above if line.lstrip().startswith("#"))]))
        return finding.rule in ignored or finding.rule in re.split("[, ]+", " ".join(comments))

    return [finding for finding in dict.fromkeys(findings) if not switched_off(finding)]


def _identity(finding: Finding) -> tuple[str, str]:
    """Lines and files move, and the fault stays the same one."""
    return finding.rule, re.sub(r"(line |\.yaml:)\d+", "", finding.message)
