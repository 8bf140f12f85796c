"""The last job of a sweep: what was planned against what was delivered, as a status and as Markdown."""

from dataclasses import dataclass
from pathlib import Path

from sweepgate.base import limits
from sweepgate.base.files import write_atomically
from sweepgate.base.findings import Finding, InputError, count
from sweepgate.config.policy import Policy
from sweepgate.config.project import Project
from sweepgate.config.stored import read_stored
from sweepgate.github.decision import Decision
from sweepgate.github.pulls import PullRequest, State, keep_comment, reporting_run, set_status
from sweepgate.github.request import Request
from sweepgate.github.workflow import Workflow, add_summary
from sweepgate.inferencex.export import export
from sweepgate.inferencex.reading import run_of
from sweepgate.plan.jobs import Plan
from sweepgate.render.plans import change_table, plan_table, plan_totals
from sweepgate.render.report import render_report
from sweepgate.render.results import accuracy_table, problem_table, speed_table
from sweepgate.render.tables import Table, findings_table, markdown_sections, plain
from sweepgate.render.verdicts import comparison_tables, headline
from sweepgate.results.delivery import Delivery, reconcile
from sweepgate.results.folder import RunFolder
from sweepgate.results.history import History
from sweepgate.results.stores import store_at
from sweepgate.verdict.compare import Comparison, compare

_HEADINGS = {"success": "passed", "pending": "waiting", "failure": "failed"}


@dataclass(frozen=True)
class Ending:
    state: State
    headline: str
    sections: dict[str, Table]
    verdict: str = ""


def finish(workflow: Workflow, project: Project, request: Request, artifacts: Path, output: Path) -> Ending:
    """`output` becomes a run folder with the newest result of each point, its exports and the report."""
    policy = project.settings.github
    plan, decision = _planned(artifacts / "plan", request)
    delivery = reconcile(plan, artifacts) if decision.action == "run" else Delivery()
    RunFolder(output).save_plan(plan if decision.action == "run" else plan.with_jobs([]))
    for result in delivery.results:
        RunFolder(output).save(result)
    export(delivery.results, output)
    comparison = _compare(workflow, project, plan, delivery, output) if delivery.results else None
    ending = _ending(policy, request, plan, decision, delivery)
    if comparison and comparison.curves:
        failing = ending.state == "failure" or (comparison.fails and policy.fail_on_worse and bool(request.pr))
        sections = comparison_tables(comparison) | {"Not compared": Table((), [])} | ending.sections
        ending = Ending("failure" if failing else ending.state, ending.headline, sections, headline(comparison))
    add_summary(_markdown(workflow, plan, ending, limits.SUMMARY_BYTES))
    if request.can_report:
        context = policy.partial_status if request.selection else policy.status
        set_status(
            workflow, request.ref, context, ending.state, "; ".join(filter(None, [ending.headline, ending.verdict]))
        )
        if request.pr and not _replaced(workflow, request.pr, request.ref, context):
            body = _markdown(workflow, plan, ending, limits.COMMENT_CHARACTERS)
            name = "selection" if request.selection else "sweep"
            keep_comment(workflow, request.pr, name, body, create=bool(plan.jobs) or ending.state == "failure")
    return ending


def _replaced(workflow: Workflow, number: int, commit: str, context: str) -> bool:
    """A run that a push or a label cancelled has not failed."""
    newer = (reporting_run(workflow, commit, context) or 0) > workflow.run_id
    return newer or PullRequest.fetch(workflow, number).head != commit


def _compare(workflow: Workflow, project: Project, plan: Plan, delivery: Delivery, output: Path) -> Comparison | None:
    head, history = run_of(plan, delivery.results, "head"), history_of(workflow, project)
    try:
        history.store.refresh()
        past, baseline = history.before(head), history.baseline(head)
    except InputError as error:  # the results stand without it
        delivery.warnings += map(Finding.as_warning, error.findings)
        past, baseline = [], None
    comparison = (
        compare([baseline], [head], project.settings.margins, past) if baseline and baseline.measurements else None
    )
    write_atomically(output / "report.html", render_report([head], comparison, past))
    return comparison


def history_of(workflow: Workflow, project: Project) -> History:
    return History(store_at(project.settings.history, workflow.with_token(project.git)))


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
    found = {"Findings": findings_table([*decision.findings, *delivery.warnings]), "Changes": change_table(plan)}
    if decision.action != "run":
        waiting: State = "pending" if policy.require_sweep else "success"
        state: State = "failure" if decision.action == "refuse" else waiting if decision.action == "wait" else "success"
        summary = f"Not measured: {decision.reason}" if plan.jobs else decision.reason.capitalize()
        return Ending(state, summary, found | {f"Plan: {plan_totals(plan)}": plan_table(plan)})
    sections = {"Problems": problem_table(delivery.results, delivery.missing), "Speed": speed_table(delivery.results)}
    sections["Accuracy"] = accuracy_table(delivery.results)
    summary = f"{len(delivery.good)} of {count(len(plan.tasks), 'planned result')} delivered"
    if not delivery.whole:
        return Ending("failure", f"{summary}, {len(delivery.missing)} missing", sections | found)
    if decision.partial and not request.selection and policy.require_sweep:
        return Ending("pending", f"{summary}; for the new entries, {request.how_to_sweep}", sections | found)
    return Ending("success", summary, sections | found)


def _markdown(workflow: Workflow, plan: Plan, ending: Ending, most: int) -> str:
    top = f"## Verdict: {plain(ending.verdict)}\n\n" if ending.verdict else ""
    top += f"## Sweep {_HEADINGS[ending.state]}: {plain(ending.headline[:500])}\n\n"
    top += f"Commit {plain((plan.commit or 'unknown')[:40])}, [run {workflow.run_id}]({workflow.run_url()})."
    if ending.state == "failure" and plan.jobs and workflow.event_name in ("pull_request", "issue_comment"):
        top += " Comment `/ci retry` to run only what is missing."
    return f"{top}\n\n{markdown_sections(ending.sections, most - len(top.encode()) - 200)}"
