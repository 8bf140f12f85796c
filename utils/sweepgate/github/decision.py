"""The second job of a sweep: plan the request, find its faults, and decide whether GPUs are used."""

from dataclasses import replace
from typing import Literal

from sweepgate.base.findings import COMMAND_LINE, Finding, InputError
from sweepgate.check.engine import check
from sweepgate.config.model import Model
from sweepgate.config.project import Project
from sweepgate.github.paths import matching_paths
from sweepgate.github.request import EVALS_ONLY, SKIP_MARK, Request
from sweepgate.github.selection_text import parse_selection
from sweepgate.github.shards import with_canary
from sweepgate.plan.jobs import Plan, merge_jobs
from sweepgate.run.preflight import dry_run_plan
from sweepgate.selection.planner import make_plan
from sweepgate.selection.selection import Selection


class Decision(Model):
    version: int = 1
    # run: the plan's jobs start. skip: none is needed. wait: none may yet. refuse: the change has a fault.
    action: Literal["run", "skip", "wait", "refuse"]
    reason: str = ""
    canary: str | None = None
    # Some points of the changelog's new entries are not in the plan.
    partial: bool = False
    findings: tuple[Finding, ...] = ()


def decide(project: Project, request: Request, pr_link: str | None) -> tuple[Plan, Decision]:
    commit = project.git.commit("HEAD")
    findings: list[Finding] = []
    try:
        plan, decision = _decide(project, request, commit, findings)
    except InputError as error:
        findings += error.findings
        plan, decision = Plan(commit=commit, jobs=()), Decision(action="refuse", reason="the change has errors")
    decision = decision.model_copy(update={"findings": tuple(dict.fromkeys(findings))})
    return plan.model_copy(update={"pr_link": pr_link}), decision


def _decide(project: Project, request: Request, commit: str, findings: list[Finding]) -> tuple[Plan, Decision]:
    def planned(selection: Selection) -> Plan:
        refs = {"base_ref": request.base_ref, "head_ref": commit, "allow_rewrite": request.allow_rewrite}
        plan, warnings = make_plan(project, replace(selection, **refs))  # type: ignore[arg-type]
        findings.extend(warnings)
        return plan

    if request.refusal:
        raise InputError(COMMAND_LINE.error("request", request.refusal))
    if request.base_ref:
        head = project.at(commit)
        found = check(head, head.fork_point(request.base_ref), pr=request.pr, allow_rewrite=request.allow_rewrite)
        # What has been merged is measured in spite of its faults, if it can be.
        findings += found if request.pr else map(Finding.as_warning, found)
        if any(finding.severity == "error" for finding in findings):
            raise InputError
    by_labels = Selection(trim_conc=request.mode.trim_conc, evals_only=request.evals_only, all_evals=request.all_evals)
    entries = planned(by_labels) if request.base_ref or not request.selection else Plan(commit=commit, jobs=())
    jobs = list(entries.jobs) if request.sweep_entries else []
    if request.selection:
        jobs = list(planned(parse_selection(request.selection)).jobs)
    changed = project.git.changed(entries.base_commit, commit) if entries.base_commit else []
    for suite in request.suites:
        if not suite.paths or matching_paths(suite.paths, changed):
            jobs += planned(parse_selection(suite.select)).jobs
    plan, everything = entries.with_jobs(merge_jobs(jobs)), entries.with_jobs(merge_jobs([*jobs, *entries.jobs]))
    dry_run_plan(project, everything)

    if not everything.jobs and request.evals_only and planned(Selection()).jobs:
        return plan, Decision(action="wait", reason=f"the new entries have no evals; remove the label {EVALS_ONLY}")
    if not everything.jobs or (request.selection and not plan.jobs):
        return plan, Decision(action="skip", reason="nothing to measure")
    if request.dry_run:
        return plan, Decision(action="skip", reason="dry run")
    if request.hold:
        return everything, Decision(action="wait", reason=request.hold)
    if SKIP_MARK in project.git.message(commit) and not request.explicit:
        return everything, Decision(action="skip", reason=f"skipped by {SKIP_MARK}")
    if not plan.jobs:
        return everything, Decision(action="wait", reason=request.how_to_sweep)
    partial = len(plan.tasks) < len(everything.tasks)
    plan, canary = with_canary(plan) if request.mode.canary else (plan, None)
    return plan, Decision(action="run", canary=canary, partial=partial)
