"""The ending of an ordinary sweep: one run of the head, against history."""

from dataclasses import dataclass

from sweepgate.base.findings import count
from sweepgate.config.policy import Policy
from sweepgate.github.cost_text import cost_before, not_reused_table, with_estimate
from sweepgate.github.decision import Planned
from sweepgate.github.delivered_runs import advice_on_logs
from sweepgate.github.ending import (
    Ending,
    VerdictText,
    advice_on_verdict,
    confirmation_table,
    fails_for_worse,
    verdict_of_sweep,
)
from sweepgate.github.pulls import State
from sweepgate.github.request import NO_REUSE_LABEL, Request
from sweepgate.github.state_answer import with_confirmed
from sweepgate.github.state_changes import after_sweep
from sweepgate.github.sweep_state import CurveState, SweepState
from sweepgate.github.workflow import Workflow
from sweepgate.plan.jobs import Plan
from sweepgate.render.answer import Answer
from sweepgate.render.curve_table import curve_table, failure_table
from sweepgate.render.plans import change_table, plan_table, plan_totals
from sweepgate.render.results import accuracy_table, notes_table, speed_table
from sweepgate.render.server_metrics import server_table_of_results
from sweepgate.render.tables import Table, findings_table
from sweepgate.render.verdicts import change_tables, context_tables
from sweepgate.results.delivery import Delivery
from sweepgate.results.runs import Run
from sweepgate.verdict.comparison import Comparison


@dataclass(frozen=True)
class JudgedSweep:
    delivery: Delivery
    head: Run
    comparison: Comparison
    answer: Answer


def ending_without_results(
    workflow: Workflow, policy: Policy, request: Request, planned: Planned, confirmed: list[CurveState]
) -> Ending:
    """`confirmed` are the curves that a paired run of this commit has found `worse`."""
    plan, decision = planned.plan, planned.decision
    state: State = "success"
    if decision.action == "refuse":
        state = "failure"
    elif decision.action == "wait" and (policy.require_sweep or decision.over_budget):
        state = "pending"
    summary = f"Not measured: {decision.reason}" if plan.jobs else decision.reason.capitalize()
    sweep = _new_state(workflow, request, state, summary, confirmed)

    verdict = answer = None
    advice = cost_before(planned)
    if confirmed:
        verdict = _confirmed_earlier(confirmed)
        answer = with_confirmed(workflow, None, confirmed)
        advice += advice_on_verdict(policy, request, "worse", sweep)
        if fails_for_worse(policy, request, "worse"):
            state = "failure"
    sections = {
        "Confirmed earlier": confirmation_table(workflow, confirmed),
        "Changes": change_table(plan),
        f"Plan: {plan_totals(plan)}": plan_table(plan),
        "Not reused": not_reused_table(planned.reuse),
    }
    problems = {"Findings": findings_table(decision.findings)}
    return Ending(state, summary, sweep, problems, sections, verdict, answer, advice=tuple(advice))


def ending_with_results(
    workflow: Workflow,
    policy: Policy,
    request: Request,
    planned: Planned,
    confirmed: list[CurveState],
    judged: JudgedSweep,
) -> Ending:
    plan, decision = planned.plan, planned.decision
    delivery, comparison = judged.delivery, judged.comparison
    state, summary = _state_of_delivery(plan, delivery, comparison)
    how_to_sweep = ""
    # A suite ran, and the new entries still wait for their own sweep.
    if state == "success" and decision.partial and not request.selection and policy.require_sweep:
        state = "pending"
        how_to_sweep = request.how_to_sweep
    sweep = after_sweep(_new_state(workflow, request, state, summary, confirmed), comparison, delivery.results)
    sweep = sweep.model_copy(update={"first_headline": f"{comparison.verdict}. {judged.answer.summary}"})

    answer = with_estimate(judged.answer, planned)
    if confirmed:
        answer = with_confirmed(workflow, answer, confirmed)
    verdict = verdict_of_sweep(sweep, comparison, judged.answer)
    if confirmed and comparison.verdict != "worse":
        verdict = _confirmed_earlier(confirmed)
    if fails_for_worse(policy, request, verdict.word):
        state = "failure"

    advice = advice_on_logs(workflow, answer)
    if request.pr:
        advice += _advice_on_delivery(planned, delivery)
    advice += advice_on_verdict(policy, request, verdict.word, sweep)

    problems = {
        "Failures": failure_table(answer),
        "Findings": findings_table([*delivery.warnings, *decision.findings]),
        "Notes": notes_table(delivery.results),
    }
    sections = {
        "Confirmed earlier": confirmation_table(workflow, confirmed),
        **verdict_tables(comparison),
        "Speed": speed_table(delivery.results),
        "Accuracy": accuracy_table(delivery.results),
        "Server metrics": server_table_of_results(delivery.results),
        "Changes": change_table(plan),
        "Not reused": not_reused_table(planned.reuse),
    }
    curves = curve_table(judged.answer, [judged.head], comparison)
    return Ending(state, summary, sweep, problems, sections, verdict, answer, curves, how_to_sweep, tuple(advice))


def _advice_on_delivery(planned: Planned, delivery: Delivery) -> list[str]:
    undelivered = {task.id for task in planned.plan.tasks} - delivery.good
    advice = []
    if undelivered.difference(planned.reuse.results):
        advice.append("Comment `/ci retry` to run only what is missing.")
    if undelivered.intersection(planned.reuse.results):
        advice.append(f"A reused score fails today's gate. To measure it again, add the label `{NO_REUSE_LABEL}`.")
    return advice


def _new_state(
    workflow: Workflow, request: Request, state: State, summary: str, confirmed: list[CurveState]
) -> SweepState:
    return SweepState(
        commit=request.ref,
        sweep_run=workflow.run_id,
        last_run=workflow.run_id,
        delivery=state,
        summary=summary,
        curves=tuple(confirmed),
    )


def _confirmed_earlier(confirmed: list[CurveState]) -> VerdictText:
    """One more run a side must not undo what pairs have shown, or sweeping again would make any loss go away."""
    text = f"worse ({count(len(confirmed), 'curve')} confirmed earlier)"
    return VerdictText("worse", text, text)


def _state_of_delivery(plan: Plan, delivery: Delivery, comparison: Comparison) -> tuple[State, str]:
    summary = f"{len(delivery.good)} of {count(len(plan.tasks), 'planned result')} delivered"
    if not delivery.whole:
        return "failure", f"{summary}, {len(delivery.missing)} missing"
    if comparison.lost:
        return "failure", f"{summary}, {len(comparison.lost)} without usable figures"
    return "success", summary


def verdict_tables(comparison: Comparison) -> dict[str, Table]:
    """The curves, then what a reader needs in order to trust them, and last the longest table, that of the points."""
    changes = change_tables(comparison)
    points = changes.pop("Points")
    return changes | context_tables(comparison) | {"Points": points}
