"""Runs the rules, and decides which of their findings count."""

import re
from collections import Counter
from collections.abc import Collection
from importlib import import_module

from sweepgate.base.findings import Finding, InputError
from sweepgate.check.ignoring import ignored_everywhere, without_ignored
from sweepgate.check.subject import Subject
from sweepgate.config.project import Project
from sweepgate.config.settings import RULES
from sweepgate.launch.checkout import checked_out

# The rule about the files themselves. It always runs, so it is not among the RULES that users can switch off.
_FILES_RULE = "files"
# A line number within a message: `first on line 12`, or `first at amd-master.yaml:12`.
_LINE_NUMBER = re.compile(r"(line |\.yaml:)\d+")


def check(
    head: Project,
    base: Project | None,
    *,
    forgive_old: bool = True,
    pr: int | None = None,
    allow_rewrite: bool = False,
) -> list[Finding]:
    """All findings about `head`: the errors and then the warnings, each by file and line.

    Without a base, the rules about changes find nothing. With `forgive_old`, a fault that the base has too is only a
    warning. `pr` is the pull request that new entries must link to, and `allow_rewrite` accepts edits to old entries.
    """
    with checked_out(head) as root:
        subject = Subject(head, root, base, pr, allow_rewrite)
        findings = _run_rules(subject, RULES)

    failing_rules = {finding.rule for finding in findings if finding.severity == "error"}
    if base and forgive_old and failing_rules:
        with checked_out(base) as root:
            base.tree.take_scripts_from(root)
            old_findings = _run_rules(Subject(base, root, is_base=True), failing_rules)
        findings = downgrade_old_faults(findings, old_findings)

    return sorted(findings, key=lambda finding: (finding.severity, finding.file, finding.line))


def _run_rules(subject: Subject, wanted: Collection[str]) -> list[Finding]:
    ignored = ignored_everywhere(subject.project)
    findings = _run_rule(_FILES_RULE, subject)
    for rule in RULES:
        if rule in wanted and rule not in ignored:
            findings.extend(_run_rule(rule, subject))

    # A file that cannot be read is reported by every rule that needs it.
    distinct = list(dict.fromkeys(findings))
    return without_ignored(distinct, subject.project)


def _run_rule(name: str, subject: Subject) -> list[Finding]:
    """If the rule needs a file that cannot be read, that fault follows whatever the rule had found by then."""
    module_name = name.replace("-", "_")
    rule = import_module(f"sweepgate.check.rules.{module_name}")
    findings = []
    try:
        for finding in rule.findings(subject):
            findings.append(finding)
    except InputError as error:
        findings.extend(error.findings)
    return findings


def downgrade_old_faults(findings: list[Finding], old_findings: list[Finding]) -> list[Finding]:
    """The findings, with each that the base has too turned into a warning.

    One old fault excuses one finding, so a change that repeats an old mistake still fails.
    """
    old_faults = Counter(_fault_of(finding) for finding in old_findings)
    judged = []
    for finding in findings:
        fault = _fault_of(finding)
        if old_faults[fault] > 0:
            old_faults[fault] -= 1
            judged.append(finding.as_warning())
        else:
            judged.append(finding)
    return judged


def _fault_of(finding: Finding) -> tuple[str, str]:
    """What is wrong, without where. A fault stays the same one when it moves to another line or file."""
    return finding.rule, _LINE_NUMBER.sub("", finding.message)
