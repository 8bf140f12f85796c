"""The last job of a sweep: gathers the results, gives the verdict, and reports both."""

from pathlib import Path

from sweepgate.base import limits
from sweepgate.base.files import write_atomically
from sweepgate.base.findings import InputError
from sweepgate.config.policy import Policy
from sweepgate.config.project import Project
from sweepgate.config.stored import read_stored
from sweepgate.github.decision import Decision
from sweepgate.github.ending import Ending, ending_markdown, ending_of
from sweepgate.github.pulls import PullRequest, keep_comment, reporting_run, set_status
from sweepgate.github.record import history_of
from sweepgate.github.request import Request
from sweepgate.github.workflow import Workflow, add_summary
from sweepgate.inferencex.export import export
from sweepgate.plan.jobs import Plan
from sweepgate.render.report.html import render_html
from sweepgate.results.delivery import Delivery, reconcile
from sweepgate.results.folder import RunFolder
from sweepgate.results.history_search import runs_before
from sweepgate.results.measurements import run_of
from sweepgate.verdict.comparison import Comparison
from sweepgate.verdict.judge import judge


def finish(workflow: Workflow, project: Project, request: Request, artifacts: Path, output: Path) -> Ending:
    """`output` becomes a run folder with the newest result of each point, its exports and the report."""
    plan, decision = _read_plan(artifacts / "plan", request)
    if decision.action == "run":
        delivery = reconcile(plan, artifacts)
        _write_run_folder(output, plan, delivery)
    else:
        delivery = Delivery()
        _write_run_folder(output, plan.with_jobs([]), delivery)

    comparison = None
    if delivery.results:
        comparison = _judge_and_draw(workflow, project, plan, delivery, output)

    policy = project.settings.github
    ending = ending_of(policy, request, plan, decision, delivery, comparison)
    add_summary(ending_markdown(workflow, plan, ending, limits.SUMMARY_BYTES))
    if request.can_report:
        _report(workflow, policy, request, plan, ending)
    return ending


def _read_plan(folder: Path, request: Request) -> tuple[Plan, Decision]:
    """What the plan job left. If that cannot be used, an empty plan and a refusal that says why."""
    try:
        plan = read_stored(Plan, folder / "plan.json")
        decision = read_stored(Decision, folder / "decision.json")
    except (InputError, OSError):
        return Plan(jobs=()), Decision(action="refuse", reason="planning did not finish")
    if request.can_report and plan.commit != request.ref:
        return Plan(jobs=()), Decision(action="refuse", reason="the plan is of another commit")
    return plan, decision


def _write_run_folder(output: Path, plan: Plan, delivery: Delivery) -> None:
    folder = RunFolder(output)
    folder.save_plan(plan)
    for result in delivery.results:
        folder.save(result)
    export(delivery.results, output)


def _judge_and_draw(workflow: Workflow, project: Project, plan: Plan, delivery: Delivery, output: Path) -> Comparison:
    """Compare the results with history, and write the HTML report."""
    head = run_of(plan, delivery.results, "head")
    history = history_of(workflow, project)
    try:
        history.store.refresh()
    except InputError as error:
        # The results stand without it.
        delivery.warnings += [finding.as_warning() for finding in error.findings]
    past = runs_before(history, [head])
    delivery.warnings += history.warnings

    margins = project.settings.margins
    judgement = judge([head], margins, history=past)
    write_atomically(output / "report.html", render_html([head], judgement if judgement.base else None, past, margins))
    return judgement.comparison


def _report(workflow: Workflow, policy: Policy, request: Request, plan: Plan, ending: Ending) -> None:
    """Set the commit's status and keep the pull request's comment. A `/sweep` has one of each for itself."""
    context = policy.partial_status if request.selection else policy.status
    set_status(workflow, request.ref, context, ending.state, ending.description)

    if not request.pr or _was_replaced(workflow, request.pr, request.ref, context):
        return
    name = "selection" if request.selection else "sweep"
    body = ending_markdown(workflow, plan, ending, limits.COMMENT_CHARACTERS)
    worth_a_comment = bool(plan.jobs) or ending.state == "failure"
    keep_comment(workflow, request.pr, name, body, create=worth_a_comment)


def _was_replaced(workflow: Workflow, number: int, commit: str, context: str) -> bool:
    """Whether a push or a label started a newer run. This one was then cancelled, and has not failed."""
    last_to_report = reporting_run(workflow, commit, context) or 0
    if last_to_report > workflow.run_id:
        return True
    return PullRequest.fetch(workflow, number).head != commit
