"""The last job of a sweep: what was planned against what was delivered, as a status and as Markdown."""

from dataclasses import dataclass
from pathlib import Path

from sweepgate import limits
from sweepgate.config.policy import Policy
from sweepgate.config.stored import read_stored
from sweepgate.findings import InputError, Place, count
from sweepgate.github.decision import Decision
from sweepgate.github.pulls import State, keep_comment, set_status
from sweepgate.github.request import Request
from sweepgate.github.workflow import Workflow, add_summary
from sweepgate.plan.jobs import Plan
from sweepgate.results.delivery import Delivery, reconcile
from sweepgate.results.export import export
from sweepgate.results.tables import (
    Table,
    accuracy_table,
    change_table,
    markdown_sections,
    plain,
    plan_table,
    plan_totals,
    problem_table,
    speed_table,
)

_HEADINGS = {"success": "passed", "pending": "waiting", "failure": "failed"}


@dataclass(frozen=True)
class Ending:
    state: State
    headline: str
    sections: dict[str, Table]


def finish(workflow: Workflow, policy: Policy, request: Request, artifacts: Path, output: Path) -> Ending:
    plan, decision = _planned(artifacts / "plan", request)
    delivery = reconcile(plan, artifacts) if decision.action == "run" else Delivery()
    export(delivery.results, output)
    ending = _ending(policy, request, plan, decision, delivery)
    add_summary(_markdown(workflow, plan, ending, limits.SUMMARY_BYTES))
    if request.can_report:
        context = policy.partial_status if request.selection and (decision.partial or not plan.jobs) else policy.status
        set_status(workflow, request.ref, context, ending.state, ending.headline)
        if request.pr:
            body = _markdown(workflow, plan, ending, limits.COMMENT_CHARACTERS)
            keep_comment(workflow, request.pr, "sweep", body, create=bool(plan.jobs) or ending.state == "failure")
    return ending


def _planned(folder: Path, request: Request) -> tuple[Plan, Decision]:
    try:
        plan, decision = read_stored(Plan, folder / "plan.json"), read_stored(Decision, folder / "decision.json")
        if plan.commit == request.ref or not request.can_report:
            return plan, decision
        reason = "the plan is of another commit"
    except (InputError, OSError):
        reason = "planning did not finish"
    return Plan(jobs=()), Decision(action="refuse", reason=reason)


def _ending(policy: Policy, request: Request, plan: Plan, decision: Decision, delivery: Delivery) -> Ending:
    findings = sorted([*decision.findings, *delivery.warnings], key=lambda finding: finding.severity)
    rows = [(f.severity, str(Place(f.file, f.line)), f.message, f.remedy) for f in findings]
    found = {"Findings": Table(("Severity", "Where", "What", "Remedy"), rows), "Changes": change_table(plan)}
    if decision.action != "run":
        waiting: State = "pending" if policy.require_sweep else "success"
        state: State = "failure" if decision.action == "refuse" else waiting if decision.action == "wait" else "success"
        headline = f"Not measured: {decision.reason}" if plan.jobs else decision.reason.capitalize()
        return Ending(state, headline, found | {f"Plan: {plan_totals(plan)}": plan_table(plan)})
    sections = {"Problems": problem_table(delivery.results, delivery.missing), "Speed": speed_table(delivery.results)}
    sections["Accuracy"] = accuracy_table(delivery.results)
    headline = f"{len(delivery.good)} of {count(len(plan.tasks), 'planned result')} delivered"
    if not delivery.whole:
        return Ending("failure", f"{headline}, {len(delivery.missing)} missing", sections | found)
    if decision.partial and not request.selection and policy.require_sweep:
        return Ending("pending", f"{headline}; for the new entries, {request.how_to_sweep}", sections | found)
    return Ending("success", headline, sections | found)


def _markdown(workflow: Workflow, plan: Plan, ending: Ending, most: int) -> str:
    top = f"## Sweep {_HEADINGS[ending.state]}: {plain(ending.headline[:500])}\n\n"
    top += f"Commit {plain((plan.commit or 'unknown')[:40])}, [run {workflow.run_id}]({workflow.run_url()})."
    if ending.state == "failure" and plan.jobs and workflow.event_name in ("pull_request", "issue_comment"):
        top += " Comment `/ci retry` to run only what is missing."
    return f"{top}\n\n{markdown_sections(ending.sections, most - len(top.encode()) - 200)}"
