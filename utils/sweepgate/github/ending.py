"""How a sweep ended: the state of its status, and the text of its summary and comment."""

from dataclasses import dataclass

from sweepgate.base.findings import count
from sweepgate.config.policy import Policy
from sweepgate.github.decision import Decision
from sweepgate.github.pulls import State
from sweepgate.github.request import Request
from sweepgate.github.workflow import Workflow
from sweepgate.plan.jobs import Plan
from sweepgate.render.plans import change_table, plan_table, plan_totals
from sweepgate.render.results import accuracy_table, problem_table, speed_table
from sweepgate.render.tables import Table, findings_table, markdown_sections, plain
from sweepgate.render.verdicts import against, change_tables, context_tables, headline
from sweepgate.results.delivery import Delivery
from sweepgate.verdict.comparison import Comparison

_STATE_WORDS = {"success": "passed", "pending": "waiting", "failure": "failed"}
# Kept free for the marker that names the comment.
_MARKER_BYTES = 200


@dataclass(frozen=True)
class Ending:
    state: State
    headline: str
    sections: dict[str, Table]
    # Empty if nothing was measured.
    verdict: str = ""
    # The sentence that names the baseline, if there is one.
    baseline: str = ""

    @property
    def description(self) -> str:
        """The text of the status."""
        if self.verdict:
            # GitHub cuts the text short, so the verdict comes first.
            return f"{self.verdict}; {self.headline}"
        return self.headline


def ending_of(
    policy: Policy, request: Request, plan: Plan, decision: Decision, delivery: Delivery, comparison: Comparison | None
) -> Ending:
    about_the_change = {
        "Findings": findings_table([*decision.findings, *delivery.warnings]),
        "Changes": change_table(plan),
    }
    if decision.action != "run":
        summary = f"Not measured: {decision.reason}" if plan.jobs else decision.reason.capitalize()
        sections = about_the_change | {f"Plan: {plan_totals(plan)}": plan_table(plan)}
        return Ending(_state_without_results(policy, decision), summary, sections)

    state, summary = _state_of_delivery(policy, request, plan, decision, delivery)
    sections = {
        "Problems": problem_table(delivery.results, delivery.missing),
        "Speed": speed_table(delivery.results),
        "Accuracy": accuracy_table(delivery.results),
        **about_the_change,
    }
    if not comparison:
        return Ending(state, summary, sections)

    # What is on main has been merged, so failing its status would stop nothing.
    if comparison.fails and policy.fail_on_worse and request.pr:
        state = "failure"
    sections = change_tables(comparison) | context_tables(comparison) | sections
    return Ending(state, summary, sections, headline(comparison), against(comparison))


def _state_without_results(policy: Policy, decision: Decision) -> State:
    if decision.action == "refuse":
        return "failure"
    if decision.action == "wait" and policy.require_sweep:
        return "pending"
    return "success"


def _state_of_delivery(
    policy: Policy, request: Request, plan: Plan, decision: Decision, delivery: Delivery
) -> tuple[State, str]:
    summary = f"{len(delivery.good)} of {count(len(plan.tasks), 'planned result')} delivered"
    if not delivery.whole:
        return "failure", f"{summary}, {len(delivery.missing)} missing"
    # A suite ran, and the new entries still wait for their own sweep.
    if decision.partial and not request.selection and policy.require_sweep:
        return "pending", f"{summary}; for the new entries, {request.how_to_sweep}"
    return "success", summary


def ending_markdown(workflow: Workflow, plan: Plan, ending: Ending, most_bytes: int) -> str:
    top = ""
    if ending.verdict:
        top += f"## Verdict: {plain(ending.verdict)}\n\n"
    if ending.baseline:
        top += f"{plain(ending.baseline)}\n\n"
    top += f"## Sweep {_STATE_WORDS[ending.state]}: {plain(ending.headline[:500])}\n\n"

    commit = plan.commit or "unknown"
    top += f"Commit {plain(commit[:40])}, [run {workflow.run_id}]({workflow.run_url()})."
    on_pull_request = workflow.event_name in ("pull_request", "issue_comment")
    if ending.state == "failure" and plan.jobs and on_pull_request:
        top += " Comment `/ci retry` to run only what is missing."

    room = most_bytes - len(top.encode()) - _MARKER_BYTES
    return f"{top}\n\n{markdown_sections(ending.sections, room)}"
