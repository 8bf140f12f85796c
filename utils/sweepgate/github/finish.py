"""The last job of a sweep or a confirmation: gathers the results, gives the verdict, and reports both."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sweepgate.base import limits
from sweepgate.base.files import write_atomically
from sweepgate.base.findings import Finding, InputError
from sweepgate.config.policy import Policy
from sweepgate.config.project import Project
from sweepgate.experiments.causes import timeline_of
from sweepgate.github.confirmation import JudgedPairs, ending_of_confirmation, runs_of_both_sides
from sweepgate.github.delivered_runs import run_of_sweep
from sweepgate.github.ending import Ending
from sweepgate.github.ending_text import confirmation_markdown, sweep_markdown
from sweepgate.github.expired_jobs import expiry_warnings
from sweepgate.github.paired_results import gather_pairs
from sweepgate.github.pairing import Pairing, read_pairing
from sweepgate.github.plan_artifact import NOT_PLANNED, read_planned
from sweepgate.github.pulls import (
    SELECTION_COMMENT,
    SWEEP_COMMENT,
    PullRequest,
    keep_comment,
    kept_markdown,
    reporting_run,
    set_status,
)
from sweepgate.github.record import history_of
from sweepgate.github.request import Confirmation, Request
from sweepgate.github.sweep_ending import JudgedSweep, ending_with_results, ending_without_results
from sweepgate.github.sweep_state import CurveState, state_in, state_marker
from sweepgate.github.workflow import Workflow, add_summary
from sweepgate.inferencex.export import export
from sweepgate.plan.jobs import Plan
from sweepgate.render.answer import Answer, answer_of
from sweepgate.render.history_faults import history_faults, trend_faults
from sweepgate.render.report.html import render_html
from sweepgate.results.delivery import Delivery
from sweepgate.results.folder import RunFolder
from sweepgate.results.history_search import runs_before
from sweepgate.results.runs import Run
from sweepgate.verdict.comparison import Comparison
from sweepgate.verdict.judge import judge


@dataclass
class _Context:
    workflow: Workflow
    project: Project
    request: Request
    artifacts: Path
    output: Path

    @property
    def policy(self) -> Policy:
        return self.project.settings.github

    @cached_property
    def earlier_comment(self) -> str:
        """The comment that this run is to replace, if it speaks for a pull request."""
        request = self.request
        if not request.pr or not request.can_report or request.selection:
            return ""
        return kept_markdown(self.workflow, request.pr, SWEEP_COMMENT)


def finish(workflow: Workflow, project: Project, request: Request, artifacts: Path, output: Path) -> Ending:
    """`output` becomes a run folder with the newest result of each point, its exports and the report.

    After a confirmation it holds such a folder for each side and repeat, as that of `sweepgate ab` does.
    """
    context = _Context(workflow, project, request, artifacts, output)
    if request.confirmation:
        return _finish_confirmation(context, request.confirmation)
    return _finish_sweep(context)


def _finish_sweep(context: _Context) -> Ending:
    workflow = context.workflow
    request = context.request
    planned = read_planned(context.artifacts / "plan", request)
    plan, decision = planned.plan, planned.decision
    confirmed = _confirmed_worse(context)
    if decision.action == "run":
        delivery = planned.reuse.delivery(plan, context.artifacts)
        if delivery.missing:
            delivery.warnings += expiry_warnings(workflow)
        _write_run_folder(context.output, plan, delivery)
        head = run_of_sweep(plan, delivery)
        comparison, answer = _judge_and_draw(context, [head], [], delivery.warnings)
        judged = JudgedSweep(delivery, head, comparison, answer)
        ending = ending_with_results(workflow, context.policy, request, planned, confirmed, judged)
    else:
        _write_run_folder(context.output, plan.with_jobs([]), Delivery())
        ending = ending_without_results(workflow, context.policy, request, planned, confirmed)

    add_summary(sweep_markdown(workflow, plan.commit, ending, limits.SUMMARY_BYTES))
    marker = ""
    if not request.selection and (decision.action == "run" or confirmed):
        marker = state_marker(ending.sweep)
    comment = sweep_markdown(workflow, plan.commit, ending, limits.COMMENT_CHARACTERS - len(marker))
    worth_a_comment = bool(plan.jobs) or ending.state == "failure"
    _report(context, ending, comment + marker, create=worth_a_comment)
    return ending


def _confirmed_worse(context: _Context) -> list[CurveState]:
    """The curves that a confirmation of this very commit has settled as `worse`."""
    try:
        earlier = state_in(context.earlier_comment)
    except InputError:
        # A new sweep is the way to replace a state that cannot be read.
        return []
    if not earlier or earlier.commit != context.request.ref:
        return []
    return [curve for curve in earlier.curves if curve.is_confirmed_worse]


def _finish_confirmation(context: _Context, confirmation: Confirmation) -> Ending:
    workflow = context.workflow
    before = confirmation.state
    planned = read_planned(context.artifacts / "plan", context.request)
    plan, decision = planned.plan, planned.decision
    pairing = _read_pairing(context.artifacts / "plan", confirmation)
    context.output.mkdir(parents=True, exist_ok=True)

    pairs = None
    if decision.action == "run" and pairing:
        results = gather_pairs(plan, pairing, context.artifacts)
        for repeat in results.repeats:
            _write_run_folder(context.output / repeat.name, repeat.plan, repeat.delivery)
        if any(repeat.delivery.missing for repeat in results.repeats):
            results.head[0].delivery.warnings.extend(expiry_warnings(workflow))
        base, head = runs_of_both_sides(results, before)
        comparison, answer = _judge_and_draw(context, head, base, results.head[0].delivery.warnings)
        pairs = JudgedPairs(results, head, comparison, answer)
    elif decision.action == "run":
        decision = NOT_PLANNED
    ending = ending_of_confirmation(workflow, context.policy, context.request, before, decision, pairs)

    add_summary(confirmation_markdown(workflow, ending, "", limits.SUMMARY_BYTES))
    marker = state_marker(ending.sweep)
    comment = confirmation_markdown(workflow, ending, context.earlier_comment, limits.COMMENT_CHARACTERS - len(marker))
    _report(context, ending, comment + marker, create=True)
    return ending


def _read_pairing(folder: Path, confirmation: Confirmation) -> Pairing | None:
    """None unless the plan job left one that can be read, with as many repeats as the policy asked for."""
    try:
        pairing = read_pairing(folder)
    except (InputError, OSError):
        return None
    if pairing and pairing.repeats == confirmation.repeats:
        return pairing
    return None


def _write_run_folder(output: Path, plan: Plan, delivery: Delivery) -> None:
    folder = RunFolder(output)
    folder.save_plan(plan)
    for result in delivery.results:
        folder.save(result)
    export(delivery.results, output, plan)


def _judge_and_draw(
    context: _Context, head: Sequence[Run], base: Sequence[Run], warnings: list[Finding]
) -> tuple[Comparison, Answer]:
    """Compare the head with the base, or else with history, and write the HTML report. History adds to `warnings`."""
    history = history_of(context.workflow, context.project)
    faults = []
    try:
        history.store.refresh()
    except InputError as error:
        # The results stand without it.
        warnings += [finding.as_warning() for finding in error.findings]
        faults.append(f"History could not be fetched: {error.findings[0].message.removesuffix('.')}.")
    past = runs_before(history, head)

    margins = context.project.settings.margins
    judgement = judge(head, margins, base=base, history=past)
    timeline = timeline_of(head, past, margins, context.project)
    faults += history_faults(history, head, past, judgement.comparison, is_asked_for=not base)
    faults += trend_faults(timeline.trends)
    warnings += history.warnings

    shown = judgement if judgement.has_baseline else None
    report = render_html(head, shown, timeline, base=base, history_faults=faults)
    write_atomically(context.output / "report.html", report)
    return judgement.comparison, answer_of(head, judgement, base=base, history_faults=faults)


def _report(context: _Context, ending: Ending, comment: str, *, create: bool) -> None:
    """Set the commit's status and keep the pull request's comment. A `/sweep` has one of each for itself."""
    workflow = context.workflow
    request = context.request
    if not request.can_report:
        return
    status = context.policy.partial_status if request.selection else context.policy.status_for(request.other_base)
    set_status(workflow, request.ref, status, ending.state, ending.description)

    if request.pr and not _was_replaced(workflow, request.pr, request.ref, status):
        name = SELECTION_COMMENT if request.selection else SWEEP_COMMENT
        keep_comment(workflow, request.pr, name, comment, create=create)


def _was_replaced(workflow: Workflow, number: int, commit: str, status: str) -> bool:
    """Whether a push or a label started a newer run. This one was then cancelled, and has not failed."""
    last_to_report = reporting_run(workflow, commit, status) or 0
    if last_to_report > workflow.run_id:
        return True
    return PullRequest.fetch(workflow, number).head != commit
